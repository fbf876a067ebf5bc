"""Cohorts that come with the product, shipped or simulated. CREDITS.md names the sources."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import pandas as pd

from kernet_core.data.examples.simulate import subscribers
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.data.outcome.definition import HISTORY, OutcomeDefinition
from kernet_core.data.read.table import Table

_SUPPORT_COLUMNS = {
    "age": "Age",
    "sex": "Sex",
    "race": "Race",
    "num.co": "Comorbidities",
    "diabetes": "Diabetes",
    "dementia": "Dementia",
    "ca": "Cancer",
    "meanbp": "Mean blood pressure",
    "hrt": "Heart rate",
    "resp": "Respiratory rate",
    "temp": "Temperature",
    "wblc": "White cell count",
    "sod": "Sodium",
    "crea": "Creatinine",
    "time": "Days",
    "event": "Status",
}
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
        if self.definition.id not in frame:
            frame.insert(0, str(self.definition.id), np.arange(1, len(frame) + 1))
        return Table.from_frame(self.title, frame)


def support() -> pd.DataFrame:
    """SUPPORT as the kernets paper uses it: 8,873 rows, with its `split` into train and test."""
    return _shipped("support")


def _shipped(name: str) -> pd.DataFrame:
    with files(__package__).joinpath(f"{name}.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip", float_precision="round_trip")


def _support() -> pd.DataFrame:
    study = support().drop(columns="split")
    for flag in ("diabetes", "dementia"):
        study[flag] = study[flag].map({0: "no", 1: "yes"})
    study["event"] = study["event"].map({0: "alive", 1: "died"})
    # The study's numbers carry the noise of single precision, such as 38.59375 degrees.
    study = study.round({"age": 1, "temp": 1, "wblc": 1, "crea": 1})
    return study.rename(columns=_SUPPORT_COLUMNS)


def _breast() -> pd.DataFrame:
    from lifelines.datasets import load_gbsg2

    trial = load_gbsg2()[list(_BREAST_COLUMNS)]
    status = trial["cens"].map({0: "recurrence-free", 1: "recurrence or death"})
    return trial.assign(cens=status).rename(columns=_BREAST_COLUMNS)


def _subscribers() -> pd.DataFrame:
    simulated = subscribers(50_000, seed=0)
    features = simulated.features.rename(columns=_readable)
    status = np.where(simulated.outcome.event, "cancelled", "active")
    return features.assign(Days=simulated.outcome.time.astype(int), Status=status)


def _snapshots() -> pd.DataFrame:
    table = subscriber_snapshots(3_000, seed=0).table()
    status = table.pop("cancelled").map({"yes": "cancelled", "no": "active"})
    names = {"customer_id": "Subscriber", "tenure_start": "From month", "tenure_end": "To month"}
    return table.rename(columns=names).rename(columns=_readable).assign(Status=status)


def _readable(name: str) -> str:
    return name.replace("_", " ").capitalize()


EXAMPLES = {
    "support": Example(
        "Seriously ill patients (SUPPORT)",
        "8,873 hospital patients with 14 measurements, followed until death for up to 5.5 years.",
        "Knaus et al. 1995, courtesy of the Vanderbilt University Department of Biostatistics.",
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
    "causes": Example(
        "Causes of death (competing events)",
        "7,874 people aged 50 and over, followed for up to 14 years until death from "
        "cardiovascular disease, cancer or another cause.",
        "Mayo Clinic, Dispenzieri et al. 2012, from R's survival package.",
        OutcomeDefinition(
            ("Years",),
            "Status",
            ("cardiovascular death",),
            id="Person",
            unit="years",
            competing_values=("cancer death", "other death"),
        ),
        lambda: _shipped("flchain"),
    ),
    "subscribers": Example(
        "Subscribers (simulated)",
        "50,000 made-up subscribers with 15 features, followed until they cancel.",
        "Simulated by Kernet, with renewal spikes and a promotion that ends on day 30.",
        OutcomeDefinition(("Days",), "Status", ("cancelled",), id="Subscriber", unit="days"),
        _subscribers,
    ),
    "snapshots": Example(
        "Monthly snapshots (simulated)",
        "3,000 made-up subscribers with a row for each month, to forecast who leaves next.",
        "Simulated by Kernet, with use that drifts and contracts that renew each year.",
        OutcomeDefinition(
            ("To month",),
            "Status",
            ("cancelled",),
            id="Subscriber",
            unit="months",
            entry="From month",
            repeats=HISTORY,
        ),
        _snapshots,
    ),
}
