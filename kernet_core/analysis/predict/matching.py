"""Reading another file as the training file was read."""

from dataclasses import replace

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.data.features.kinds import NumberFeature
from kernet_core.data.read.options import ColumnType, EarlierFile, ReadOptions
from kernet_core.storage.context import context_of


def reading_like_training(groups: Groups, id_column: str | None = None) -> ReadOptions:
    """The training file's blank markers and column kinds, for reading another file."""
    origin = context_of(groups.model).origin
    types: dict[str, ColumnType] = {
        feature.name: "number" if isinstance(feature, NumberFeature) else "category"
        for feature in groups.model.encoding_.features
    }
    types |= dict.fromkeys(groups.model.encoding_.date_columns, "date")
    # An ID is copied as it is written, unless the model needs its value.
    if id_column := id_column or origin.outcome.id:
        types.setdefault(id_column, "category")
    earlier_file = origin.reading.earlier_file or EarlierFile()
    return replace(
        origin.reading, types=types | origin.reading.types, sheet=None, earlier_file=earlier_file
    )
