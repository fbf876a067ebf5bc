from itertools import count

import numpy as np
import pytest
import torch
from torch import nn

from kernet_core.errors import Cancelled, TrainingError
from kernet_core.models.training import Schedule, minimise
from kernet_core.progress import Tracker


def weights():
    return nn.ParameterList([torch.tensor([3.0, -2.0])])


def descend(module, schedule, callback=None, validation_loss=None, loss=None, n_rows=10):
    loss = loss or (lambda rows: module[0].square().sum())
    rng = np.random.default_rng(0)
    return minimise(module, loss, n_rows, schedule, rng, Tracker(callback), validation_loss)


def test_steps_equal_torch_adamw():
    ours, theirs = weights(), weights()
    descend(ours, Schedule(25, 4, 0.05, weight_decay=0.1))
    optimiser = torch.optim.AdamW(theirs.parameters(), lr=0.05, weight_decay=0.1)
    for _ in range(25):
        optimiser.zero_grad()
        theirs[0].square().sum().backward()
        optimiser.step()
    torch.testing.assert_close(ours[0], theirs[0])


def test_early_stopping_ends_in_the_best_state():
    module, reports = weights(), []
    schedule = Schedule(1000, 4, 0.05, check_every=1, patience=3)
    best = descend(module, schedule, reports.append, lambda: abs(module[0][0].item() - 2))
    held_out = [report.validation_loss for report in reports]
    assert best == min(held_out) == abs(module[0][0].item() - 2) < 0.05
    assert len(held_out) == np.argmin(held_out) + 4
    assert not module.training


def test_the_start_is_kept_when_training_never_beats_it():
    module = weights()
    descend(module, Schedule(50, 4, 0.05), validation_loss=count().__next__)
    torch.testing.assert_close(module[0], weights()[0])


def test_each_pass_visits_every_row_once_and_no_batch_is_a_lone_row():
    module, batches = weights(), []

    def loss(rows):
        batches.append(rows.tolist())
        return module[0].sum()

    descend(module, Schedule(3, 4, 0.05), loss=loss, n_rows=9)
    assert sorted(row for rows in batches for row in rows) == list(range(9))
    assert min(map(len, batches)) > 1


def test_a_loss_that_is_not_finite_is_an_error():
    module = weights()
    with pytest.raises(TrainingError, match="learning rate"):
        descend(module, Schedule(5, 4, 0.05), loss=lambda rows: module[0].log().sum())


def test_the_callback_cancels():
    with pytest.raises(Cancelled):
        descend(weights(), Schedule(100, 4, 0.05), lambda progress: progress.fraction > 0.3)
