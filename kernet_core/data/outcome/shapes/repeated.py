"""Signs that one person's rows are a history, several endpoints, or copies."""

import re

import numpy as np
import pandas as pd

from kernet_core.arrays import Floats
from kernet_core.data.levels import level_key, level_label
from kernet_core.data.outcome.definition import FIRST, HISTORY, SEPARATE
from kernet_core.data.outcome.history import NEARLY_ALL, Courses
from kernet_core.data.outcome.questions import Answer, Question
from kernet_core.data.outcome.shapes.glimpse import PERSON_NAME, Glimpse, Sharing
from kernet_core.data.outcome.shapes.late_entry import ENTRY_NAME
from kernet_core.errors import OutcomeError
from kernet_core.phrases import quoted_list

_ENDPOINT_NAME = re.compile(r"^(param(cd|n)?|end ?point( (name|code|type))?)$")
_PERHAPS_ENDPOINT = re.compile(
    r"param|end ?point|^etype$|\b(event|outcome) (type|name)\b|^outcome$"
)
_ENDPOINTS = {"os", "pfs", "dfs", "rfs", "efs", "dss", "ttp", "pfi", "dfi", "overall survival"}
_VISIT_NAME = re.compile(
    rf"{ENTRY_NAME.pattern}|time|\b(day|week|month|year|tenure|date|dt|ady|snapshot|period|age)s?\b"
)
_MAX_ENDPOINTS = 12


def repeats_question(glimpse: Glimpse) -> Question | None:
    definition = glimpse.records.definition
    if definition.repeats == SEPARATE:
        return None
    for name, words in glimpse.words.items():
        if (
            _ENDPOINT_NAME.search(words)
            and 1 < glimpse.frame[name].take(glimpse.rows).nunique() <= 50
        ):
            return _which_endpoint(glimpse, name, next(iter(glimpse.sharing), None))
    if definition.repeats:
        return _visits_without_entry(glimpse) if definition.is_history else None
    for shared in glimpse.sharing:
        question = _stacked(glimpse, shared, by_name=True) or _history(glimpse, shared)
        if (
            question := question
            or _stacked(glimpse, shared, by_name=False)
            or _copies(glimpse, shared)
        ):
            return question
    return None


def repeat_remarks(glimpse: Glimpse) -> list[str]:
    if glimpse.records.definition.id:
        return []
    return [
        f"Some rows share a '{shared.column}', and each counts as another person. If they are one "
        "person's, choose that column as the ID, or the intervals and scores will flatter."
        for shared in glimpse.sharing
        if shared.named and PERSON_NAME.search(glimpse.words[shared.column])
    ][:1]


def _courses(shared: Sharing, when: Floats) -> Courses:
    """The people with several rows. Its `rows` are positions in `shared.rows`."""
    return Courses.of(shared.people, when, np.bincount(shared.people)[shared.people] > 1)


def _nearly_all(found: np.ndarray) -> bool:
    return bool(len(found) and found.mean() >= NEARLY_ALL)


def _one_outcome(glimpse: Glimpse, shared: Sharing) -> bool:
    given, rows = glimpse.records.given, shared.rows
    courses = _courses(shared, given.time[rows])
    columns = [given.time, given.cause, *([] if given.start is None else [given.start])]
    return _nearly_all(np.all([courses.gaps(column[rows]) == 0 for column in columns], axis=0))


