"""The gate that validates `SurvivalKernet`'s parameters, and the published method's defaults."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from torch import nn

from kernet_core.errors import SettingError
from kernet_core.models.kernet.grid import TimeSteps

Widths: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class PublishedSettings:
    """What the published method runs with. A tuple holds the candidates of a search."""

    method: str = "tuna"
    sample_split: bool = False
    fine_tune: bool = False
    encoder: nn.Module | None = None
    time_steps: TimeSteps = 64
    max_neighbours: int = 128
    tau: float = math.sqrt(2 * math.log(10))
    beta: tuple[float, ...] = (0.25,)
    eta: tuple[float, ...] = (0.1,)
    sigma_rank: tuple[float, ...] = (0.3,)
    hidden_layers: tuple[Widths, ...] = ((64, 64),)
    learning_rate: float = 0.003
    max_epochs: int = 100
    batch_size: int = 512


def read_settings(parameters: Mapping[str, Any]) -> PublishedSettings | None:
    """Validate the estimator's parameters. None stands for the default recipe."""
    given = {
        name: _read(name, value)
        for name, value in parameters.items()
        if value is not None or name in _NEVER_NONE
    }
    _refuse_unused(given)
    if given["method"] == "auto" and "encoder" not in given:
        return None
    known = {field.name for field in fields(PublishedSettings)}
    # PublishedSettings has its own default for whatever was left to choose.
    chosen = {name: value for name, value in given.items() if name in known and value != "auto"}
    return PublishedSettings(**chosen)


def _refuse_unused(given: Mapping[str, Any]) -> None:
    def refuse(names: Iterable[str], reason: str) -> None:
        for name in names:
            if given.get(name, False) is not False:
                raise SettingError(f"{name} has no effect with {reason}, or leave {name} out.")

    method, encoder = given["method"], given.get("encoder")
    if encoder is not None:
        refuse(["hidden_layers"], "your own encoder. Drop the encoder")
        if not any(weights.requires_grad for weights in encoder.parameters()):
            idle = ["learning_rate", "max_epochs", "batch_size"]
            idle += [] if given["fine_tune"] else ["eta", "sigma_rank"]
            refuse(idle, "an encoder that has no weights to train. Pass one that has")
    elif method == "auto":
        published = [name for name in given if name not in _SHARED]
        refuse(published, 'the default method. Set method="tuna" or method="cold"')
    if given.get("eta") == (1,):
        refuse(["sigma_rank"], "eta=1, which turns the ranking loss off. Lower eta")
    if method == "cold" and len(given.get("hidden_layers", ())) > 1:
        raise SettingError(
            "Only TUNA chooses among several hidden_layers. Give one list of widths, or set "
            'method="tuna".'
        )


def _read(name: str, value: Any) -> Any:
    accepts, wanted = _RULES[name]
    searchable = name in _SEARCHABLE
    plain = _plain(value)
    several = searchable and isinstance(plain, tuple) and bool(plain) and not accepts(plain)
    candidates = plain if several else (plain,)
    if not all(map(accepts, candidates)):
        choice = ", or a list of them to choose from" * searchable
        raise SettingError(f"{name} must be {wanted}{choice}, but is {value!r}.")
    return tuple(dict.fromkeys(candidates)) if searchable else plain


def _plain(value: Any) -> Any:
    """Python numbers and tuples in place of NumPy's numbers, arrays and lists."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _whole(value: Any, least: int = 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


_Rule: TypeAlias = tuple[Callable[[Any], bool], str]
_FLAG: _Rule = (lambda v: isinstance(v, bool), "True or False")
_COUNT: _Rule = (_whole, "a whole number from 1")
_POSITIVE: _Rule = (lambda v: _number(v) and v > 0, "a number above 0")
_SHARE: _Rule = (lambda v: _number(v) and 0 <= v <= 1, "a number from 0 to 1")
_RULES: dict[str, _Rule] = {
    "method": (lambda v: v in ("auto", "tuna", "cold"), '"auto", "tuna" or "cold"'),
    "sample_split": _FLAG,
    "fine_tune": _FLAG,
    "encoder": (lambda v: isinstance(v, nn.Module), "a torch.nn.Module"),
    "time_steps": (lambda v: v in ("auto", "all") or _whole(v), '"auto", "all" or a number from 1'),
    "max_neighbours": _COUNT,
    "tau": _POSITIVE,
    "beta": _SHARE,
    "eta": _SHARE,
    # Below this, the ranking loss's gradient, near exp(1 / sigma_rank), can overflow when squared.
    "sigma_rank": (lambda v: _number(v) and v >= 0.05, "a number from 0.05"),
    "hidden_layers": (
        lambda v: isinstance(v, tuple) and all(map(_whole, v)),
        "a list of layer widths such as [64, 64]",
    ),
    "learning_rate": _POSITIVE,
    "max_epochs": _COUNT,
    "batch_size": (lambda v: _whole(v, 4), "a whole number from 4"),
    "random_state": (lambda v: _whole(v, 0), "None or a whole number from 0"),
}
_SEARCHABLE = {"beta", "eta", "sigma_rank", "hidden_layers"}
_SHARED = {"method", "time_steps", "max_neighbours", "random_state"}
_NEVER_NONE = {"method", "sample_split", "fine_tune", "time_steps", "max_neighbours"}
