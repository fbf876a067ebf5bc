"""The methods paragraph, worded from what was really done."""

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.training import Design

_LINKAGES = {"ward": "Ward's linkage weighted by cluster size", "complete": "complete linkage"}


def training_methods(design: Design, groups: Groups, cross_validated: bool) -> str:
    training, held_out = design.split
    repeats = design.rows.y.has_repeats
    split = (
        f"The {len(training) + len(held_out):,} rows were split at random (seed {design.seed}), "
        f"stratified by event{' and with each ID on one side' * repeats}, into {len(training):,} "
        f"for training and {len(held_out):,} held out from all fitting and tuning. Blank features "
        "were imputed from the training rows, with an indicator."
    )
    accuracy = (
        "Accuracy was estimated by five-fold cross-validation of the whole pipeline over all rows"
        if cross_validated
        else "Accuracy was measured on the held-out rows"
    )
    return " ".join([split, _model(groups), _curves("Held-out rows"), accuracy + _MEASURES])


def validation_methods(groups: Groups) -> str:
    frozen = "The model and its groups were applied as saved, with nothing refitted."
    accuracy = f"Accuracy was measured on the same rows{_MEASURES}"
    return " ".join([_model(groups), frozen, _curves("Rows"), accuracy])


_MEASURES = (
    ", by Antolini's concordance, the integrated Brier score and time-dependent AUC (both weighted "
    "for censoring) and D-calibration, with 95% bootstrap intervals."
)


def _model(groups: Groups) -> str:
    model = groups.model
    start = {
        "auto": "Kernet's default recipe",
        "tuna": "the published loss after a TUNA warm start",
        "cold": "the published loss from a cold start",
    }[model.method]
    n_features = len(model.encoding_.columns)
    counts = "fine-tuned summaries" if model.tuned_ else "counts of events and people at risk"
    return (
        f"A survival kernet (Chen, JMLR 2024) was fitted to {n_features:,} features, "
        f"with an embedding learned by {start}{' on separate rows' * model.sample_split}. "
        f"An ε-net gave {model.n_clusters_:,} clusters, and each forecast is the kernel-weighted "
        f"{counts} of nearby clusters on {len(model.grid_):,} time steps. The clusters were merged "
        f"into {groups.n_groups} groups by {_LINKAGES[groups.linkage]}, and ordered by restricted "
        "mean survival in training."
    )


def _curves(rows: str) -> str:
    return (
        f"{rows} were assigned to groups from their features alone. Their survival was estimated "
        "by Kaplan-Meier with 95% exponential Greenwood (log-log) limits, and compared by one "
        "log-rank test, with one row per person."
    )
