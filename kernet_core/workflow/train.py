"""From a cohort and its features to a kernet and its named groups."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from kernet_core.analysis.groups.grouping import Groups, superclusters
from kernet_core.analysis.horizons import parse_horizons, usual_horizons
from kernet_core.analysis.training import Design, Fit
from kernet_core.errors import SettingError
from kernet_core.phrases import texts
from kernet_core.progress import ProgressCallback
from kernet_core.workflow.prepare import Options

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet


@dataclass(frozen=True)
class Training:
    """The choices of a fit, under the names of `kernet fit`'s options."""

    seed: int = 0
    published: bool = False
    set: dict[str, Any] = field(default_factory=dict)
    groups: int | None = None
    linkage: str | None = None
    name: tuple[str, ...] = ()
    at: tuple[float, ...] = ()

    @classmethod
    def of(cls, options: Options) -> "Training":
        """Checked before any slow work begins."""
        given = {name: options[name] for name in TRAIN_OPTIONS if options.get(name) is not None}
        at = ",".join(texts(given.get("at")))
        given |= {"at": tuple(parse_horizons(at)) if at else (), "name": texts(given.get("name"))}
        given["set"] = _settings(given.get("set", {}))
        chosen = cls(**given)
        if chosen.name and chosen.groups not in (None, len(chosen.name)):
            raise SettingError(f"Give --name once for each of the {chosen.groups} groups.")
        return chosen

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

    def grouped(self, model: "SurvivalKernet") -> Groups:
        count = (len(self.name) or None) if self.groups is None else self.groups
        groups = superclusters(model, count, self.linkage)
        return groups.rename(self.name) if self.name else groups


TRAIN_OPTIONS = tuple(option.name for option in fields(Training))


def train(
    design: Design, training: Training, progress: ProgressCallback | None = None
) -> tuple[Fit, Groups]:
    design = replace(design, seed=training.seed)
    fit = Fit(design.fit(training.estimator(), progress), design)
    return fit, training.grouped(fit.model)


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
