"""One versioned zip of JSON and arrays per model. docs/model-file.md describes the format."""

import io
import json
import zipfile
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from pydantic import TypeAdapter

from kernet_core.data.encoding import Encoding
from kernet_core.errors import KernetError, ModelFileError
from kernet_core.storage.atomic import atomic_write
from kernet_core.version import VERSION

if TYPE_CHECKING:
    from kernet_core.models.base import SurvivalModel

FORMAT = "kernet-model"
FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 8 * 2**30

_HEADER = "model.json"
_ARRAY = "$array"
# A file names its kind of model from this list, and never a module to import.
_KINDS = {
    "SurvivalKernet": "kernet_core.models.kernet.estimator",
    "GaussianProcessSurvival": "kernet_core.models.gp.estimator",
}


def save(model: "SurvivalModel", path: str | PathLike[str]) -> None:
    """Write a fitted model. An earlier file at `path` stays whole if this is interrupted."""
    content = to_bytes(model)
    with atomic_write(Path(path)) as file:
        file.write(content)


def load(source: str | PathLike[str] | BinaryIO, *, encoder: Any = None) -> Any:
    """Read a model. One that was fitted with the caller's own `encoder` needs it passed again."""
    try:
        with zipfile.ZipFile(source) as archive:
            return _read_model(archive, _read_header(archive), encoder)
    except KernetError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ModelFileError(f"Cannot open '{error.filename}': {error.strerror}.") from None
    except Exception as error:
        # Damage can surface anywhere: in zip, JSON, NumPy, validation or torch.
        raise ModelFileError(
            "This is not a Kernet model file, or it is damaged or cut short. "
            "Choose a .kernet file, or save the model again."
        ) from error


def to_bytes(model: "SurvivalModel") -> bytes:
    kind = type(model).__name__
    if kind not in _KINDS or not hasattr(model, "encoding_"):
        raise ModelFileError(f"Only a fitted {' or '.join(_KINDS)} can be saved. Call fit first.")
    arrays: list[np.ndarray] = []

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value)
        return {_ARRAY: f"{len(arrays) - 1}.npy"}

    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "kind": kind,
        "parameters": {k: v for k, v in model.get_params(deep=False).items() if k != "encoder"},
        "encoding": TypeAdapter(Encoding).dump_python(model.encoding_),
        "card": TypeAdapter(type(model.card_)).dump_python(model.card_),
        "horizon": model.horizon_,
        "state": model.get_state(),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(_HEADER, "w") as member:
            member.write(json.dumps(header, default=set_aside).encode())
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def _read_header(archive: zipfile.ZipFile) -> bytes:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ModelFileError(f"This model file unpacks to over {MAX_UNPACKED_BYTES >> 30} GB.")
    text = archive.read(_HEADER)
    header = json.loads(text)
    if header["format"] != FORMAT:
        raise ModelFileError("This is not a Kernet model file. Choose a .kernet file.")
    if header["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"This model file is from a newer Kernet (format {header['format_version']}; this "
            f"release reads up to {FORMAT_VERSION}). Upgrade Kernet to open it."
        )
    return text


def _read_model(archive: zipfile.ZipFile, text: bytes, encoder: Any) -> "SurvivalModel":
    from kernet_core.models.base import ModelCard

    def bring_back(entry: dict[str, Any]) -> Any:
        if set(entry) != {_ARRAY}:
            return entry
        # Reading the whole member makes zipfile verify its checksum.
        return np.load(io.BytesIO(archive.read(entry[_ARRAY])), allow_pickle=False)

    header = json.loads(text, object_hook=bring_back)
    kind = getattr(import_module(_KINDS[header["kind"]]), header["kind"])
    own_encoder = {} if encoder is None else {"encoder": encoder}
    parameters = {name: _as_tuples(value) for name, value in header["parameters"].items()}
    model = kind(**parameters, **own_encoder)
    model.encoding_ = TypeAdapter(Encoding).validate_python(header["encoding"])
    model.card_ = TypeAdapter(ModelCard).validate_python(header["card"])
    model.horizon_ = float(header["horizon"])
    model.set_state(header["state"])
    # Parts that do not fit together fail here, and not in the middle of someone's forecast.
    model.predict_survival(model.encoding_.typical_row())
    return model


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
