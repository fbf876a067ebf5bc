"""The Cox baseline's hazard ratios, in the columns' own units."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.peers import baseline_sample
from kernet_core.analysis.accuracy.review import tested_part
from kernet_core.analysis.training import Fit
from kernet_core.arrays import Floats
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import BLANK, Feature, NumberFeature, number_label
from kernet_core.errors import NotComputable
from kernet_core.models.baselines.cox import Additive, Cox
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.causes import cause_position
from kernet_core.survival.kaplan_meier import Z_95
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_with_events

_TESTED_ROWS, _TESTED_FEATURES = 3000, 40


def hazard_ratios(
    fit: Fit, cause: object = None, progress: ProgressCallback | None = None
) -> pd.DataFrame:
    """feature, value, against, hazard_ratio, lower, upper and proportional_p, for one cause.

    A measurement's quartiles are set against its median, and other values against the lowest or
    commonest. A small proportional_p says that a feature's effect changes over time. The elastic
    net of a wide table lists only the features that it kept, without intervals.
    """
    (design, _), encoding = tested_part(fit), fit.model.encoding_
    rows = design.rows[baseline_sample(design.rows, design.split[0], design.seed)]
    y, inputs = (
        rows.y.of_cause(cause_position(rows.y.causes, cause)),
        encoding.transform(rows.frame),
    )
    if not y.n_events:
        raise NotComputable("The training rows have no events of this cause.")
    rng, tracker = np.random.default_rng(design.seed), Tracker(progress, "Fitting Cox's model")
    effect, found = Cox().learn(inputs, y, rng, tracker.part(0, 0.5)).effect, []
    for feature, where in zip(encoding.features, encoding.input_slices, strict=True):
        if not effect.coefficients[where].any():
            continue
        for value, against, pair in _contrasts(feature, feature.read(rows.frame[feature.name])):
            both = np.zeros((2, inputs.shape[1]))
            both[:, where] = feature.encode(pair)
            gap = np.subtract(*effect.terms(both))
            error = np.nan if effect.covariance is None else np.sqrt(gap @ effect.covariance @ gap)
            logs = gap @ effect.coefficients + np.array([0, -Z_95 * error, Z_95 * error])
            found.append((feature.name, value, against, *np.exp(logs)))
    tracker.report(0.6)
    columns = ["feature", "value", "against", "hazard_ratio", "lower", "upper"]
    table = pd.DataFrame(found, columns=columns)
    sample = sample_with_events(y, _TESTED_ROWS, rng)
    tests = _proportional_p(_contributions(effect, encoding, inputs[sample]), y[sample])
    return table.assign(proportional_p=table["feature"].map(tests).astype(float))


def _contrasts(feature: Feature, values: Floats) -> Iterator[tuple[str, str, Floats]]:
    """Each value and its reference in words, then as the feature reads them."""
    if not isinstance(feature, NumberFeature):
        first, *codes = np.unique(values)
        labels = feature.bin_labels
        yield from ((labels[code], labels[first], np.array([code, first])) for code in codes)
        return
    known = values[~np.isnan(values)]
    base, chosen = known.min(), list(np.unique(known))
    if not feature.listed:
        base, *chosen = np.quantile(known, [0.5, 0.25, 0.75], method="lower")
        # Where most values are one, as with many zeros, the quartiles are that value too.
        if np.ptp(chosen) == 0:
            chosen = [np.quantile(known[known != base], 0.5, method="lower")]
    for value in (*chosen, *[np.nan] * feature.has_blanks):
        if value != base:
            label = BLANK if np.isnan(value) else number_label(value)
            yield label, number_label(base), np.array([value, base])


def _contributions(effect: Additive, encoding: Encoding, inputs: Floats) -> pd.DataFrame:
    """The strongest features' parts in each row's log hazard ratio."""
    widths = [where.stop - where.start for where in encoding.input_slices]
    owners = np.repeat(encoding.columns, widths)
    bent = [owners[spline.column] for spline in effect.splines for _ in spline.mix.T]
    used = effect.coefficients != 0
    terms = effect.terms(inputs)[:, used] * effect.coefficients[used]
    parts = pd.DataFrame(terms.T).groupby(np.r_[owners, bent][used]).sum().T
    spread = parts.std()
    return parts[spread[spread > 1e-9].nlargest(_TESTED_FEATURES).index]


def _proportional_p(parts: pd.DataFrame, y: Outcome) -> dict[str, float]:
    """Grambsch and Therneau's test. It needs independent rows, followed from time zero."""
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError, ConvergenceWarning
    from lifelines.statistics import proportional_hazard_test

    if y.entry is not None or y.has_repeats or parts.empty:
        return {}
    names = {f"term{number}": name for number, name in enumerate(parts.columns)}
    table = (parts / parts.std()).set_axis(list(names), axis=1).assign(time=y.time, event=y.event)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        try:
            fitter = CoxPHFitter(penalizer=1 / len(y)).fit(table, "time", "event")
        except ConvergenceError:
            return {}
    tests = proportional_hazard_test(fitter, table, time_transform="km").summary["p"]
    return {names[term]: p for term, p in tests.items()}
