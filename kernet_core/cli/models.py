"""Opening the model that a command names."""

from pathlib import Path
from typing import TYPE_CHECKING

from kernet_core.cli import runtime
from kernet_core.errors import ModelFileError

if TYPE_CHECKING:
    from kernet_core.analysis.groups.grouping import Groups


def open_model(path: Path) -> "Groups":
    from kernet_core.analysis.groups.grouping import superclusters
    from kernet_core.storage.model_file import load

    if path.is_file():
        runtime.import_models()
    if not hasattr(model := load(path), "clusters_"):
        raise ModelFileError(
            f"'{path}' holds a {type(model).__name__}, and this command needs a kernet's "
            "clusters. Open it in Python with kernet_core.load, or make a model with kernet fit."
        )
    return superclusters(model)
