"""Help with choosing the outcome: a first guess, the statuses on offer, the time survived."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kernet_core.arrays import Floats
from kernet_core.data.levels import level_key
from kernet_core.data.names import find_column, name_words, named_like_id
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import (
    DAYS_PER_UNIT,
    elapsed,
    read_dates,
    read_durations,
    stated_date,
)
from kernet_core.data.outcome.history import NEARLY_ALL
from kernet_core.data.outcome.shapes.glimpse import PERSON_NAME
from kernet_core.data.outcome.statuses import Statuses, named_like_censoring, reads_as_censored
from kernet_core.data.read.date_text import FIRST_SERIAL
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.table import column_type, holds_dates
from kernet_core.errors import OutcomeError
from kernet_core.survival.splits import sample_rows

_SAMPLE_ROWS = 5_000
_UNITS = "days?|weeks?|months?|years?|hours?|cycles"
# Patterns for the words of a name, the surest first.
_TIME_NAMES = (
    rf"^(time|duration|tenure|aval|futime|survtime|stime|t|t?stop|exit|os time|os ({_UNITS}))$",
    r"\b(survival|surv|os|tenure|duration|lifetime)\b|\bto (death|event|churn|failure)\b",
    rf"follow ?up|^(n )?({_UNITS})$|\b(fu|pfs|dfs|rfs)\b",
    rf"time\b|\b({_UNITS})\b",
)
_STATUS_NAMES = (
    r"^(status|event|os status|os event|os|fustat|cnsr|cens|censor(ed)?|churn(ed)?|dead|death)$",
    r"\b(vital|survival) status\b|\b(event|churn(ed)?|dead|death|died|deceased|censor(ed)?)\b",
    r"\b(cancell?ed|exited|attrition|fail(ed|ure)|relapsed?|recurrence|outcome|arrest|delta)\b",
    r"(?<!marital )(?<!smoking )\bstatus\b|\b(alive|active|censoring|suspended)\b",
    r"^(state|cause|vital|left)$",
)
_START_NAMES = (
    r"\b(start(ed)?|startdt|begin|sign ?up|entry|enrol\w*|index|randomi\w+)\b",
    r"\b(created?|join(ed)?|diagnosis|dx|admission|surgery|hired?|opened|subscribed)\b",
)
_END_NAMES = (
    r"\b(ended|cancel\w*|churn\w*|terminat\w+|exit|adt)\b",
    r"\b(end|stop|closed?|death|died|event|left)\b",
    r"\b(last|snapshot)\b",
)
_LAST_CONTACT = r"follow ?up|\b(contact|seen|visit|alive|censor\w*)\b"
_EVENT_WORDS = re.compile(
    r"\b(dead|deceased|died|death|d|churn(ed)?|cancell?ed|fail(ed|ure)|relapsed?|recurred"
    r"|progressed|event|terminated|left|exited)\b"
)
_NEGATION = re.compile(r"\b(no|not|non|never|without|free)\b")


def suggest_outcome(frame: pd.DataFrame) -> OutcomeDefinition:
    """A guess from names and values, for the user to confirm. What is unclear stays empty."""
    sample = frame.take(sample_rows(len(frame), _SAMPLE_ROWS, np.random.default_rng(0)))
    distinct = sample.nunique()
    dates = [name for name in sample.columns if holds_dates(sample[name])]
    durations = [
        name
        for name in sample.columns
        if column_type(sample[name]) == "number"
        and distinct[name] > 2
        and (sample[name].dropna().to_numpy(float) >= 0).mean() > 0.5
        and not sample[name].dropna().between(1900, 2100).all()
        and not re.search(r"\b(age|birth|year of|value|id|t?start|entry)\b", name_words(name))
    ]
    flags = [name for name in sample.columns if 2 <= distinct[name] <= 6 and name not in dates]
    # A cohort in which everyone, or nobody, had the event still has a status column.
    constant = _ranked([name for name in sample.columns if distinct[name] == 1], _STATUS_NAMES[:1])
    statuses = _ranked(flags, _STATUS_NAMES) + constant
    event = next(iter(statuses), None)
    if event:
        # Of two endpoints' times, the status's own is likely the one just before it.
        before = sample.columns[max(list(sample.columns).index(event) - 1, 0)]
        durations.sort(key=lambda name: name != before)
    times = _ranked([name for name in durations if name != event], _TIME_NAMES)
    start = next(iter(_ranked(dates, _START_NAMES)), None)
    end = next(iter(_ranked([name for name in dates if name != start], _END_NAMES)), None)
    person = _id_column(sample, distinct)
    if start and end and not (event and _ranked(times, _TIME_NAMES[:2])):
        event = next((name for name in statuses if _agrees(sample, name, start, end)), None)
        others = _ranked([name for name in dates if name not in (start, end)], (_LAST_CONTACT,))
        guess = OutcomeDefinition(start=start, end=_covering(sample, [end, *others]), unit="days")
    else:
        time = _covering(sample, times)
        guess = OutcomeDefinition(time, unit=_unit(time[0]) if time else "")
    return replace(_with_statuses(guess, frame[event]) if event else guess, id=person)


def time_survived(
    frame: pd.DataFrame,
    column: str,
    as_of: str | None,
    unit: str,
    options: ReadOptions,
) -> Floats:
    """A tenure column as it is, or the time from a start date to `as_of`, in `unit`.

    NaN where the value is blank, unreadable, negative or after `as_of`.
    """
    values = frame[find_column(frame, column, OutcomeError)]
    numbered = as_of and values.dtype.kind in "iuf" and values.min() >= FIRST_SERIAL
    if not numbered and not holds_dates(values):
        times = read_durations(values, options, unit).values
    elif as_of:
        times = elapsed(read_dates(values, options).values, stated_date(as_of, "as-of date"), unit)
    else:
        raise OutcomeError(
            f"The column '{column}' holds dates. State the as-of date, up to which these records "
            "are known to have survived."
        )
    return np.where(times >= 0, times, np.nan)


def _ranked(names: list[str], patterns: tuple[str, ...]) -> list[str]:
    words = {name: name_words(name) for name in names}
    hits = (name for pattern in patterns for name in names if re.search(pattern, words[name]))
    return list(dict.fromkeys(hits))


def _covering(sample: pd.DataFrame, times: list[str]) -> tuple[str, ...]:
    """The likeliest time, and a follow-up time if that fills most of its blanks."""
    if not times:
        return ()
    blank = sample[times[0]].isna()
    for name in _ranked(times[1:], (r"follow ?up|last|contact|censor",)):
        if blank.any() and sample[name][blank].notna().mean() > 0.5:
            return times[0], name
    return (times[0],)


def _agrees(sample: pd.DataFrame, status: str, start: str, end: str) -> bool:
    """Whether a status tells the same story as an end date, and covers those who have none."""
    sample = sample[sample[start].notna()]
    column, no_end = sample[status], sample[end].isna().to_numpy()
    if column.isna().mean() > 1 - NEARLY_ALL:
        return False
    # A date such as 1900-01-01 or 2099-12-31 stands in for a blank.
    if sample[end].dtype.kind == "M":
        years = sample[end].dt.year
        no_end |= ((years <= 1901) | (years > years.quantile(0.1) + 50)).to_numpy()
    if no_end.mean() <= 1 - NEARLY_ALL:
        # An end that everyone has is a last contact, which only a status can explain.
        return True
    statuses = Statuses.of(column)
    if events := _event_values(column):
        ended = statuses.among(events)
        if (ended & no_end).sum() > (1 - NEARLY_ALL) * ended.sum():
            return False
    of_status = pd.Series(no_end).groupby(statuses.codes).transform("mean").to_numpy()
    return bool(((of_status > 0.5) != no_end).sum() <= 0.1 * min(no_end.sum(), (~no_end).sum()))


def _with_statuses(guess: OutcomeDefinition, column: pd.Series) -> OutcomeDefinition:
    """Several other statuses are suggested as censored only if they all read so."""
    guess = replace(guess, event=str(column.name), event_values=_event_values(column))
    others = Statuses.of(column).unnamed(guess) if guess.event_values else []
    plain = len(others) > 1 and all(map(reads_as_censored, others))
    return replace(guess, censored_values=tuple(others) * plain)


def _event_values(column: pd.Series) -> tuple[str, ...]:
    if column.nunique() > 20:
        return ()
    labels = {level_key(label): label for label in Statuses.of(column).labels}
    name = name_words(str(column.name))
    for no, yes in (("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y")):
        if set(labels) == {no, yes}:
            # CDISC fixes the meaning of CNSR. Other censoring flags run either way.
            if name == "cnsr":
                return (labels[no],)
            return () if named_like_censoring(name) else (labels[yes],)
    if set(labels) == {"1", "2"} and not named_like_censoring(name):
        return (labels["2"],)
    words = {label: name_words(key) for key, label in labels.items()}
    events = [
        label
        for label, text in words.items()
        if _EVENT_WORDS.search(text) and not _NEGATION.search(text)
    ]
    return tuple(events) if len(events) < len(labels) else ()


def _id_column(sample: pd.DataFrame, distinct: pd.Series) -> str | None:
    """A column that names people. One that names sites or plans would merge unrelated rows."""
    person = PERSON_NAME.pattern
    candidates = [
        name for name in sample.columns if named_like_id(name) and name_words(name) != "row"
    ]
    for name in _ranked(candidates, (person, "")):
        least = 0.1 if re.search(person, name_words(name)) else 0.95
        if distinct[name] >= max(least * len(sample), min(len(sample), 10)):
            return name
    return None


def _unit(name: str) -> str:
    words = {word.removesuffix("s") + "s" for word in name_words(name).split()}
    return next((unit for unit in DAYS_PER_UNIT if unit in words), "")
