"""One plain sentence on a model's accuracy, claiming only what the intervals support."""

import pandas as pd

CONCORDANCE = "Concordance"
BRIER = "Integrated Brier score"
AUC = "Mean AUC"
D_CALIBRATION = "D-calibration p"
NO_FEATURES = "No features"
MIN_EVENTS = 10
"""With fewer events, intervals are not given and nothing is concluded."""

_AGAINST_CHANCE = {
    1: "ranks records better than chance",
    0: "does not rank records clearly better than chance",
    -1: "ranks records worse than chance",
}
# By the signs of a clear lead in ranking (concordance) and in probabilities (Brier score).
_STANDINGS = {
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


def write_verdict(
    scores: pd.DataFrame, differences: pd.DataFrame, bins: pd.DataFrame, n_events: int
) -> str:
    """Judge the first model in the tables of an `Accuracy`."""
    name = scores["model"].iloc[0]
    ranking = scores[scores["measure"] == CONCORDANCE]
    if n_events < MIN_EVENTS:
        events = f"{n_events} event{'s' * (n_events != 1)}"
        return f"With {events} among these rows, there is too little evidence to judge {name}."
    if pd.isna(ranking["estimate"].iloc[0]):
        return f"No two of these rows can be compared, so there is no way to judge {name}."

    leads = {
        other: (_lead(rows, CONCORDANCE), -_lead(rows, BRIER))
        for other, rows in differences.groupby("model", sort=False)
    }
    _, over_nothing = leads.pop(NO_FEATURES, (0, 0))
    over_chance = _lead(scores, CONCORDANCE, level=0.5)
    if leads and (over_chance, over_nothing) == (0, 0) and not (ranking["lower"] > 0.5).any():
        sentence = "no model ranks records clearly better than chance"
    else:
        clauses = [_against_nothing(over_chance, over_nothing)]
        for signs, wording in _STANDINGS.items():
            if peers := [str(other) for other, lead in leads.items() if lead == signs]:
                clauses.append(wording.format(_listed(peers, " and " if any(signs) else " or ")))
        loses = over_chance > 0 and any(sum(lead) < 0 for lead in leads.values())
        sentence = f"{name} {_listed(clauses, ', but ' if loses else ', and ')}"
    if _miscalibrated(name, scores, bins):
        sentence += f"; {name}'s probabilities fail the calibration check"
    return f"On these rows, {sentence}."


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


def _miscalibrated(name: str, scores: pd.DataFrame, bins: pd.DataFrame) -> bool:
    """With enough rows the test finds any flaw, so a bin must also be off by a whole point."""
    p_value = _first(scores, D_CALIBRATION)["estimate"]
    shares = bins.loc[bins["model"] == name, "share"]
    return bool(p_value < 0.01 and (shares - shares.mean()).abs().max() > 0.01)


def _listed(items: list[str], last: str) -> str:
    return last.join(filter(None, [", ".join(items[:-1]), items[-1]]))
