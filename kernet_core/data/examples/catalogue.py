"""Cohorts that come with the product, built from installed packages."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.data.examples.simulate import subscribers
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.table import Table

# Each column's name in SurvSet, in the study itself, and in the example.
_SUPPORT_COLUMNS = (
    ("num_age", "age", "Age"),
    ("fac_sex", "sex", "Sex"),
    ("fac_race", "race", "Race"),
    ("num_num_co", "num.co", "Comorbidities"),
    ("fac_diabetes", "diabetes", "Diabetes"),
    ("fac_dementia", "dementia", "Dementia"),
    ("fac_ca", "ca", "Cancer"),
    ("num_meanbp", "meanbp", "Mean blood pressure"),
    ("num_hrt", "hrt", "Heart rate"),
    ("num_resp", "resp", "Respiratory rate"),
    ("num_temp", "temp", "Temperature"),
    ("num_wblc", "wblc", "White cell count"),
    ("num_sod", "sod", "Sodium"),
    ("num_crea", "crea", "Creatinine"),
    ("time", "time", "Days"),
    ("event", "event", "Status"),
)
_BREAST_COLUMNS = {
    "age": "Age",
    "menostat": "Menopause",
    "horTh": "Hormone therapy",
    "tsize": "Tumour size (mm)",
    "tgrade": "Tumour grade",
    "pnodes": "Positive nodes",
    "progrec": "Progesterone receptor",
    "estrec": "Oestrogen receptor",
    "time": "Days",
    "cens": "Status",
}
_PAPER_SPLIT_SEED = 331231101


@dataclass(frozen=True)
class Example:
    """A cohort to try the product on, with its outcome already defined."""

    title: str
    description: str
    credit: str
    definition: OutcomeDefinition
    build: Callable[[], pd.DataFrame]

    def load(self) -> Table:
        frame = self.build()
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(object), "category"))
        frame.insert(0, str(self.definition.id), np.arange(1, len(frame) + 1))
        return Table.from_frame(self.title, frame)


def support() -> pd.DataFrame:
    """SUPPORT as the kernets paper uses it: 8,873 rows, with its `split` into train and test."""
    from sklearn.model_selection import train_test_split
    from SurvSet.data import SurvLoader

    study = SurvLoader().load_dataset("support2")["df"]
    names = {packaged: own for packaged, own, _ in _SUPPORT_COLUMNS}
    study = study[list(names)].rename(columns=names).dropna()
    study = study.astype(
        {"sex": object, "race": object, "ca": object, "diabetes": int, "dementia": int}
    )
    study["race"] = study["race"].mask(study["race"] == "missing")
    train, test = train_test_split(
        study, test_size=0.3, random_state=np.random.RandomState(_PAPER_SPLIT_SEED)
    )
    return pd.concat([train.assign(split="train"), test.assign(split="test")], ignore_index=True)


def _support() -> pd.DataFrame:
    study = support().drop(columns="split")
    for flag in ("diabetes", "dementia"):
        study[flag] = study[flag].map({0: "no", 1: "yes"})
    study["event"] = study["event"].map({0: "alive", 1: "died"})
    # The study's numbers carry the noise of single precision, such as 38.59375 degrees.
    study = study.round({"age": 1, "temp": 1, "wblc": 1, "crea": 1})
    return study.rename(columns={own: readable for _, own, readable in _SUPPORT_COLUMNS})


def _breast() -> pd.DataFrame:
    from lifelines.datasets import load_gbsg2

    trial = load_gbsg2()[list(_BREAST_COLUMNS)]
    status = trial["cens"].map({0: "recurrence-free", 1: "recurrence or death"})
    return trial.assign(cens=status).rename(columns=_BREAST_COLUMNS)


def _subscribers() -> pd.DataFrame:
    simulated = subscribers(50_000, seed=0)
    features = simulated.features.rename(columns=lambda name: name.replace("_", " ").capitalize())
    status = np.where(simulated.outcome.event, "cancelled", "active")
    return features.assign(Days=simulated.outcome.time.astype(int), Status=status)


EXAMPLES = {
    "support": Example(
        "Seriously ill patients (SUPPORT)",
        "8,873 hospital patients with 14 measurements, followed until death for up to 5.5 years.",
        "Knaus et al. 1995, from Vanderbilt Biostatistics, through the SurvSet package.",
        OutcomeDefinition(("Days",), "Status", ("died",), id="Patient", unit="days"),
        _support,
    ),
    "breast": Example(
        "Breast cancer trial (GBSG2)",
        "686 women with node-positive breast cancer, followed until recurrence or death.",
        "German Breast Cancer Study Group, Schumacher et al. 1994, through lifelines.",
        OutcomeDefinition(("Days",), "Status", ("recurrence or death",), id="Patient", unit="days"),
        _breast,
    ),
    "subscribers": Example(
        "Subscribers (simulated)",
        "50,000 made-up subscribers with 15 features, followed until they cancel.",
        "Simulated by Kernet, with renewal spikes and a promotion that ends on day 30.",
        OutcomeDefinition(("Days",), "Status", ("cancelled",), id="Subscriber", unit="days"),
        _subscribers,
    ),
}
