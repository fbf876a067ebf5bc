"""The Gaussian process's mathematics, against integration, lifelines and brute force."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter, WeibullFitter
from scipy import integrate, stats

from benchmarks.gp import CROSSING
from kernet_core import Outcome
from kernet_core.models.gp import inference
from kernet_core.models.gp.inference import Posterior, Tangents, infer
from kernet_core.models.gp.likelihoods import LIKELIHOODS
from kernet_core.models.gp.links import LINKS, expected_log_square
from kernet_core.models.gp.priors import PseudoInputs, RandomFeatures
from kernet_core.models.gp.timeline import MAX_STEPS, Timeline
from kernet_core.progress import Tracker

X, Y = CROSSING.sample(200, np.random.default_rng(0))
DESIGN = np.c_[np.ones(len(X)), X - X.mean()]

each_likelihood = pytest.mark.parametrize("kind", LIKELIHOODS)
each_link = pytest.mark.parametrize("link", LINKS)
each_prior = pytest.mark.parametrize("approximation", [PseudoInputs, RandomFeatures])


def make_likelihood(kind="full", link="exponential", y=Y):
    return LIKELIHOODS[kind](DESIGN, y, Timeline.fit(y), LINKS[link])


def all_steps(likelihood):
    return torch.arange(len(likelihood.timeline))


def expected(likelihood, steps, mean, covariance):
    inputs = likelihood.inputs(steps, mean.detach())
    f = torch.einsum("sri,si->sr", inputs, mean)
    variance = torch.einsum("sri,sij,srj->sr", inputs, covariance, inputs)
    return likelihood.expected(steps, f, variance).sum()


def double(value):
    return torch.tensor(value, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize(
    ("mean", "exact"), [(0, -1.270363), (1, -0.416992), (3, 2.054833), (7.2, 3.928274)]
)
def test_expected_log_square_matches_adaptive_integration(mean, exact):
    integral, _ = integrate.quad(
        lambda g: np.log(g**2) * stats.norm.pdf(g, mean), -12, 20, points=[0], limit=200
    )
    assert integral == pytest.approx(exact, abs=1e-6)
    assert expected_log_square(double(mean), double(1)).item() == pytest.approx(integral, abs=1e-6)


@given(st.floats(1e-8, 1e4))
def test_expected_log_square_at_zero(variance):
    value = expected_log_square(double(0), double(variance)).item()
    assert value == pytest.approx(np.log(variance) - 1.270363, abs=1e-6)


@pytest.mark.parametrize("signal", [0, 0.5, 49.9, 50.1, 1e4])
def test_expected_log_square_has_true_gradients_on_both_branches(signal):
    assert torch.autograd.gradcheck(expected_log_square, (double(signal**0.5), double(1)))


@each_link
@each_prior
def test_without_the_process_the_bound_is_lifelines_weibull_likelihood(link, approximation):
    likelihood = make_likelihood("full", link)
    prior, tangents = approximation(likelihood, 20, np.random.default_rng(0)), Tangents(likelihood)
    prior.log_scales.data -= 20
    tangents.move(all_steps(likelihood), tangents.mean, tangents.covariance)
    weibull = WeibullFitter().fit(Y.time, Y.event).log_likelihood_
    assert Posterior.solve(prior, tangents).bound.item() == pytest.approx(weibull, abs=1e-3)


def test_partial_likelihood_with_ties_matches_lifelines():
    y = Outcome(np.ceil(Y.time * 5), Y.event)
    cox = CoxPHFitter().fit(X.assign(time=y.time, event=y.event), "time", "event")
    likelihood = make_likelihood("partial", y=y)
    steps = all_steps(likelihood)
    mean = torch.from_numpy(np.r_[0, cox.params_]).expand(len(steps), -1)
    value = expected(likelihood, steps, mean, mean.new_zeros(len(steps), 5, 5))
    assert value.item() == pytest.approx(cox.log_likelihood_)


@torch.no_grad()
def test_random_features_approach_the_kernel():
    errors = []
    for count in (10, 300, 10_000):
        prior = RandomFeatures(make_likelihood(), count, np.random.default_rng(0))
        loadings = prior.loadings()
        rebuilt = torch.einsum("sjw,tjw->jst", loadings, loadings)
        errors.append((rebuilt - prior.kernel()).abs().max().item())
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.02


@torch.no_grad()
def test_the_residual_vanishes_at_the_pseudo_inputs_only():
    prior = PseudoInputs(make_likelihood(), 8, np.random.default_rng(0))

    def residual(steps):
        features = torch.einsum("mj,mjw->mw", prior.points, prior.loadings()[steps])
        return prior.points**2 @ prior.scales**2 - features.square().sum(1)

    assert residual(prior.steps).abs().max() < 1e-5
    assert residual((prior.steps + 10) % len(prior.clock)).min() > 1e-3


@each_link
@each_likelihood
def test_minibatches_average_to_the_full_objective(kind, link):
    likelihood, rng = make_likelihood(kind, link), np.random.default_rng(0)
    steps = all_steps(likelihood)
    mean = torch.from_numpy(rng.normal(0, 0.3, (len(steps), 5)))
    covariance = torch.diag_embed(mean**2)
    batches = torch.from_numpy(rng.permutation(len(steps))).tensor_split(4)
    scaled = [4 * expected(likelihood, b, mean[b], covariance[b]).item() for b in batches]
    assert np.mean(scaled) == pytest.approx(expected(likelihood, steps, mean, covariance).item())


@each_prior
@each_likelihood
@pytest.mark.parametrize("batched", [False, True])
def test_no_other_gaussian_has_a_higher_bound(kind, approximation, batched, monkeypatch):
    if batched:
        monkeypatch.setattr(inference, "MAX_UNBATCHED_ROWS", 0)
        monkeypatch.setattr(inference, "CHUNK_VALUES", 3 * DESIGN.size)
    likelihood, rng = make_likelihood(kind), np.random.default_rng(0)
    prior = approximation(likelihood, 12, rng)
    posterior = infer(prior, likelihood, rng, Tracker())
    loadings, variances = posterior.loadings, prior.scales.detach() ** 2
    weights = posterior.weights.clone().requires_grad_()
    factor = torch.linalg.cholesky(torch.cholesky_inverse(posterior.root)).contiguous()
    factor.requires_grad_()

    def loss():
        weights.grad = factor.grad = None
        learned = loadings @ factor.tril()
        covariance = learned @ learned.mT + variances.diag() - loadings @ loadings.mT
        divergence = (factor.tril().square().sum() + weights.square().sum() - len(weights)) / 2
        divergence = divergence - factor.diagonal().abs().log().sum()
        fit = expected(likelihood, all_steps(likelihood), loadings @ weights, covariance)
        (divergence - fit).backward()
        return (divergence - fit).item()

    start = loss()
    assert -start == pytest.approx(posterior.bound.item(), abs=0.01)
    torch.optim.LBFGS([weights, factor], line_search_fn="strong_wolfe").step(loss)
    assert start - loss() < 0.01


@each_prior
def test_draws_have_the_posterior_moments_and_smooth_paths(approximation):
    likelihood, rng = make_likelihood(), np.random.default_rng(0)
    # So few pseudo-inputs that much of the variance is residual.
    posterior = infer(approximation(likelihood, 4, rng), likelihood, rng, Tracker())
    draws = posterior.draw(10_000, rng)
    mean, covariance = (m.detach().numpy() for m in posterior.moments(all_steps(likelihood)))
    np.testing.assert_allclose(draws.mean(axis=2), mean, atol=1e-10)
    for step in (0, 15, -1):
        scale = np.sqrt(np.outer(*[covariance[step].diagonal()] * 2))
        np.testing.assert_allclose(np.cov(draws[step]) / scale, covariance[step] / scale, atol=0.06)
    assert np.corrcoef(draws[15, 1], draws[16, 1])[0, 1] > 0.9


@given(st.lists(st.tuples(st.integers(0, 300), st.booleans()), max_size=200))
def test_the_timeline_covers_follow_up_in_few_steps(rows):
    y = Outcome(*zip((7, True), *rows, strict=True))
    timeline = Timeline.fit(y)
    assert 1 <= timeline.n_supported <= len(timeline) <= MAX_STEPS + 2
    assert timeline.ends[-1] == y.time.max()
    assert np.isin(timeline.ends, y.time).all()
    assert (np.diff(timeline.clock) > 0).all()
