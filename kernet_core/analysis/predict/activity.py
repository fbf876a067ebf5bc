"""Whether the records to score are still event-free, by their status or their end date."""

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools
from kernet_core.data.outcome.durations import ONE_DAY, read_dates, stated_date
from kernet_core.data.outcome.origin import Origin
from kernet_core.data.outcome.statuses import Statuses

HAD_EVENT = "already had the event"
OTHER_STATUS = "status is neither the event nor one that was censored in training"


def activity(frame: pd.DataFrame, origin: Origin, as_of: str | None) -> dict[str, Bools]:
    """The rows that each remark applies to. An event after `as_of` is still to come."""
    outcome = origin.outcome
    had, other, blank, later = np.zeros((4, len(frame)), dtype=bool)
    if outcome.event in frame:
        statuses = Statuses.of(frame[outcome.event])
        had, blank = statuses.among(outcome.event_values), statuses.codes < 0
        # Where everyone in training had the event, any other status is taken as active.
        active = statuses.among(origin.censored_values) | (not origin.censored_values)
        other = ~(had | blank | active) | statuses.among(outcome.excluded_values)
    if outcome.end and outcome.end[0] in frame and (as_of or outcome.event is None):
        ends = read_dates(frame[outcome.end[0]], origin.reading).values
        had = ~np.isnat(ends) if outcome.event is None else had
        if as_of:
            later = had & (ends >= stated_date(as_of, "as-of date") + ONE_DAY)
    return {
        HAD_EVENT: had & ~later,
        "had the event after the as-of date, so the file is newer than that date": later,
        OTHER_STATUS: other,
        "status is blank": blank,
    }
