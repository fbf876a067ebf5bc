"""What a reader must know to read the scores rightly."""

from contextlib import suppress

from kernet_core.analysis.accuracy.existing import Existing
from kernet_core.analysis.accuracy.measures import SLOPE
from kernet_core.analysis.accuracy.standard import PSEUDO_SLOPE, Drawn, Horizon, Judged
from kernet_core.analysis.accuracy.tested import Tested
from kernet_core.analysis.accuracy.verdict import when
from kernet_core.errors import NotComputable
from kernet_core.phrases import counted

FEW_EVENTS = 100


def sample_note(n_scored: int, n_rows: int) -> list[str]:
    note = f"The scores use a random sample of {n_scored:,} of the {n_rows:,} rows."
    return [note] if n_scored < n_rows else []


def fold_note(n_folds: int) -> str:
    if n_folds == 1:
        return "No model was fitted or tuned on these rows."
    return f"Each row is scored by models fitted without its fold, one of {n_folds}."


def row_notes(tested: Tested, n_events: int, n_within: int, unit: str) -> list[str]:
    """`n_within` of the events come before the forecasts end."""
    y = tested.y
    notes = {
        f"The scores rest on under {FEW_EVENTS} events, so they are rough.": n_within < FEW_EVENTS,
        f"The forecasts end at {when(tested.reach, unit)}. Later events ({n_events - n_within:,} "
        f"of {n_events:,}) count as censored then.": n_within < n_events,
        "Some kinds of rows were followed for different lengths of time than others. The scores "
        "are weighted to allow for it.": tested.censoring_curves is not None,
        "Rows that entered late are scored on their risk from then on, and ranked only against "
        "rows at risk at the same time.": y.entry is not None,
        f"The rows belong to {y.n_people:,} people, and the intervals allow for that.": (
            y.has_repeats
        ),
    }
    return [note for note, holds in notes.items() if holds]


def horizon_notes(horizons: list[Horizon], unit: str) -> list[str]:
    unfollowed = []
    for horizon in horizons:
        with suppress(NotComputable):
            if rows := horizon.fates.n_unfollowed:
                unfollowed.append(f"{counted(rows, 'row')} at {when(horizon.time, unit)}")
    note = f"Left out, since hardly any like them were followed so long: {', '.join(unfollowed)}."
    return [note] if unfollowed else []


def slope_notes(name: str, by_horizon: dict[float, Judged], unit: str) -> list[str]:
    """Where the slope in the table misses 1, and the verdict's other slope is clearly nearer."""
    others = []
    for time, judged in by_horizon.items():
        slope, other = judged.scores[SLOPE], judged.scores.get(PSEUDO_SLOPE, Drawn())
        lower, upper = slope.limits()
        if (lower > 1 and other.value < lower) or (upper < 1 and other.value > upper):
            others.append(f"{other.value:.2f} by {when(time, unit)}")
    note = f"The slope assumes proportional hazards. Without that, {name}'s is"
    return [f"{note} {', '.join(others)}."] if others else []


def column_notes(columns: dict[str, Existing], n_blank: int, unit: str) -> list[str]:
    notes = [f"All scores leave out {counted(n_blank, 'row')} with nothing to compare."][:n_blank]
    for name, column in columns.items():
        kind = "chance of no event" if column.turned else "risk"
        if column.is_risk:
            notes.append(f"'{name}' is taken to be the {kind} by {when(column.horizon, unit)}.")
        else:
            way = "lower" if column.turned else "higher"
            notes.append(f"'{name}' is taken to be a score that is {way} for a higher risk.")
    return notes