def _history(glimpse: Glimpse, shared: Sharing) -> Question | None:
    given, rows, chosen = glimpse.records.given, shared.rows, glimpse.records.definition.entry
    time, timeline = given.time[rows], given.layout.timeline
    offset = np.zeros(len(rows))
    if timeline and given.start is not None:
        start = given.start[rows]
        zero = pd.Series(start).groupby(shared.people).transform("min").to_numpy()
        offset = timeline.elapsed(zero, start)
    courses = _courses(shared, time := time + offset)
    later, earlier = courses.rows[~courses.first], courses.rows[~courses.last]

    def adjoins(entry: Floats, slack: float = 0.0) -> bool:
        return _nearly_all(np.abs(entry[later] - time[earlier]) <= slack + 1e-9)

    if _nearly_all(courses.gaps(time) > 0):
        if offset.any() and adjoins(offset, timeline.day if timeline else 0):
            return _one_course(
                glimpse, shared, "that follow on from each other", None, offset, time
            )
        for name in [chosen] if chosen else [name for name, _ in glimpse.columns(ENTRY_NAME)]:
            if (entry := glimpse.as_entries(name, rows)) is not None and adjoins(entry):
                return _one_course(
                    glimpse, shared, "that follow on from each other", name, entry, time
                )
    if _nearly_all(offset[later] == 0) and _like_snapshots(
        courses, time, given.cause[rows], shared
    ):
        entry = np.zeros(len(rows))
        entry[courses.rows] = courses.starts(time, courses.step(time))
        return _one_course(glimpse, shared, "at growing times, like snapshots", None, entry, time)
    if _nearly_all(offset[later] == 0) and (visits := _visits(glimpse, shared)):
        return _one_course(
            glimpse, shared, f"that differ in '{visits[0]}', like visits", *visits, time
        )
    return None


def _like_snapshots(courses: Courses, time: Floats, cause: np.ndarray, shared: Sharing) -> bool:
    """Times that never tie, and either keep a regular step or have events only at the end."""
    ended, gaps = cause[courses.rows] > 0, courses.gaps(time)
    # Rows that linger after the event may repeat its time.
    if not _nearly_all((gaps > 0) | ended[~courses.last]):
        return False
    sizes = np.bincount(courses.person)
    if (
        courses.step(time)
        and (gaps > 0).mean() > 0.5
        and (sizes - 2).sum() >= (5 if shared.named else 30)
    ):
        return True
    # How unlikely it is that each event would fall on the last row by chance.
    evidence = np.log(sizes[ended[courses.last]]).sum()
    tidy = ended[~courses.last].sum() <= (1 - NEARLY_ALL) * ended[courses.last].sum()
    return bool(tidy and evidence >= (3 if shared.named else 12))


def _visits(glimpse: Glimpse, shared: Sharing) -> tuple[str, Floats] | None:
    """A column of times that differ among a person's rows, all before their one end."""
    records, rows = glimpse.records, shared.rows
    time, chosen = records.given.time[rows], records.definition.entry
    courses = _courses(shared, time)
    # Without a status, an end date may be written on the last row alone.
    alike = courses.gaps(time) == 0
    if not (_nearly_all(alike) or (records.definition.cutoff and shared.named)):
        return None
    for name, named in [(chosen, True)] if chosen else glimpse.columns(_VISIT_NAME):
        if (entry := glimpse.as_entries(name, rows)) is None or not _nearly_all(entry <= time):
            continue
        visits = _courses(shared, entry)
        gaps, from_zero = visits.gaps(entry), _nearly_all(entry[visits.rows[visits.first]] == 0)
        if _nearly_all(gaps > 0) and (named or (from_zero and (gaps != 1).mean() > 0.5)):
            return name, entry
    return None


def _one_course(
    glimpse: Glimpse, shared: Sharing, sign: str, column: str | None, entry: Floats, time: Floats
) -> Question:
    courses, name = _courses(shared, entry), shared.column
    stop = np.fmin(
        time[courses.rows], np.where(courses.last, np.inf, np.roll(entry[courses.rows], -1))
    )
    rows = shared.rows[courses.rows]
    picture = glimpse.picture(
        rows, _names(glimpse, shared, rows), entry[courses.rows].clip(0), stop
    )
    picture = picture.assign(ended=picture["ended"] & (time[courses.rows] == stop)[picture.index])
    visits = "visits" in sign
    otherwise = "No, use each one's first row" if visits else "No, they are separate records"
    return Question(
        name,
        f"Each '{name}' has several rows {sign}. Read as different people, they distort every "
        "curve. Are they one person's history?",
        (
            Answer(
                "Yes, a history",
                {"id": name} | ({"entry": column} if column else {}) | {"repeats": HISTORY},
            ),
            Answer(otherwise, {"id": name, "repeats": FIRST if visits else SEPARATE}),
        ),
        follow_up=picture,
    )


