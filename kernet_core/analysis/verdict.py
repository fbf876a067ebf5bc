"""One plain sentence on a model's accuracy, claiming only what the intervals support."""

import pandas as pd

CONCORDANCE = "Concordance"
BRIER = "Integrated Brier score"
AUC = "Mean AUC"
D_CALIBRATION = "D-calibration p"
NO_FEATURES = "No features"
MIN_EVENTS = 10
"""With fewer events, intervals are not given and nothing is concluded."""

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
    ranking = scores[scores["measure"] == CONCORDANCE].set_index("model")
    if n_events < MIN_EVENTS:
        events = f"{n_events} event{'s' * (n_events != 1)}"
        return f"With {events} among these rows, there is too little evidence to judge {name}."
    if pd.isna(ranking.loc[name, "estimate"]):
        return f"No two of these rows can be compared, so there is no way to judge {name}."

    leads = {
        other: (_lead(rows, CONCORDANCE), -_lead(rows, BRIER))
        for other, rows in differences.groupby("model", sort=False)
    }
    _, over_nothing = leads.pop(NO_FEATURES, (0, 0))
    useful = ranking.index[ranking["lower"] > 0.5]
    if name in useful:
        clauses = [_against_nothing(over_nothing)] if over_nothing or not leads else []
    elif ranking.loc[name, "upper"] < 0.5:
        clauses = ["ranks records worse than chance"]
    elif over_nothing > 0:
        clauses = ["gives better probabilities than ignoring the features"]
    elif leads and useful.empty:
        return (
            "On these rows, no model ranks records clearly better than chance: "
            "there is no evidence that the features predict the outcome."
        )
    else:
        clauses = ["does not rank records clearly better than chance"]

    for signs, wording in _STANDINGS.items():
        if peers := [str(other) for other, lead in leads.items() if lead == signs]:
            clauses.append(wording.format(_listed(peers, " and ")))
    doubt = "; its probabilities fail the calibration check" * _miscalibrated(name, scores, bins)
    return f"On these rows, {name} {_listed(clauses, ', and ')}{doubt}."


def _against_nothing(lead: int) -> str:
    return {
        1: "beats ignoring the features",
        0: "ranks records better than chance",
        -1: "ranks records better than chance but gives worse probabilities than no features do",
    }[lead]


def _lead(differences: pd.DataFrame, measure: str) -> int:
    """The sign of a difference whose interval leaves out zero, else 0."""
    row = differences.set_index("measure").loc[measure]
    return int(row["lower"] > 0) - int(row["upper"] < 0)


def _miscalibrated(name: str, scores: pd.DataFrame, bins: pd.DataFrame) -> bool:
    """With enough rows the test finds any flaw, so a bin must also be off by a whole point."""
    p_value = scores.set_index(["model", "measure"]).loc[(name, D_CALIBRATION), "estimate"]
    shares = bins.loc[bins["model"] == name, "share"]
    return bool(p_value < 0.01 and (shares - shares.mean()).abs().max() > 0.01)


def _listed(items: list[str], last: str) -> str:
    return last.join(filter(None, [", ".join(items[:-1]), items[-1]]))
