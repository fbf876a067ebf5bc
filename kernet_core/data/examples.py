"""Cohorts that come with the product, built from installed packages."""

import numpy as np
import pandas as pd

# SurvSet's name for each of the paper's 14 features, and the study's own.
_SUPPORT_COLUMNS = {
    "num_age": "age",
    "fac_sex": "sex",
    "fac_race": "race",
    "num_num_co": "num.co",
    "fac_diabetes": "diabetes",
    "fac_dementia": "dementia",
    "fac_ca": "ca",
    "num_meanbp": "meanbp",
    "num_hrt": "hrt",
    "num_resp": "resp",
    "num_temp": "temp",
    "num_wblc": "wblc",
    "num_sod": "sod",
    "num_crea": "crea",
    "time": "time",
    "event": "event",
}
_PAPER_SPLIT_SEED = 331231101


def support() -> pd.DataFrame:
    """SUPPORT as the kernets paper uses it: 8,873 rows, with its `split` into train and test."""
    from sklearn.model_selection import train_test_split
    from SurvSet.data import SurvLoader

    study = SurvLoader().load_dataset("support2")["df"]
    study = study[list(_SUPPORT_COLUMNS)].rename(columns=_SUPPORT_COLUMNS).dropna()
    study = study.astype(
        {"sex": object, "race": object, "ca": object, "diabetes": int, "dementia": int}
    )
    study["race"] = study["race"].mask(study["race"] == "missing")
    train, test = train_test_split(
        study, test_size=0.3, random_state=np.random.RandomState(_PAPER_SPLIT_SEED)
    )
    return pd.concat([train.assign(split="train"), test.assign(split="test")], ignore_index=True)
