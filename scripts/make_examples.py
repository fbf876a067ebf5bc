"""Writes the example cohorts that ship with Kernet: python scripts/make_examples.py

Both are public studies, taken from the SurvSet package, which is needed only here.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from SurvSet.data import SurvLoader

FOLDER = Path(__file__).resolve().parents[1] / "kernet_core" / "data" / "examples"
PAPER_SPLIT_SEED = 331231101
SUPPORT_COLUMNS = [
    *("num_age", "fac_sex", "fac_race", "num_num_co", "fac_diabetes", "fac_dementia", "fac_ca"),
    *("num_meanbp", "num_hrt", "num_resp", "num_temp", "num_wblc", "num_sod", "num_crea"),
    *("time", "event"),
]
CAUSES = {"missing": "alive", "Circulatory": "cardiovascular death", "Neoplasms": "cancer death"}


def support() -> pd.DataFrame:
    """The rows, columns and split of the kernets paper, under the study's own names."""
    study = SurvLoader().load_dataset("support2")["df"][SUPPORT_COLUMNS].dropna()
    study.columns = [name.split("_", 1)[-1].replace("_", ".") for name in study]
    study["race"] = study["race"].astype(object).mask(study["race"] == "missing")
    train, test = train_test_split(
        study, test_size=0.3, random_state=np.random.RandomState(PAPER_SPLIT_SEED)
    )
    return pd.concat([train.assign(split="train"), test.assign(split="test")])


def flchain() -> pd.DataFrame:
    """The causes of death are gathered into three."""
    study = SurvLoader().load_dataset("flchain")["df"]
    columns = {
        "Age": study["num_age"],
        "Sex": study["fac_sex"].map({"F": "female", "M": "male"}),
        "Kappa light chain": study["num_kappa"].round(2),
        "Lambda light chain": study["num_lambda"].round(2),
        "Creatinine": study["num_creatinine"],
        "Monoclonal gammopathy": study["fac_mgus"].map({0: "no", 1: "yes"}),
        "Sample year": study["fac_sample_yr"].astype(int),
        "Years": (study["time"] / 365.25).round(3),
        "Status": study["fac_chapter"].astype(str).map(CAUSES).fillna("other death"),
    }
    return pd.DataFrame(columns)


if __name__ == "__main__":
    for make in (support, flchain):
        packing = {"method": "gzip", "mtime": 0}
        make().to_csv(FOLDER / f"{make.__name__}.csv.gz", index=False, compression=packing)
