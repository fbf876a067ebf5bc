"""Plain sentences on a model's accuracy, claiming only what the intervals support."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from kernet_core.analysis.accuracy.existing import Existing
from kernet_core.analysis.accuracy.measures import (
    AUC,
    BRIER,
    CONCORDANCE,
    COX,
    MIN_EVENTS,
    NO_FEATURES,
    OE_RATIO,
    SCALED_BRIER,
    SLOPE,
    XGBOOST,
)
from kernet_core.analysis.accuracy.standard import PSEUDO_SLOPE, Drawn, Judged
from kernet_core.phrases import counted

FALSE_ALARMS = 0.04
# With enough rows any flaw is clear, so it must also be large enough to matter.
RATIO_TOLERANCE, SLOPE_TOLERANCE = 1.05, 0.1
ROUGH_RATIO = 1.25

_AGAINST_CHANCE = {
    1: "ranks records better than chance",
    0: "does not rank records clearly better than chance",
    -1: "ranks records worse than chance",
}
# By the signs of a clear lead in ranking and in probabilities.
_LEADS = {
    (1, 1): "is more accurate than {}",
    (1, 0): "ranks records better than {}",
    (0, 1): "gives better probabilities than {}",
    (0, 0): "cannot be told apart from {}",
    (1, -1): "ranks records better but gives worse probabilities than {}",
    (-1, 1): "gives better probabilities but ranks records worse than {}",
    (0, -1): "gives worse probabilities than {}",
    (-1, 0): "ranks records worse than {}",
    (-1, -1): "is less accurate than {}",
}


def too_little(scores: pd.DataFrame, n_events: int) -> str:
    """Why the first model cannot be judged, or an empty string."""
    name = scores["model"].iloc[0]
    if n_events < MIN_EVENTS:
        events = counted(n_events, "event")
        return f"With {events} among these rows, there is too little evidence to judge {name}."
    if pd.isna(_first(scores, CONCORDANCE)["estimate"]):
        return f"No two of these rows can be compared, so there is no way to judge {name}."
    return ""


def failed_baselines(scores: pd.DataFrame) -> list[str]:
    """Those that rank no better than chance, or forecast worse than no features, where another
    model learned. To beat them shows nothing.
    """
    if not _any_learned(scores):
        return []
    peers = dict(list(scores.groupby("model", sort=False))[1:])
    nothing = _first(peers[NO_FEATURES], BRIER)["estimate"] if NO_FEATURES in peers else np.inf
    # One that does as well as the first model has not failed, however wide its interval.
    ours, error = (_first(scores, measure)["estimate"] for measure in (CONCORDANCE, BRIER))
    return [
        str(name)
        for name, rows in peers.items()
        if name in (COX, XGBOOST)
        and (
            (_lead(rows, CONCORDANCE, 0.5) <= 0 and _first(rows, CONCORDANCE)["estimate"] < ours)
            or _first(rows, BRIER)["estimate"] > max(nothing, error)
        )
    ]


def against_models(scores: pd.DataFrame, differences: pd.DataFrame) -> str:
    """The first model against the rest, by concordance and the integrated Brier score."""
    name, failed = scores["model"].iloc[0], failed_baselines(scores)
    leads = {
        other: (_lead(rows, CONCORDANCE), -_lead(rows, BRIER))
        for other, rows in differences.groupby("model", sort=False)
        if other not in failed
    }
    _, over_nothing = leads.pop(NO_FEATURES, (0, 0))
    over_chance = _lead(scores, CONCORDANCE, 0.5)
    if leads and over_chance == 0 and over_nothing >= 0 and not _any_learned(scores):
        return "On these rows, no model ranks records clearly better than chance."
    clauses = [_against_nothing(over_chance, over_nothing)]
    for signs, wording in _LEADS.items():
        if peers := [str(other) for other, lead in leads.items() if lead == signs]:
            clauses.append(wording.format(_listed(peers, " and " if any(signs) else " or ")))
    loses = over_chance > 0 and any(sum(lead) < 0 for lead in leads.values())
    sentence = f"On these rows, {name} {_listed(clauses, ', but ' if loses else ', and ')}."
    if failed:
        them = "they are" if len(failed) > 1 else "it is"
        sentence += f" {_listed(failed, ' and ')} failed to learn here, so {them} no yardstick."
    return sentence


def against_column(name: str, ours: Judged, column: str, theirs: Existing, unit: str) -> str:
    judged = theirs.judged[theirs.horizon]
    limits = [(ours.scores[m] - judged.scores[m]).limits() for m in (AUC, SCALED_BRIER)]
    if np.isnan(limits[0][0]):
        return ""
    ranking, probabilities = (int(lower > 0) - int(upper < 0) for lower, upper in limits)
    clause = _LEADS[ranking, probabilities].format(f"'{column}'")
    sentence = f"By {when(theirs.horizon, unit)}, {name} {clause}."
    if found := flaws({theirs.horizon: judged}, unit):
        sentence += f" The risks in '{column}' are miscalibrated: {_listed(found, ', and ')}."
    return sentence


def on_calibration(name: str, by_horizon: dict[float, Judged], unit: str) -> str:
    if found := flaws(by_horizon, unit):
        return f"{name}'s probabilities are miscalibrated: {_listed(found, ', and ')}."
    limits = np.array([judged.scores[OE_RATIO].limits() for judged in by_horizon.values()])
    if np.isnan(limits).all():
        return "Calibration could not be checked at these horizons."
    checks = (
        judged.scores[m].limits() for judged in by_horizon.values() for m in (OE_RATIO, SLOPE)
    )
    if any(lower > 1 or upper < 1 for lower, upper in checks):
        return (
            f"Not every check of {name}'s probabilities is on the mark, but no flaw is both "
            "certain and large."
        )
    if np.nanmin(np.abs(np.log(limits)).max(axis=1)) > np.log(ROUGH_RATIO):
        return f"No flaw shows in {name}'s probabilities, but the events are too few to be sure."
    return f"{name}'s probabilities show no clear departure from what was observed."


def flaws(by_horizon: dict[float, Judged], unit: str) -> list[str]:
    """The worst clear flaw in the level of the risks, and the worst in their spread.

    The limits widen with the number of checks, so that true risks seldom fail any.
    """
    risks = {time: judged for time, judged in by_horizon.items() if judged.risk is not None}
    z = -ndtri(FALSE_ALARMS / 4 / max(len(risks), 1))
    levels, spreads = [], []
    for time, judged in risks.items():
        ratio, slope = judged.scores[OE_RATIO], judged.scores[SLOPE]
        if ratio.draws is not None:
            log = Drawn(np.log(ratio.value), np.log(ratio.draws))
            if _side(log, 0, z) and abs(log.value) > np.log(RATIO_TOLERANCE):
                words = f"too {'low' if log.value > 0 else 'high'} by {when(time, unit)}"
                levels.append(
                    (abs(log.value), f"{words} (observed over expected {ratio.value:.2f})")
                )
        side = _side(slope, 1, z)
        # Cox's slope fails true forecasts whose curves cross, so the other must agree.
        if side and side == _side(judged.scores[PSEUDO_SLOPE], 1, z) and _slope_matters(judged):
            words = f"too {'close together' if side > 0 else 'extreme'} by {when(time, unit)}"
            spreads.append((abs(slope.value - 1), f"{words} (slope {slope.value:.2f})"))
    return [max(found)[1] for found in (levels, spreads) if found]


def when(time: float, unit: str) -> str:
    number = np.format_float_positional(time, precision=6, fractional=False, trim="-")
    return f"{number} {unit.removesuffix('s') if time == 1 else unit}" if unit else f"time {number}"


def _any_learned(scores: pd.DataFrame) -> bool:
    return bool((scores.loc[scores["measure"] == CONCORDANCE, "lower"] > 0.5).any())


def _side(score: Drawn, level: float, z: float) -> int:
    clear = score.draws is not None and abs(score.value - level) > z * score.draws.std()
    return int(np.sign(score.value - level)) if clear else 0


def _slope_matters(judged: Judged) -> bool:
    """Any slope is harmless if the risks are all nearly the same."""
    assert judged.risk is not None
    off, mean = abs(judged.scores[SLOPE].value - 1), judged.risk.mean()
    error = off * np.abs(judged.risk - mean).mean() / min(mean, 1 - mean)
    return bool(off > SLOPE_TOLERANCE and error > RATIO_TOLERANCE - 1)


def _against_nothing(over_chance: int, over_nothing: int) -> str:
    """How the ranking stands against chance, and the probabilities against no features."""
    if over_chance > 0 and over_nothing > 0:
        return "beats ignoring the features"
    clause = _AGAINST_CHANCE[over_chance]
    if not over_nothing:
        return clause
    quality = "better" if over_nothing > 0 else "worse"
    return f"{clause} (with {quality} probabilities than ignoring the features)"


def _first(table: pd.DataFrame, measure: str) -> pd.Series:
    return table[table["measure"] == measure].iloc[0]


def _lead(table: pd.DataFrame, measure: str, level: float = 0) -> int:
    """1 if the measure's first interval lies above the level, -1 if below, else 0."""
    row = _first(table, measure)
    return int(row["lower"] > level) - int(row["upper"] < level)


def _listed(items: list[str], last: str) -> str:
    return last.join(filter(None, [", ".join(items[:-1]), items[-1]]))
