"""`GaussianProcessSurvival`: effects that change smoothly over time, with credible bands."""

from dataclasses import asdict
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from kernet_core.arrays import Floats
from kernet_core.data.rows import Rows
from kernet_core.errors import FeatureError, SettingError
from kernet_core.models.base import State, SurvivalModel, refuse_shapes
from kernet_core.models.gp.effects import effect_table
from kernet_core.models.gp.forecast import CredibleBand, Draws
from kernet_core.models.gp.inference import infer
from kernet_core.models.gp.likelihoods import LIKELIHOODS
from kernet_core.models.gp.links import LINKS
from kernet_core.models.gp.priors import PseudoInputs, RandomFeatures
from kernet_core.models.gp.timeline import Timeline
from kernet_core.phrases import quoted_list
from kernet_core.progress import Tracker
from kernet_core.survival.curves import SurvivalCurves

MAX_INPUTS = 200
MAX_SIZE = 1000
N_DRAWS = 500


class GaussianProcessSurvival(SurvivalModel):
    """A variational Gaussian-process hazard model, after Kim and Pavlovic (UAI 2018).

    The hazard is a baseline times link(x · β(t)), with a Gaussian process for each coefficient.

    Parameters
    ----------
    approximation : "pseudo_inputs" (at k-means centres) or "random_features" (random waves).
    likelihood : "partial" (Cox's, with a free baseline) or "full" (around a Weibull baseline).
    link : "exponential", or "square", under which the very safest records can look risky.
    n_pseudo_inputs : M. None chooses it from the number of inputs.
    n_random_features : m, the frequencies per input.
    random_state : the same seed gives the same model.

    Attributes
    ----------
    draws_ : posterior draws of the coefficients and the baseline.
    centre_ : the mean of each encoded input.
    effect_times_ : the middle of each time step that has enough data to report effects for.
    """

    draws_: Draws
    centre_: Floats
    effect_times_: Floats

    def __init__(
        self,
        *,
        approximation: Literal["pseudo_inputs", "random_features"] = "pseudo_inputs",
        likelihood: Literal["full", "partial"] = "partial",
        link: Literal["exponential", "square"] = "exponential",
        n_pseudo_inputs: int | None = None,
        n_random_features: int = 50,
        random_state: int | None = None,
    ) -> None:
        self.approximation = approximation
        self.likelihood = likelihood
        self.link = link
        self.n_pseudo_inputs = n_pseudo_inputs
        self.n_random_features = n_random_features
        self.random_state = random_state

    def predict_band(self, X: Any, elapsed: float | None = None) -> CredibleBand:
        """Each row's curve with its approximate 95% credible band.

        With `elapsed`, the curves are those of rows that have survived so long, and their time
        counts from then.
        """
        if elapsed is not None and not (isinstance(elapsed, Real) and float(elapsed) >= 0):
            raise SettingError(
                f"The time already survived must be one number, 0 or more, not {elapsed!r}."
            )
        design = self._design(self._features(X))
        return self.draws_.band(design, LINKS[self.link], elapsed)

    def effects(self) -> pd.DataFrame:
        """Log hazard ratios over time: feature, input, time, effect, lower, upper (95%).

        `input` names the contrast: a standard deviation more, or a level against the commonest.
        """
        check_is_fitted(self)
        times = self.effect_times_
        coefficients = self.draws_.coefficients[: len(times)]
        return effect_table(self.encoding_, self.centre_, times, coefficients, LINKS[self.link])

    def get_state(self) -> State:
        return {
            "draws": asdict(self.draws_),
            "centre": self.centre_,
            "effect_times": self.effect_times_,
        }

    def set_state(self, state: State) -> None:
        self._check_parameters()
        self.draws_ = Draws(**state["draws"])
        self.centre_, self.effect_times_ = state["centre"], state["effect_times"]

    def _fit(self, rows: Rows, rng: np.random.Generator, tracker: Tracker) -> None:
        self._check_parameters()
        self._check_width()
        refuse_shapes(rows.y, "The Gaussian process", instead="the default kernet")
        self.centre_ = self.encoding_.transform(rows.frame).mean(axis=0, dtype=float)
        timeline = Timeline.fit(rows.y)
        likelihood = LIKELIHOODS[self.likelihood](
            self._design(rows.frame), rows.y, timeline, LINKS[self.link]
        )
        prior = (
            PseudoInputs(likelihood, self.n_pseudo_inputs, rng)
            if self.approximation == "pseudo_inputs"
            else RandomFeatures(likelihood, self.n_random_features, rng)
        )
        posterior = infer(prior, likelihood, rng, tracker.part(0, 0.85))
        paths = posterior.draw(N_DRAWS, rng)
        baselines = likelihood.baselines(paths, rng, tracker.part(0.85, 1, "Drawing the bands"))
        self.draws_ = Draws(timeline.ends, paths, baselines)
        self.effect_times_ = timeline.middles[: timeline.n_supported]

    def _predict_survival(self, frame: pd.DataFrame) -> SurvivalCurves:
        return self.draws_.curves(self._design(frame), LINKS[self.link])

    def _design(self, frame: pd.DataFrame) -> Floats:
        """The intercept, then the centred inputs. An intercept that would cancel is left at 0."""
        cancels = self.likelihood == "partial" and LINKS[self.link].shift_cancels
        inputs = self.encoding_.transform(frame) - self.centre_
        return np.column_stack([np.full(len(frame), float(not cancels)), inputs])

    def _check_parameters(self) -> None:
        choices = {
            "approximation": ["pseudo_inputs", "random_features"],
            "likelihood": list(LIKELIHOODS),
            "link": list(LINKS),
        }
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in allowed:
                raise SettingError(f"{name} must be one of {quoted_list(allowed)}, not {value!r}.")
        sizes = {"n_random_features": self.n_random_features}
        if self.n_pseudo_inputs is not None:
            sizes["n_pseudo_inputs"] = self.n_pseudo_inputs
        for name, size in sizes.items():
            if isinstance(size, bool) or not isinstance(size, Integral) or not 0 < size <= MAX_SIZE:
                raise SettingError(
                    f"{name} must be a whole number from 1 to {MAX_SIZE:,}, not {size!r}."
                )

    def _check_width(self) -> None:
        if (width := len(self.encoding_.input_names)) > MAX_INPUTS:
            widest = max(self.encoding_.features, key=lambda feature: len(feature.input_names))
            levels = len(widest.input_names)
            hint = f" ('{widest.name}' alone makes {levels})" if levels > 2 else ""
            raise FeatureError(
                f"The Gaussian process takes at most {MAX_INPUTS} inputs, one per number or "
                f"level, and these features make {width:,}{hint}. Leave some features out."
            )
