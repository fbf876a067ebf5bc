"""The names of the measures and the baselines, as every table spells them."""

CONCORDANCE = "Concordance"
BRIER = "Integrated Brier score"
MEAN_AUC = "Mean AUC"
D_CALIBRATION = "D-calibration p"

AUC = "AUC"
UNO = "Uno's C"
HARRELL = "Harrell's C"
BRIER_AT = "Brier score"
SCALED_BRIER = "Scaled Brier"
OE_RATIO = "Observed / expected"
SLOPE = "Calibration slope"
ICI = "ICI"

STANDARD = {
    AUC: "auc",
    UNO: "uno_c",
    HARRELL: "harrell_c",
    BRIER_AT: "brier",
    SCALED_BRIER: "scaled_brier",
    OE_RATIO: "oe_ratio",
    SLOPE: "slope",
    ICI: "ici",
}
"""The measures at each horizon, with their keys in JSON."""
PAIRED = (AUC, UNO, HARRELL, SCALED_BRIER, ICI)
"""Those of which a difference says who is better. The other ratios are best at 1."""

NO_FEATURES, COX, XGBOOST = "No features", "Cox", "XGBoost"
TREAT_ALL, TREAT_NONE = "Act on everyone", "Act on nobody"

MIN_EVENTS = 10
"""With fewer events, intervals are not given and nothing is concluded."""
