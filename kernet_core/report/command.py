"""The `kernet` commands that repeat what was done in the dashboard."""

import json
import shlex
from collections.abc import Iterable
from typing import Any

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.predict.scorer import Scorer
from kernet_core.analysis.training import Design
from kernet_core.data.examples.catalogue import EXAMPLES
from kernet_core.data.features.kinds import number_label
from kernet_core.data.features.screening import screen
from kernet_core.data.outcome.cohort import Cohort

MODEL_NAME = "model.kernet"


def fit_command(design: Design, groups: Groups, horizons: Iterable[float]) -> str:
    cohort, features = design.cohort, design.selection.features
    screened = screen(cohort)
    options = _cohort_options(cohort) | {
        "keep": [name for name in features if name in screened],
        "drop": [name for name in design.selection.excluded if name not in screened],
        "seed": str(design.seed),
        "set": [f"{name}={json.dumps(value)}" for name, value in changed_settings(groups).items()],
        "linkage": groups.linkage != "ward" and groups.linkage,
        "groups": str(groups.n_groups),
        "name": [] if groups.has_default_names else groups.names,
        "at": ",".join(map(number_label, horizons)),
        "output": MODEL_NAME,
        "report": "report.html",
    }
    return _command(["fit", _file_name(cohort.table.name)], options)


def predict_command(scorer: Scorer, file_name: str) -> str:
    at = ",".join(map(number_label, scorer.horizons))
    options = {"at": at, "given": scorer.given, "as-of": scorer.as_of, "id": scorer.id_column}
    return _command(
        ["predict", MODEL_NAME, _file_name(file_name)], options | {"output": "scores.csv"}
    )


def validate_command(cohort: Cohort) -> str:
    options = _cohort_options(cohort) | {"report": "validation.html"}
    return _command(["validate", MODEL_NAME, _file_name(cohort.table.name)], options)


def changed_settings(groups: Groups) -> dict[str, Any]:
    """The model's parameters that differ from the defaults, apart from the seed."""
    defaults, settings = type(groups.model)().get_params(), groups.model.get_params(deep=False)
    changed = {name: value for name, value in settings.items() if value != defaults[name]}
    return {name: value for name, value in changed.items() if name != "random_state"}


def _file_name(table_name: str) -> str:
    examples = {example.title: f"example:{name}" for name, example in EXAMPLES.items()}
    return examples.get(table_name, table_name)


def _cohort_options(cohort: Cohort) -> dict[str, Any]:
    options = cohort.definition.as_options() | cohort.table.options.as_options()
    return {name.replace("_", "-"): value for name, value in options.items()}


def _command(words: list[str], options: dict[str, Any]) -> str:
    # A file name that starts with a dash would be read as an option.
    words = ["kernet", *(f"./{word}" if word.startswith("-") else word for word in words)]
    for option, values in options.items():
        for value in [values] if isinstance(values, str) and values else values or ():
            words += [f"--{option}", value]
    return shlex.join(words)
