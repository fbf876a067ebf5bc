"""From a cohort and its features to a kernet and its named groups."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any

from kernet_core.analysis.design import Design
from kernet_core.analysis.groups.grouping import Groups, carried_over, superclusters
from kernet_core.analysis.groups.linkage import LINKAGES, SETTLED
from kernet_core.analysis.horizons import parse_horizons, usual_horizons
from kernet_core.analysis.training import Fit
from kernet_core.data.features.screening import Selection
from kernet_core.data.names import find_column
from kernet_core.data.rows import CLOCK
from kernet_core.errors import SettingError
from kernet_core.phrases import quoted_list, texts
from kernet_core.progress import ProgressCallback
from kernet_core.storage.context import context_of
from kernet_core.storage.model_file import load
from kernet_core.workflow.prepare import Options, prepare

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

_COMPARED_ROWS = 20_000


@dataclass(frozen=True)
class Training:
    """The choices of a fit, under the names of `kernet fit`'s options.

    `update` is an earlier kernet, whose groups the new one keeps.
    """

    seed: int = 0
    published: bool = False
    set: dict[str, Any] = field(default_factory=dict)
    groups: int | None = None
    linkage: str | None = None
    name: tuple[str, ...] = ()
    at: tuple[float, ...] = ()
    hold_out: float | None = None
    split: str | None = None
    update: "SurvivalKernet | None" = None

    def __post_init__(self) -> None:
        if self.name and self.groups not in (None, len(self.name)):
            raise SettingError(f"Give --name once for each of the {self.groups} groups.")
        if self.linkage not in (None, *LINKAGES):
            raise SettingError(f"The linkage is one of {quoted_list([*LINKAGES])}.")
        share = self.hold_out
        if share is not None and not (isinstance(share, Real) and 0 < share < 1):
            raise SettingError(f"The share to hold out lies between 0 and 1, and is not {share!r}.")
        if self.split is not None and not all(self.split.rpartition("=")):
            raise SettingError(
                f"--split takes COL=VALUE, the rows to hold out, not '{self.split}'."
            )
        if share and self.split:
            raise SettingError("Hold out either a random share or the rows of a split, not both.")
        if self.update is not None and (self.groups or self.linkage):
            raise SettingError(
                "An update keeps the earlier groups. Leave out --groups and --linkage."
            )

    @classmethod
    def of(cls, options: Options) -> "Training":
        """Checked before any slow work begins."""
        given = {name: options[name] for name in TRAIN_OPTIONS if options.get(name) is not None}
        given["at"] = tuple(parse_horizons(given["at"])) if texts(given.get("at")) else ()
        given["name"] = texts(given.get("name"))
        given["set"] = _settings(given.get("set", {}))
        if isinstance(split := given.get("split"), Mapping):
            given["split"] = ",".join(f"{column}={value}" for column, value in split.items())
        if (earlier := given.get("update")) is not None:
            is_path = isinstance(earlier, str | PathLike)
            given["update"] = load(earlier) if is_path else getattr(earlier, "model", earlier)
        return cls(**given)

    def estimator(self) -> "SurvivalKernet":
        from kernet_core.models.kernet.estimator import SurvivalKernet

        make = SurvivalKernet.as_published if self.published else SurvivalKernet
        model = make(random_state=self.seed)
        for name in self.set:
            if name not in (known := {*model.get_params()} - {"random_state"}):
                raise SettingError(f"--set knows {', '.join(sorted(known))}, but not '{name}'.")
        return model.set_params(**self.set)

    def horizons(self, model: "SurvivalKernet") -> list[float]:
        return list(self.at) or usual_horizons(model)

    def grouped(self, fit: Fit, sample: Design) -> Groups:
        """`sample` holds rows by which an earlier model's groups are carried over."""
        count = (len(self.name) or None) if self.groups is None else self.groups
        if self.update is not None:
            earlier = superclusters(self.update)
            columns = {*sample.selection.features, *_features_of(self.update)}
            frame = sample.cohort.rows(sorted(columns & {*sample.cohort.frame})).frame
            groups = carried_over(earlier, fit.model, frame[:: len(frame) // _COMPARED_ROWS + 1])
        elif count is None and fit.design:
            groups = fit.recurring_groups(self.linkage or SETTLED)
        else:
            groups = superclusters(fit.model, count, self.linkage)
        return groups.rename(self.name) if self.name else groups


TRAIN_OPTIONS = tuple(option.name for option in fields(Training))


def prepare_for(training: Training, source: Any, options: Options) -> Design:
    """`prepare`, where an update reads its file as the earlier model did and keeps its features."""
    if training.update is None:
        return prepare(source, options)
    origin, features = context_of(training.update).origin, _features_of(training.update)
    # A newer file has its own cut-off.
    outcome = replace(origin.outcome, cutoff=None).updated(options)
    dropped, added = texts(options.get("drop")), texts(options.get("keep"))
    kept = [name for name in (*features, *added) if name not in dropped]
    inherited = outcome.as_options() | origin.reading.updated(options).as_options()
    declined = [name for name in outcome.declined if name not in kept]
    design = prepare(source, inherited | {"keep": kept, "drop": (*dropped, *declined)})
    wanted = {find_column(design.cohort.frame, name, SettingError) for name in kept}
    new = [name for name in design.selection.features if name not in wanted]
    return _without(design, new, "Not a feature of the model that is updated.")


def train(
    design: Design, training: Training, progress: ProgressCallback | None = None
) -> tuple[Fit, Groups]:
    split = training.split
    if split:
        name, _, value = split.rpartition("=")
        column = find_column(design.cohort.frame, name, SettingError)
        design, split = _without(design, [column], "Marks the held-out rows."), f"{column}={value}"
    design = replace(design, seed=training.seed, hold_out=training.hold_out, split_column=split)
    fit = Fit.train(design, training.estimator(), progress)
    return fit, training.grouped(fit, design)


def _features_of(model: "SurvivalKernet") -> list[str]:
    return [name for name in model.encoding_.columns if name != CLOCK]


def _without(design: Design, columns: list[str], reason: str) -> Design:
    features = [name for name in design.selection.features if name not in columns]
    excluded = design.selection.excluded | dict.fromkeys(columns, reason)
    return replace(design, selection=Selection(features, excluded))


def _settings(given: Any) -> dict[str, Any]:
    """From a dict, or from NAME=VALUE texts whose values are JSON or else plain words."""
    if isinstance(given, Mapping):
        return dict(given)
    settings = {}
    for name, _, text in (entry.partition("=") for entry in texts(given)):
        try:
            settings[name] = json.loads(text)
        except json.JSONDecodeError:
            settings[name] = text
    return settings
