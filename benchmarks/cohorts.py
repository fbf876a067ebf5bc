"""The cohorts of the accuracy benchmark, each split into training and test rows."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from SurvSet.data import SurvLoader

from kernet_core.arrays import Ints
from kernet_core.data.examples.catalogue import support
from kernet_core.data.examples.simulate import Simulation
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_rows

SUPPORT = "support2"
SURVSET = (
    *(SUPPORT, "flchain", "hdfail", "GBSG2", "rott2", "actg"),
    *("TRACE", "acath", "LeukSurv", "dataDIVAT3", "Aids2", "uis"),
)
# An ID, flchain's cause of death, and years that SurvSet gives both as a number and as a level.
_LEFT_OUT = ["pid", "fac_chapter", "fac_sample_yr", "fac_year_tx"]
_LARGE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Split:
    X_train: pd.DataFrame
    y_train: Outcome
    X_test: pd.DataFrame
    y_test: Outcome

    @classmethod
    def of(cls, X: pd.DataFrame, y: Outcome, train: Ints, test: Ints) -> "Split":
        return cls(X.iloc[train], y[train], X.iloc[test], y[test])

    def thinned(self, n_rows: int | None) -> "Split":
        """With at most this many training rows, drawn at random."""
        kept = sample_rows(len(self.y_train), n_rows or len(self.y_train), np.random.default_rng(0))
        return replace(self, X_train=self.X_train.iloc[kept], y_train=self.y_train[kept])


def survset_splits(name: str, repeats: int = 1) -> list[Split]:
    """The paper's split of SUPPORT, or random 70/30 splits of another cohort.

    One split is enough for a large cohort, where chance plays little part in the scores.
    """
    if name == SUPPORT:
        return [_as_marked(support())]
    frame = SurvLoader().load_dataset(name)["df"].drop(columns=_LEFT_OUT, errors="ignore")
    X, y = _features_and_outcome(frame)
    X = X.astype(dict.fromkeys(X.select_dtypes("category"), str))
    rows = np.arange(len(y))
    return [
        Split.of(X, y, *train_test_split(rows, test_size=0.3, stratify=y.event, random_state=seed))
        for seed in range(repeats if len(y) < _LARGE_ROWS else 1)
    ]


def flchain_by_cause() -> Split:
    """Deaths from circulatory disease, cancer, respiratory disease and anything else."""
    frame = SurvLoader().load_dataset("flchain")["df"]
    named = (
        frame["fac_chapter"].astype(str).map({"Circulatory": 1, "Neoplasms": 2, "Respiratory": 3})
    )
    frame["cause"] = named.fillna(4).astype(int) * frame.pop("event")
    X, y = _features_and_outcome(frame.drop(columns=_LEFT_OUT, errors="ignore"))
    rows = np.arange(len(y))
    return Split.of(X, y, *train_test_split(rows, test_size=0.3, stratify=y.cause, random_state=0))


def csv_split(path: Path) -> Split:
    """A file with the columns time, event (or cause), split (train or test) and any features."""
    return _as_marked(pd.read_csv(path))


def simulated_split(simulated: Simulation, n_train: int) -> Split:
    """The first rows to train on, and the rest to test on."""
    train, test = np.split(np.arange(len(simulated.outcome)), [n_train])
    return Split.of(simulated.features, simulated.outcome, train, test)


def _as_marked(frame: pd.DataFrame) -> Split:
    X, y = _features_and_outcome(frame.drop(columns="split"))
    train = (frame["split"] == "train").to_numpy()
    return Split.of(X, y, np.flatnonzero(train), np.flatnonzero(~train))


def _features_and_outcome(frame: pd.DataFrame) -> tuple[pd.DataFrame, Outcome]:
    if "cause" not in frame:
        return frame.drop(columns=["time", "event"]), Outcome(frame["time"], frame["event"])
    competing = range(2, frame["cause"].max() + 1)
    y = Outcome.from_status(frame["time"], frame["cause"], 1, competing)
    return frame.drop(columns=["time", "cause"]), y