def _visits_without_entry(glimpse: Glimpse) -> Question | None:
    definition = glimpse.records.definition
    shared = next((s for s in glimpse.sharing if s.column == definition.id), None)
    if shared is None or glimpse.records.given.entry is not None:
        return None
    if visits := _visits(glimpse, shared):
        sign = f"that differ in '{visits[0]}', like visits"
        if _one_outcome(glimpse, shared) or not definition.event:
            return _one_course(
                glimpse, shared, sign, *visits, glimpse.records.given.time[shared.rows]
            )
    if _one_outcome(glimpse, shared):
        raise OutcomeError(
            f"The rows of each '{shared.column}' all end at the same time, so a history needs the "
            "time of each visit. Choose that column as the entry."
        )
    return None


def _stacked(glimpse: Glimpse, shared: Sharing, by_name: bool) -> Question | None:
    """Each person has a row of each kind. Unlike with two eyes, one kind always lasts longest."""
    rows = shared.rows
    if np.bincount(shared.people).max() > _MAX_ENDPOINTS:
        return None
    for name, named in glimpse.columns(_PERHAPS_ENDPOINT):
        codes, kinds = pd.factorize(glimpse.frame[name].take(rows))
        cells = shared.people * len(kinds) + codes
        if not 2 <= len(kinds) <= _MAX_ENDPOINTS or codes.min() < 0 or len(set(cells)) < len(rows):
            continue
        times = np.full((shared.people.max() + 1, len(kinds)), np.nan)
        times.flat[cells] = glimpse.records.given.time[rows]
        named = named or bool(_ENDPOINTS & set(map(level_key, kinds)))
        longest = times[:, np.nanmean(times, axis=0).argmax(), None]
        ordered = (times < longest).sum() >= 10 and (times > longest).sum() <= 0.02 * (
            times < longest
        ).sum()
        if np.isnan(times).mean() < 0.3 and (named if by_name else ordered):
            return _which_endpoint(glimpse, name, shared)
    return None


def _which_endpoint(glimpse: Glimpse, name: str, shared: Sharing | None) -> Question:
    # PARAMCD is shorter to type than the PARAM that spells it out.
    name = next(
        (c for c, words in glimpse.words.items() if words == f"{glimpse.words[name]}cd"), name
    )
    kinds = [level_label(kind) for kind in glimpse.frame[name].take(glimpse.rows).dropna().unique()]
    picture = None
    if shared:
        rows = shared.rows[np.argsort(shared.people, kind="stable")][:_MAX_ENDPOINTS]
        labels = zip(_names(glimpse, shared, rows), glimpse.frame[name].take(rows), strict=True)
        picture = glimpse.picture(
            rows, [f"{who}: {level_label(kind)}" for who, kind in labels], 0.0
        )
    return Question(
        name,
        f"The table stacks several endpoints in '{name}': {quoted_list(kinds)}. A curve of them "
        "all together means nothing. Which one do you want?",
        (
            *(Answer(kind, {"where": f"{name}={kind}"}) for kind in kinds[:_MAX_ENDPOINTS]),
            Answer("They are not endpoints: use every row", {"keep": name}),
        ),
        follow_up=picture,
    )


def _copies(glimpse: Glimpse, shared: Sharing) -> Question | None:
    name, time = shared.column, glimpse.records.given.time[shared.rows]
    # Many share the last day of a study, so equal times prove something only if they vary.
    varied = len(np.unique(time[_courses(shared, time).rows])) >= 3
    if glimpse.records.definition.id or not (
        shared.named and varied and _one_outcome(glimpse, shared)
    ):
        return None
    rows = shared.rows[np.argsort(shared.people, kind="stable")][:8]
    names = [f"{who} ({n + 1})" for n, who in enumerate(_names(glimpse, shared, rows))]
    return Question(
        name,
        f"Rows that share a '{name}' also share their outcome, so some people would be counted "
        "several times. Are they the same person?",
        (Answer("Yes, count each once", {"id": name}), Answer.no(name, "No, count every row")),
        follow_up=glimpse.picture(rows, names, 0.0),
    )


def _names(glimpse: Glimpse, shared: Sharing, rows: np.ndarray) -> list[str]:
    return [level_label(value) for value in glimpse.frame[shared.column].take(rows)]
