"""One person's risk at each visit of their history."""

import altair as alt

from kernet_core.analysis.record.course import Course
from kernet_core.charts.chart import ACCENT, INK, Chart, source, time_title, tooltips
from kernet_core.charts.figure import KeyEntry
from kernet_core.charts.ledger import risk_title
from kernet_core.charts.lines import time_axis
from kernet_core.storage.context import context_of


def course_chart(course: Course, opened: int | None = None) -> Chart:
    """`opened` is the place of a visit to ring."""
    model, visits = course.groups.model, course.risks
    unit = context_of(model).unit
    heading = risk_title(model, course.horizon, course.cause, from_now=True)
    x = time_axis(time_title(unit, "of the visit"), zero=False, padding=12)
    y = alt.Y("risk:Q", title=heading, axis=alt.Axis(format="~%", tickCount=5))
    tips = tooltips(
        visit="Visit|d",
        time="Time|,.4~r",
        group="Group",
        risk="Risk|.1%",
        lower="95% lower|.1%",
        upper="95% upper|.1%",
    )
    points = source("visits").encode(x=x)
    layers = [
        points.mark_rule(color=ACCENT, opacity=0.45).encode(
            y=alt.Y("lower:Q", title=heading), y2=alt.Y2("upper:Q")
        ),
        points.mark_line(color=ACCENT, strokeWidth=1.5).encode(y=y),
        points.mark_point(color=ACCENT, filled=True, size=70, opacity=1).encode(y=y, tooltip=tips),
        source("opened").mark_point(color=INK, size=260, opacity=1).encode(x=x, y=y),
    ]
    ringed = visits[visits.index == opened]
    return Chart.of("Risk at each visit", layers, 260, visits=visits, opened=ringed).with_key(
        KeyEntry("point", "The forecast from that visit, with the values known then"),
        KeyEntry("whisker", "Approximate 95% interval"),
        *[KeyEntry("none", "A ring marks the visit that is explained")] * len(ringed),
    )
