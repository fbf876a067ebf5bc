"""The one training loop: minibatch AdamW, with optional early stopping and progress."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from kernet_core.arrays import Ints
from kernet_core.errors import TrainingError
from kernet_core.models.threads import one_torch_thread
from kernet_core.progress import Tracker

# With more weights than this, a step is long enough to gain from torch's threads.
_LARGE_MODULE = 10**6


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train.

    Every `check_every` steps the loop reports and validates; it stops after `patience` checks
    that gain less than `min_gain`. `anneal` lowers the rate to zero along a half cosine.
    """

    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    anneal: bool = False
    check_every: int = 10
    patience: int | None = None
    min_gain: float = 0.0


def minimise(
    module: nn.Module,
    batch_loss: Callable[[Tensor], Tensor],
    n_rows: int,
    schedule: Schedule,
    rng: np.random.Generator,
    tracker: Tracker,
    validation_loss: Callable[[], float] | None = None,
) -> float:
    """Train `module` in place on `batch_loss(row indices)`, and return the best loss seen.

    With `validation_loss`, the module ends in the state that scored best, which may be the one
    it started in. Without it, the mean training loss between checks decides when to stop.
    """
    large = sum(weights.numel() for weights in module.parameters()) > _LARGE_MODULE
    optimiser, batches = _AdamW(module), _batches(n_rows, schedule.batch_size, rng)
    best, best_state, stale = math.inf, None, 0
    with nullcontext() if large else one_torch_thread():
        if validation_loss is not None:
            best, best_state = _validate(module, validation_loss), _copy_state(module)
        for done in range(0, schedule.steps, schedule.check_every):
            steps = range(done, min(done + schedule.check_every, schedule.steps))
            module.train()
            total = 0.0
            for step in steps:
                loss = batch_loss(torch.from_numpy(next(batches)))
                total += _finite(loss.item(), tracker.stage)
                optimiser.step(loss, _rate(schedule, step), schedule.weight_decay)
            mean = total / len(steps)
            held_out = None if validation_loss is None else _validate(module, validation_loss)
            tracker.report(steps.stop / schedule.steps, mean, held_out)
            score = mean if held_out is None else held_out
            stale = 0 if score < best - schedule.min_gain else stale + 1
            if score < best:
                best, best_state = score, None if held_out is None else _copy_state(module)
            if schedule.patience is not None and stale >= schedule.patience:
                break
    if best_state is not None:
        module.load_state_dict(best_state)
    module.eval()
    return best


def torch_generator(rng: np.random.Generator) -> torch.Generator:
    """A private generator: torch's global one is shared by every browser session."""
    return torch.Generator().manual_seed(int(rng.integers(2**63)))


class _AdamW:
    """The state for torch's functional AdamW.

    `torch.optim.AdamW` takes the same steps, but first imports torch's compiler, which takes a
    second: longer than most fits.
    """

    def __init__(self, module: nn.Module) -> None:
        self.parameters = [p for p in module.parameters() if p.requires_grad]
        self.means = [torch.zeros_like(p) for p in self.parameters]
        self.squares = [torch.zeros_like(p) for p in self.parameters]
        self.counts = [torch.zeros(()) for _ in self.parameters]

    def step(self, loss: Tensor, rate: float, weight_decay: float) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            adamw(
                list(self.parameters),
                [gradient.contiguous() for gradient in gradients],
                self.means,
                self.squares,
                [],
                self.counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=weight_decay,
                eps=1e-8,
                maximize=False,
            )


def _batches(n_rows: int, batch_size: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Endless shuffled passes, in batches of nearly equal size so that none holds a lone row."""
    while True:
        yield from np.array_split(rng.permutation(n_rows), math.ceil(n_rows / batch_size))


def _rate(schedule: Schedule, step: int) -> float:
    cosine = (1 + math.cos(math.pi * step / schedule.steps)) / 2
    return schedule.learning_rate * (cosine if schedule.anneal else 1.0)


def _finite(loss: float, stage: str) -> float:
    if not math.isfinite(loss):
        raise TrainingError(
            f"The loss stopped being a finite number ({stage.lower()}). Lower the learning rate, "
            "or check the features for extreme values."
        )
    return loss


def _validate(module: nn.Module, validation_loss: Callable[[], float]) -> float:
    module.eval()
    with torch.no_grad():
        return validation_loss()


def _copy_state(module: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in module.state_dict().items()}
