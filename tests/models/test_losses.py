import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import kernet_core as kc
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.models.kernet.published.encoder import RADIUS
from kernet_core.models.kernet.published.losses import (
    SurvivalLoss,
    Targets,
    gaussian_kernel,
    kernel_match_loss,
    leave_one_out_hazard,
    likelihood_loss,
    ranking_loss,
)

seeds = st.integers(0, 10_000)


def batch(seed):
    """Few distinct times, so that there are ties, zeros and censorings before the first event."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 16))
    y = kc.Outcome(rng.integers(0, 6, n), np.r_[True, rng.random(n - 1) < 0.6])
    grid = TimeGrid.fit(y, "all")
    return torch.from_numpy(rng.normal(size=(n, 3)) / 2), y, grid.ends, Targets.on(grid, y)


def similarity(a, b):
    return math.exp(-(math.dist(a, b) ** 2))


@given(seeds)
def test_leave_one_out_hazard_equals_brute_force(seed):
    points, y, times, targets = batch(seed)
    expected = np.zeros((len(y), len(times)))
    for i, step in np.ndindex(expected.shape):
        others = [(j, similarity(points[i], points[j])) for j in range(len(y)) if j != i]
        events = sum(k for j, k in others if y.event[j] and y.time[j] == times[step])
        at_risk = sum(k for j, k in others if y.time[j] >= times[step])
        expected[i, step] = events / at_risk if at_risk else 0
    np.testing.assert_allclose(leave_one_out_hazard(points, targets), expected, atol=1e-9)


@given(seeds, st.floats(0, 1), st.floats(0.05, 2))
def test_losses_equal_brute_force(seed, eta, sigma):
    _, y, times, targets = batch(seed)
    n = len(y)
    hazard = np.random.default_rng(seed).uniform(0.01, 0.9, (n, len(times)))

    def survival(row, time):
        return np.prod(1 - hazard[row, times <= time])

    likelihood = ranking = 0
    for i in range(n):
        for step in np.flatnonzero(times <= y.time[i]):
            died = y.event[i] and times[step] == y.time[i]
            likelihood -= math.log(hazard[i, step] if died else 1 - hazard[i, step]) / n
        for j in range(n):
            later = y.time[j] > y.time[i] or (y.time[j] == y.time[i] and not y.event[j])
            if y.event[i] and later:
                gap = survival(i, y.time[i]) - survival(j, y.time[i])
                ranking += math.exp(gap / sigma) / n**2
    forecast = torch.from_numpy(hazard)
    assert likelihood_loss(forecast, targets).item() == pytest.approx(likelihood)
    assert ranking_loss(forecast, targets, sigma).item() == pytest.approx(ranking)
    both = SurvivalLoss(eta, sigma)(forecast, targets).item()
    assert both == pytest.approx(eta * likelihood + (1 - eta) * ranking)


@given(seeds)
def test_kernel_match_loss_equals_brute_force(seed):
    points, y, _, _ = batch(seed)
    wanted = gaussian_kernel(points[:, :1], points[:, :1])
    pairs = [(i, j) for i in range(len(y)) for j in range(i)]
    errors = [(similarity(points[i], points[j]) - wanted[i, j].item()) ** 2 for i, j in pairs]
    assert kernel_match_loss(points, wanted).item() == pytest.approx(np.mean(errors))


def test_gradient_equals_finite_differences():
    points, _, _, targets = batch(3)
    loss = SurvivalLoss(0.3, 0.5)
    assert torch.autograd.gradcheck(
        lambda at: loss(leave_one_out_hazard(at, targets), targets), points.requires_grad_()
    )


@pytest.mark.parametrize("layout", ["one point", "far apart"])
@pytest.mark.parametrize("events", [True, False])
def test_gradient_is_finite_in_float32_at_the_extremes(layout, events):
    corners = torch.cat([torch.eye(3), -torch.eye(3)])
    points = RADIUS * (corners if layout == "far apart" else corners[[0] * 6])
    points.requires_grad_()
    targets = Targets(torch.tensor([0, 0, 1, 2, 2, 3]), torch.full((6,), events), 4)
    SurvivalLoss(0.1, 0.05)(leave_one_out_hazard(points, targets), targets).backward()
    assert points.grad.square().isfinite().all()
