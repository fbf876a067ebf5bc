"""The methods paragraph, worded from what was really done."""

from kernet_core.analysis.design import Design
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.linkage import LINKAGES
from kernet_core.data.rows import CLOCK
from kernet_core.phrases import counted


def training_methods(design: Design, groups: Groups) -> str:
    blanks = "Blank features were imputed from the rows of each fit, with an indicator."
    refits = (
        f"The groups' stability was measured by their Jaccard overlap with those of "
        f"{counted(len(design.refit_rows), 'refit')} to part of the training rows."
    )
    crossed = len(design.refit_rows) > 1 and not len(design.split[1])
    halved = " Its statistic was halved, because the refits share rows." * crossed
    curves = _curves("The tested rows", groups) + halved
    return " ".join([_split(design), blanks, _model(groups), refits, curves])


def _split(design: Design) -> str:
    (learned, held), refits = map(len, design.split), design.refit_rows
    by_person = " and with each ID on one side" * design.rows.y.has_repeats
    at_random = f"at random (seed {design.seed}), stratified by event{by_person}"
    if held:
        chosen = (
            f"those with {design.split_column}" if design.split_column else f"chosen {at_random}"
        )
        return (
            f"Of {learned + held:,} rows, {learned:,} were used for training. The other {held:,}, "
            f"{chosen}, were held out from all fitting and tuning, and tested the model."
        )
    if len(refits) > 1:
        tests = f"Each of {len(refits)} folds, made {at_random}, was tested by a refit without it."
    else:
        learners, tested = map(len, refits[0])
        tests = f"A refit to {learners:,} was tested on {tested:,} others, chosen {at_random}."
    return (
        f"The model learned from all {learned:,} rows. {tests} A refit's embedding was laid over "
        "the model's by a Procrustes fit to its training rows."
    )


def validation_methods(groups: Groups) -> str:
    frozen = "The model and its groups were applied as saved, with nothing refitted."
    return " ".join([_model(groups), frozen, _curves("Rows", groups)])


def _model(groups: Groups) -> str:
    model = groups.model
    start = {
        "auto": "Kernet's default recipe",
        "tuna": "the published loss after a TUNA warm start",
        "cold": "the published loss from a cold start",
    }[model.method]
    n_features = len(model.encoding_.columns)
    counts = "fine-tuned summaries" if model.tuned_ else "counts of events and people at risk"
    grouped = (
        f"merged into {groups.n_groups} groups by {LINKAGES[groups.linkage]}, and ordered by the "
        "time lost to the event in training"
    )
    if groups.grouping.carried_over:
        grouped = f"divided so as to keep an earlier model's {groups.n_groups} groups"
    history = " Each row of a person's history was a starting point (landmarking)."
    return (
        f"A survival kernet (Chen, JMLR 2024) was fitted to {n_features:,} features, "
        f"with an embedding learned by {start}{' on separate rows' * model.sample_split}."
        f"{history * (CLOCK in model.encoding_.columns)} "
        f"An ε-net gave {model.n_clusters_:,} clusters, and each forecast is the kernel-weighted "
        f"{counts} of nearby clusters on {len(model.grid_):,} time steps. The clusters were "
        f"{grouped}."
    )


def _curves(rows: str, groups: Groups) -> str:
    estimate, test = "survival was estimated by Kaplan-Meier", "one log-rank test"
    if len(groups.model.causes_) > 1:
        estimate, test = "risks by cause were estimated by Aalen-Johansen", "Gray's test"
    return (
        f"{rows} were assigned to groups from their features alone. Their {estimate} with 95% "
        f"log-log limits, and compared by {test}, with one row per person."
    )
