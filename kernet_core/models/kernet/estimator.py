"""`SurvivalKernet`: forecasts that are the kernel-weighted counts of clusters of real records."""

import copy
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import torch
from torch import nn

from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.sketch import Sketch
from kernet_core.data.rows import Rows
from kernet_core.errors import ModelFileError, OutcomeError
from kernet_core.models.base import State, SurvivalModel
from kernet_core.models.kernet.clusters import Clusters
from kernet_core.models.kernet.counts import Counts, count_people
from kernet_core.models.kernet.default.encoder import DefaultEncoder
from kernet_core.models.kernet.default.recipe import learn_geometry
from kernet_core.models.kernet.geometry import embed, embed_inputs
from kernet_core.models.kernet.grid import TimeGrid, TimeSteps
from kernet_core.models.kernet.net import Net
from kernet_core.models.kernet.published.encoder import SphereEncoder
from kernet_core.models.kernet.published.fine_tuning import Embedded
from kernet_core.models.kernet.published.losses import Targets
from kernet_core.models.kernet.published.recipe import Plan, learn_plan
from kernet_core.models.kernet.settings import read_settings
from kernet_core.progress import Tracker
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.risk_table import RiskTable


class SurvivalKernet(SurvivalModel):
    """A survival kernet (Chen, JMLR 2024).

    Parameters
    ----------
    method : "auto" needs no settings. "tuna" and "cold" are the paper's method, with and without
        its warm start from boosted trees.
    time_steps : a number of quantiles of the event times, "all" for each of them, or "auto".
    max_neighbours : the most clusters that one forecast draws on.

    The rest belong to the paper's method, and None takes the value in `PublishedSettings`. Give
    `beta`, `eta`, `sigma_rank` or `hidden_layers` a list of candidates to search among them.

    sample_split : learn the embedding and count the clusters on different rows.
    fine_tune : forecast from trained summaries instead of the real counts.
    encoder : your own torch module, from encoded features to vectors. A copy of it is trained,
        with TUNA unless `method` is "cold".
    tau : the distance beyond which a cluster has no weight.
    beta : the clusters' radius ε as a share of `tau`. With 0, each record is a cluster.
    eta : the likelihood's share of the loss; the ranking loss has the rest.
    sigma_rank : the ranking loss's scale.
    hidden_layers : the widths of the built-in encoder's layers.
    learning_rate, max_epochs, batch_size : for training the encoder on the survival loss.

    Attributes
    ----------
    encoder_ : the network that embeds encoded features, in float64.
    clusters_ : the exemplars, the time steps and the counts, from which every forecast is made.
    sketch_ : tells when other rows repeat the training rows.
    """

    encoder_: nn.Module
    clusters_: Clusters
    sketch_: Sketch

    def __init__(
        self,
        *,
        method: Literal["auto", "tuna", "cold"] = "auto",
        sample_split: bool = False,
        fine_tune: bool = False,
        encoder: nn.Module | None = None,
        time_steps: TimeSteps = "auto",
        max_neighbours: int = 128,
        tau: float | None = None,
        beta: float | Sequence[float] | None = None,
        eta: float | Sequence[float] | None = None,
        sigma_rank: float | Sequence[float] | None = None,
        hidden_layers: Sequence[int] | Sequence[Sequence[int]] | None = None,
        learning_rate: float | None = None,
        max_epochs: int | None = None,
        batch_size: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.method = method
        self.sample_split = sample_split
        self.fine_tune = fine_tune
        self.encoder = encoder
        self.time_steps = time_steps
        self.max_neighbours = max_neighbours
        self.tau = tau
        self.beta = beta
        self.eta = eta
        self.sigma_rank = sigma_rank
        self.hidden_layers = hidden_layers
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.random_state = random_state

    @classmethod
    def as_published(cls, random_state: int | None = None) -> Self:
        """The paper's best variant (TUNA, no split, fine-tuned), with a small search."""
        return cls(
            method="tuna",
            fine_tune=True,
            eta=0.4,
            sigma_rank=(0.15, 0.2),
            beta=(0.25, 0.35, 0.5),
            hidden_layers=((64, 64), (128, 128)),
            random_state=random_state,
        )

    @property
    def n_clusters_(self) -> int:
        return len(self.clusters_)

    @property
    def net_(self) -> Net:
        """The exemplars, one per cluster."""
        return self.clusters_.net

    @property
    def grid_(self) -> TimeGrid:
        return self.clusters_.grid

    @property
    def counts_(self) -> Counts:
        """Each cluster's real members."""
        return self.clusters_.counts

    @property
    def tuned_(self) -> RiskTable | None:
        """The fine-tuned summaries, or None when forecasts use the real counts."""
        return self.clusters_.tuned

    def embed(self, X: Any) -> Floats:
        """Each row's position in the learned space, shaped (rows, dimensions)."""
        frame = self._features(X)
        return embed(self.encoder_, self.encoding_, frame, Tracker())

    def embed_inputs(self, inputs: Floats) -> Floats:
        """`embed` for rows that `encoding_.transform` has already encoded."""
        return embed_inputs(self.encoder_, torch.from_numpy(inputs))

    def predict_cluster(self, X: Any) -> Ints:
        """Each row's nearest exemplar."""
        points = self.embed(X)
        return self.net_.nearest(points)

    def count(self, X: Any, y: Any) -> Counts:
        """The counts that these rows would add to the model's clusters."""
        rows = Rows.of(self._features(X), y)
        if rows.y.causes[1:] != self.causes_[1:]:
            raise OutcomeError("These rows and the model differ in their competing events.")
        return self._count(rows, self.predict_cluster(rows.frame), self.net_, self.grid_)

    def get_state(self) -> State:
        weights = {name: value.numpy() for name, value in self.encoder_.state_dict().items()}
        kind = "sphere" if isinstance(self.encoder_, SphereEncoder) else "default"
        return {
            "encoder": {"kind": kind, "config": self.encoder_.config, "weights": weights},
            "net": asdict(self.net_),
            "grid": asdict(self.grid_),
            "counts": vars(self.counts_) | {"outcomes": _table_state(self.counts_.outcomes)},
            "tuned": self.tuned_ and _table_state(self.tuned_),
            "balanced": self.clusters_.balanced,
            "sketch": asdict(self.sketch_),
        }

    def set_state(self, state: State) -> None:
        grid, counts, sketch = TimeGrid(**state["grid"]), state["counts"], state["sketch"]
        self.encoder_ = self._restore_encoder(state["encoder"])
        self.sketch_ = Sketch(tuple(sketch["buckets"]), sketch["coincidence"])
        # Format 1 knew no repeats of a person.
        counts = {"people": counts["sizes"]} | counts
        self.clusters_ = Clusters(
            Net(**state["net"]),
            grid,
            Counts(**counts | {"outcomes": RiskTable(grid, **counts["outcomes"])}),
            self.causes_,
            state["tuned"] and RiskTable(grid, **state["tuned"]),
            state.get("balanced", False),
        )
        if not self.clusters_.is_valid(self.encoding_.bin_slices):
            raise ModelFileError(
                "This model file is damaged: its clusters and counts disagree. "
                "Save the model again."
            )

    def _fit(self, rows: Rows, rng: np.random.Generator, tracker: Tracker) -> None:
        settings = read_settings(self.get_params(deep=False))
        learning = tracker.part(0, 0.8)
        if settings is None:
            plan = Plan(learn_geometry(rows, self.encoding_, rng, learning), rows)
        else:
            plan = learn_plan(rows, self.encoding_, settings, rng, learning)
        counted = plan.counted
        self.encoder_ = plan.geometry.encoder.double().eval()
        grid = TimeGrid.fit(counted.y, (settings or self).time_steps, plan.geometry.first_ends)
        # With a sample split, the counted rows may end before the others do.
        self.horizon_ = min(self.horizon_, grid.follow_up)
        counting = tracker.part(0.8, 0.9 if plan.tuning else 1, "Counting each cluster's records")
        points = embed(self.encoder_, self.encoding_, counted.frame, counting.part(0, 0.5))
        net, labels = plan.geometry.cluster(
            points, counted.y.people, int(self.max_neighbours), rng, counting.part(0.5, 1)
        )
        counts, tuned = self._count(counted, labels, net, grid), None
        if plan.tuning:
            embedded = Embedded(points, Targets.on(grid, counted.y))
            tuning = tracker.part(0.9, 1, "Fine-tuning the summaries")
            tuned = plan.tuning.run(net, counts.outcomes, embedded, rng, tuning)
        self.clusters_ = Clusters(net, grid, counts, self.causes_, tuned, balanced=settings is None)
        self.sketch_ = Sketch.of(self.encoding_, rows.frame, rows.y)

    def _restore_encoder(self, saved: State) -> nn.Module:
        encoder: nn.Module
        if saved["config"] is not None and self.encoder is not None:
            raise ModelFileError("This model's encoder is in the file. Load it without one.")
        if saved["kind"] == "default":
            encoder = DefaultEncoder(**saved["config"])
        elif saved["config"] is not None:
            encoder = SphereEncoder.perceptron(**saved["config"], generator=torch.Generator())
        elif self.encoder is not None:
            encoder = SphereEncoder(copy.deepcopy(self.encoder), None)
        else:
            raise ModelFileError(
                "This model has its own encoder, and the file holds only the weights. To load "
                "it, pass the module: kc.load(path, encoder=module)."
            )
        try:
            weights = {name: torch.tensor(value) for name, value in saved["weights"].items()}
            encoder.double().load_state_dict(weights)
        except RuntimeError as error:
            if self.encoder is None:
                raise
            raise ModelFileError(
                "The saved weights do not fit the encoder. Pass a module with the layers that the "
                f"model was fitted with, or fit it again. {error}"
            ) from error
        return encoder.eval()

    def _count(self, rows: Rows, labels: Ints, net: Net, grid: TimeGrid) -> Counts:
        return Counts(
            sizes=np.bincount(labels, minlength=len(net)),
            people=count_people(labels, rows.y.person, len(net)),
            outcomes=grid.tally(rows.y, labels, len(net)),
            profiles=self.encoding_.tally_bins(self.encoding_.bins(rows.frame), labels, len(net)),
        )

    def _predict_survival(self, frame: pd.DataFrame) -> SurvivalCurves:
        return self.clusters_.forecast(self.embed(frame))


def _table_state(table: RiskTable) -> State:
    return {"by_cause": table.by_cause, "at_risk": table.at_risk, "entered": table.entered}
