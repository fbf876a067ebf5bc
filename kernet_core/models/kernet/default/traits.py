"""What sets records apart: their chances of each event, and the flags behind those chances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from kernet_core.arrays import Floats
from kernet_core.models.kernet.default.blend import Blend
from kernet_core.models.kernet.default.encoder import root_chances
from kernet_core.models.kernet.default.layout import Layout
from kernet_core.models.kernet.default.ramps import Kind, Ramps

_REASON_WEIGHT = 0.5
_OTHER_CAUSES = 0.8
_RARITY_POWER = 0.25
_NEAR_FUTURE = 3.0


@dataclass(frozen=True, eq=False)
class Traits:
    """The rows' `terms`, and each cause's model of them."""

    blends: list[Blend]
    terms: Floats
    ramps: Ramps
    is_history: bool

    @property
    def values(self) -> Floats:
        """Shaped (rows, traits): the root chances, then the terms that have any emphasis."""
        log_ratios = np.stack([blend.log_ratios for blend in self.blends], axis=1)
        roots = root_chances(torch.from_numpy(log_ratios), torch.from_numpy(self._hazard)).numpy()
        switches = np.flatnonzero(self._emphasis)
        return np.hstack([roots * self._stress, self.terms[:, switches] * self._emphasis[switches]])

    @property
    def n_main(self) -> int:
        """The axes that matter in full: one for each cause, and more where spikes lie ahead."""
        n_causes, n_phases = self._hazard.shape
        return n_causes + (0 if self.blends[0].phases.spikes is None else n_phases // 2)

    def arrays(self, layout: Layout) -> dict[str, Floats]:
        """The encoder's arrays for a layout of `values`."""
        axes, switch_axes = np.split(layout.axes, [len(self._stress)])
        switches = np.flatnonzero(self._emphasis)
        reasons = np.zeros((len(self._emphasis), axes.shape[1]))
        reasons[switches] = self._emphasis[switches, None] * switch_axes
        axes = axes * self._stress[:, None]
        return vars(layout) | {"hazard": self._hazard, "axes": axes, "reasons": reasons}

    @cached_property
    def _hazard(self) -> Floats:
        return np.stack([blend.phases.hazard for blend in self.blends])

    @cached_property
    def _stress(self) -> Floats:
        """How much each root chance counts: most for the named event and a history's near future.

        A rare cause's chances are small, so they are magnified.
        """
        events = np.array([max(blend.phases.n_events, 1) for blend in self.blends])
        by_cause = (events.max() / events) ** _RARITY_POWER
        by_cause[1:] *= _OTHER_CAUSES
        by_phase = np.ones(self._hazard.shape[1])
        if self.is_history:
            by_phase = _NEAR_FUTURE / (1 + np.arange(len(by_phase)) / 2)
        return np.r_[np.outer(by_cause, by_phase).ravel(), by_phase[-1]]

    @cached_property
    def _emphasis(self) -> Floats:
        """How far each threshold, flag or level sets records apart beyond its effect on forecasts.

        This keeps apart people who reach the same outlook for different reasons.
        """
        squares = np.zeros(self.terms.shape[1])
        for blend in self.blends:
            chances = blend.phases.events.mean(axis=0)
            # To first order, the squared distance between root chances for a unit of the term.
            squares += np.square(blend.reasons[:, : len(chances)]) @ chances / 4
        switches = np.isin(self.ramps.kind, (Kind.STEP, Kind.FLAG))
        return _REASON_WEIGHT * np.sqrt(squares) * switches
