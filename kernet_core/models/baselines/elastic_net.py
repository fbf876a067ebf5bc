"""Cox's model with an elastic net, whose penalty is chosen by cross-validation."""

import numpy as np
from sklearn.linear_model import enet_path

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import TrainingError
from kernet_core.models.baselines.base import most_related
from kernet_core.progress import Tracker
from kernet_core.survival.cox import PartialLikelihood
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import assign_folds

N_FOLDS = 5
L1_SHARE = 0.5
MAX_CANDIDATES = 400
_SHRINK = 0.85
_MAX_PENALTIES = 35
_PATIENCE = 2


def elastic_net(inputs: Floats, y: Outcome, rng: np.random.Generator, tracker: Tracker) -> Floats:
    """A coefficient per standardised input, most of them 0."""
    if len(np.unique(y.people[y.event])) < N_FOLDS:
        raise TrainingError(f"An elastic net needs events in at least {N_FOLDS} people.")
    folds = assign_folds(y, N_FOLDS, rng)
    whole = _Path(inputs, y, np.arange(len(y)))
    parts = [_Path(inputs, y, np.flatnonzero(folds != fold)) for fold in range(N_FOLDS)]
    penalties = whole.first_penalty() * _SHRINK ** np.arange(1, _MAX_PENALTIES + 1)

    def merit() -> float:
        """What each fold adds to the likelihood of the rest (Verweij and van Houwelingen 1993)."""
        pairs = ((part, part.scores()) for part in parts)
        return sum(
            whole.likelihood.value(scores) - part.likelihood.value(scores[part.rows])
            for part, scores in pairs
        )

    merits = [merit()]
    for done, penalty in enumerate(penalties):
        tracker.report(done / len(penalties))
        for part in parts:
            part.step(penalty)
        merits.append(merit())
        # Near the start, where little is in the model, the merit wavers.
        if done > _PATIENCE and np.argmax(merits) < len(merits) - _PATIENCE:
            break
    chosen = penalties[: np.argmax(merits)]
    for penalty in (*chosen, *chosen[-1:]):
        whole.step(penalty)
    coefficients = np.zeros(inputs.shape[1])
    coefficients[whole.columns] = whole.coefficients
    return coefficients


class _Path:
    """The fit to some rows, as the penalty falls. Each step is one weighted least-squares fit."""

    def __init__(self, inputs: Floats, y: Outcome, rows: Ints) -> None:
        self.rows, self.likelihood = rows, PartialLikelihood(y[rows])
        self._residuals = np.zeros(len(y))
        self._residuals[rows] = y.event[rows] - self.likelihood.expected(np.zeros(len(rows)))
        # Chosen on these rows alone, or the folds would reward the luck of the choice.
        self.columns = most_related(inputs, self._residuals, MAX_CANDIDATES)
        self._inputs = np.ascontiguousarray(inputs[:, self.columns])
        self.coefficients = np.zeros(len(self.columns), dtype=inputs.dtype)

    def first_penalty(self) -> float:
        """The least that keeps every coefficient at 0."""
        return float(np.abs(self._residuals @ self._inputs).max() / len(self.rows) / L1_SHARE)

    def scores(self) -> Floats:
        return (self._inputs @ self.coefficients).astype(float)

    def step(self, penalty: float) -> None:
        inputs, scores = self._inputs[self.rows], self.scores()[self.rows]
        expected = self.likelihood.expected(scores)
        weights = expected.clip(1e-3).astype(inputs.dtype)
        working = scores + (self.likelihood.event - expected) / weights
        shares, roots = weights / weights.sum(), np.sqrt(weights)
        _, path, _ = enet_path(
            np.asfortranarray((inputs - shares @ inputs) * roots[:, None]),
            ((working - shares @ working) * roots).astype(inputs.dtype),
            l1_ratio=L1_SHARE,
            alphas=[penalty],
            coef_init=self.coefficients,
            precompute=False,
            check_input=False,
            tol=1e-3,
        )
        self.coefficients = path[:, 0]
