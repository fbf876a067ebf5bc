"""From a raw table (numbers, text, blanks) to model inputs, fitted on training rows."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.kinds import Feature, NumberFeature, fit_feature, plain_numbers
from kernet_core.data.rows import BY_POSITION, as_frame
from kernet_core.errors import FeatureError
from kernet_core.phrases import quoted_list

_MANY_COLUMNS = 100


@dataclass(frozen=True)
class Encoding:
    """The features that a model uses. Columns are found by name, in any order.

    `seen` lists every column that was offered, usable or not, and `named` says whether they had
    names. `date_columns` are the features that were dates, as they must be in another file.
    """

    features: tuple[Feature, ...]
    seen: tuple[str, ...]
    named: bool = True
    date_columns: tuple[str, ...] = ()

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> "Encoding":
        numbers = _read_together(frame, frame.columns)
        fitted = [
            NumberFeature.fit(name, numbers[name])
            if name in numbers
            else fit_feature(name, frame[name])
            for name in frame.columns
        ]
        if not any(fitted):
            named = f" ({quoted_list(list(frame.columns))})" if len(frame.columns) else ""
            raise FeatureError(
                f"No feature is usable: every column{named} is empty, constant, or text that "
                "differs in almost every row. Include a column that varies between records."
            )
        features = tuple(feature for feature in fitted if feature)
        dates = tuple(
            f.name for f in features if f.name not in numbers and frame[f.name].dtype.kind == "M"
        )
        return cls(features, tuple(frame.columns), BY_POSITION not in frame.attrs, dates)

    @property
    def columns(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def input_names(self) -> list[str]:
        """A name for each column that `transform` gives."""
        return [name for feature in self.features for name in feature.input_names]

    @cached_property
    def input_slices(self) -> list[slice]:
        """Where each feature lies among the columns that `transform` gives."""
        return _slices([len(feature.input_names) for feature in self.features])

    @cached_property
    def bin_slices(self) -> list[slice]:
        """Where each feature lies in a row that lists every feature's bins."""
        return _slices([feature.n_bins for feature in self.features])

    def align(self, X: Any) -> pd.DataFrame:
        """X as a frame. Columns without names must be those of training, in that order."""
        frame = as_frame(X)
        if BY_POSITION not in frame.attrs or not self.seen:
            return frame
        if frame.shape[1] != len(self.seen):
            raise FeatureError(
                f"X has {frame.shape[1]} features, but the model is expecting {len(self.seen)} "
                "features as input. Without names, columns are matched by position."
            )
        if self.named:
            warnings.warn(
                "X does not have valid feature names, but the model was fitted with feature "
                "names. Its columns are taken in the order of feature_names_in_.",
                stacklevel=4,
            )
        frame.columns, frame.attrs = pd.Index(self.seen), {}
        return frame

    def typical_row(self) -> pd.DataFrame:
        """One made-up record with each feature's median or commonest level."""
        return pd.DataFrame({feature.name: [feature.typical] for feature in self.features})

    def read(self, frame: pd.DataFrame) -> list[np.ndarray]:
        """Each feature's values: numbers with NaN for blanks, or level codes."""
        if missing := [name for name in self.columns if name not in frame.columns]:
            raise FeatureError(
                f"The model needs the column{'s' * (len(missing) > 1)} {quoted_list(missing)}, "
                "which the data lacks. Columns are matched by name."
            )
        numbers = _read_together(frame, (f.name for f in self.features if f.kind == "number"))
        return [
            numbers[f.name] if f.name in numbers else f.read(frame[f.name]) for f in self.features
        ]

    def transform(self, frame: pd.DataFrame) -> Floats:
        """Model inputs, shaped (rows, inputs), in float32."""
        inputs = np.empty((len(frame), len(self.input_names)), dtype=np.float32, order="F")
        for feature, where, values in zip(
            self.features, self.input_slices, self.read(frame), strict=True
        ):
            inputs[:, where] = feature.encode(values)
        return inputs

    def bins(self, frame: pd.DataFrame) -> Ints:
        """Each row's bin in each feature, shaped (features, rows)."""
        pairs = zip(self.features, self.read(frame), strict=True)
        return np.stack([feature.bin(values) for feature, values in pairs])

    def tally_bins(self, bins: Ints, labels: Ints, n_labels: int) -> Ints:
        """Rows per label and bin, shaped (labels, all features' bins)."""
        widths = [where.stop - where.start for where in self.bin_slices]
        return np.hstack(
            [
                np.bincount(labels * width + codes, minlength=n_labels * width).reshape(-1, width)
                for codes, width in zip(bins, widths, strict=True)
            ]
        )


def _read_together(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, Floats]:
    """A wide table's plain numbers. A narrow one is read column by column, in less memory."""
    return plain_numbers(frame, names) if frame.shape[1] > _MANY_COLUMNS else {}


def _slices(widths: list[int]) -> list[slice]:
    ends = np.cumsum(widths).tolist()
    return [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]
