"""Signs that people came under watch after their time zero."""

import re

import numpy as np

from kernet_core.arrays import Bools, Floats
from kernet_core.data.outcome.history import NEARLY_ALL
from kernet_core.data.outcome.questions import Answer, Question
from kernet_core.data.outcome.shapes.glimpse import Glimpse
from kernet_core.phrases import counted
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable, ratio

ENTRY_NAME = re.compile(
    r"entry|\b(enter(ed)?|t?start|begin|t ?0|time ?0|trunc\w*|enrol\w*|recruit\w*|consent\w*"
    r"|inclusion|regist\w+|referr\w+|first (seen|observed)|(observed|followed) from|delay\w*"
    r"|eintritt\w*|beginn|entr[ée]e|d[ée]but|entrada|ingres+o|in[ií]cio|inizio)\b"
)
_SURELY = re.compile(
    r"((late|study|delayed) )?(entry|enter|t?start|t ?0|time ?0|eintritt|entr[ée]e|entrada)( time)?"
)
_LATEST = re.compile(r"\b(last|latest|current|period)\b")
# What happened on the way is also bounded by the follow-up.
_ON_THE_WAY = re.compile(
    r"\b(since|to|until|first|total|count|n|num|number|used|active|paid|visits?"
    r"|relapse|recurrence|progression|response|rfs|pfs|dfs|treatment|stay|los)\b"
)
_PAIRED_ROWS = 500
# With nobody missing, about one end is expected before the first.
_MISSING_ENDS, _GRACE_DAYS = 8, 92


def entry_question(glimpse: Glimpse) -> Question | None:
    records, rows = glimpse.records, glimpse.rows
    definition, given = records.definition, records.given
    if definition.entry or definition.observed_from or given.entry is not None:
        return None
    time = given.time[rows]
    for name, named in glimpse.columns(ENTRY_NAME):
        if (entry := glimpse.as_entries(name, rows)) is None or (entry > 0).sum() < 3:
            continue
        # A history whose rows already start where this column says has no need of it.
        starts = records.follow_up.entry
        if starts is not None and (not named or (entry == starts[rows]).mean() >= NEARLY_ALL):
            continue
        if _bounds_the_time(entry, time, given.cause[rows] > 0, glimpse.words[name], named):
            late = np.flatnonzero((entry > 0) & (entry < time))
            shown = np.r_[late[:6], np.flatnonzero(entry <= 0)[:2], late[6:8]]
            return Question(
                name,
                f"'{name}' comes before the end of follow-up, like a time of entry. If people were "
                "followed only from then, those who had the event sooner are missing, and ignoring "
                f"that makes survival look better. Did follow-up begin at '{name}'?",
                Answer.giving("entry", name),
                follow_up=glimpse.picture(
                    rows[shown], glimpse.names(rows[shown]), entry[shown].clip(0)
                ),
            )
    return None


def _bounds_the_time(entry: Floats, time: Floats, ended: Bools, words: str, named: bool) -> bool:
    """Any small number is below a time in days. An entry is so by more than chance."""
    # The number of rows that would end before their entry, were the two unrelated.
    by_chance = np.searchsorted(np.sort(time), entry[entry > 0]).sum() / len(time)
    if named and not _LATEST.search(words):
        before = (entry <= time).mean() >= NEARLY_ALL and (entry < time).mean() > 0.5
        tight = by_chance >= 4 + 3 * (entry > time).sum()
        return bool(before and (tight or _SURELY.fullmatch(words)))
    # In whole years, some leave in the year that they enter. Another endpoint ties far more often.
    rounded = (entry == time).sum() <= 2 * (entry == time - 1).sum()
    if (
        _ON_THE_WAY.search(words)
        or _LATEST.search(words)
        or not (rounded and ((entry >= 0) & (entry <= time)).all())
    ):
        return False
    # Some followed from the start and the others from odd moments is the mark of an entry.
    mixed = (entry == 0).mean() > 0.1 and (entry[entry > 0] % 1 > 0).mean() > 0.9
    # So are times that begin far from zero, as ages do.
    marked = mixed or time.min() > time.max() / 5
    tight = by_chance >= max(10, len(time) / 20)
    return bool(
        tight and abs(_conditional_tau(entry[ended], time[ended])) < (0.5 if marked else 0.15)
    )


def _conditional_tau(entry: Floats, time: Floats) -> float:
    """Tsai's rank correlation among events that were at risk together.

    It is near 0 for an entry, and high for a total that grows with the time.
    """
    entry, time = entry[:_PAIRED_ROWS], time[:_PAIRED_ROWS]
    together = np.maximum.outer(entry, entry) < np.minimum.outer(time, time)
    signs = np.sign(np.subtract.outer(entry, entry) * np.subtract.outer(time, time))[together]
    return float(signs.sum() / np.abs(signs).sum()) if np.abs(signs).sum() > 100 else 1.0


def purge_question(glimpse: Glimpse) -> Question | None:
    """Many should have left before the file's first end, at the rates seen after it."""
    definition, found = glimpse.records.definition, glimpse.records.follow_up
    timeline, usable, name = found.layout.timeline, found.usable, str(definition.start)
    if not (timeline and timeline.dated) or found.start is None or name in definition.declined:
        return None
    ended = usable & (found.cause > 0)
    if definition.entry or definition.observed_from or definition.is_history or not ended.any():
        return None
    first = float(timeline.moment(found.start, found.time)[ended].min())
    waited = timeline.elapsed(found.start, first - 1).clip(0)
    unseen = waited[usable] - _GRACE_DAYS * timeline.day
    if (unseen > 0).sum() < _MISSING_ENDS:
        return None
    seen = np.flatnonzero(usable & (found.time > waited))
    table = RiskTable.tally(Outcome(found.time[seen], found.cause[seen] > 0, waited[seen]))
    # A hazard among a handful at risk says little.
    hazard = np.r_[0, ratio(table.ended, np.maximum(table.at_risk, 10)).cumsum()]
    if hazard[np.searchsorted(table.steps.middles, unseen[unseen > 0])].sum() < _MISSING_ENDS:
        return None
    day, earliest = timeline.label(first), timeline.label(found.start[usable].min())
    opening, shown = f"{day[:8]}01", seen[np.argsort(-waited[seen])[:: max(len(seen) // 8, 1)]]
    return Question(
        name,
        f"'{name}' goes back to {earliest}, yet nobody ends before {day}, by when "
        f"{counted(int((waited[usable] > 0).sum()), 'row')} had started. An export that lacks its "
        "early leavers makes survival look better. Were those who left earlier removed?",
        (
            Answer(f"Yes, it is complete from {opening}", {"observed_from": opening}),
            Answer.no(name, "No, nobody left before then"),
        ),
        follow_up=glimpse.picture(shown, glimpse.names(shown), waited[shown]),
    )
