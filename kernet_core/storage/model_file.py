"""One versioned zip of JSON and arrays per model. docs/model-file.md describes the format."""

import hashlib
import io
import json
import zipfile
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from pydantic import TypeAdapter

from kernet_core.data.features.encoding import Encoding
from kernet_core.errors import ModelFileError
from kernet_core.storage.atomic import atomic_write
from kernet_core.storage.context import Context, context_of, with_context
from kernet_core.storage.migrations import migrated
from kernet_core.version import VERSION

if TYPE_CHECKING:
    from kernet_core.models.base import SurvivalModel

FORMAT = "kernet-model"
FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 8 * 2**30

_HEADER = "model.json"
_CHECKSUM = "sha256"
_ARRAY = "$array"
_REFIT = ".kernet"
# A file names its kind of model from this list, and never a module to import.
_KINDS = {
    "SurvivalKernet": "kernet_core.models.kernet.estimator",
    "GaussianProcessSurvival": "kernet_core.models.gp.estimator",
}
_DAMAGED = (
    "This is not a Kernet model file, or it is damaged or cut short. "
    "Choose a .kernet file, or save the model again."
)


def save(model: "SurvivalModel", path: str | PathLike[str]) -> None:
    """Write a fitted model. An earlier file at `path` stays whole if this is interrupted."""
    content = to_bytes(model)
    with atomic_write(Path(path)) as file:
        file.write(content)


def load(source: str | PathLike[str] | BinaryIO, *, encoder: Any = None) -> Any:
    """Read a model. One that was fitted with the caller's own `encoder` needs it passed again."""
    if isinstance(source, str | PathLike):
        try:
            with Path(source).open("rb") as file:
                return load(file, encoder=encoder)
        except OSError as error:
            raise ModelFileError(f"Cannot open '{source}': {error.strerror}.") from None
    try:
        return _build_model(_unpack(source), encoder)
    except ModelFileError:
        raise
    except Exception as error:
        # Damage can surface anywhere: in zip, JSON, NumPy, validation or torch.
        raise ModelFileError(_DAMAGED) from error


def to_bytes(model: "SurvivalModel") -> bytes:
    kind = type(model).__name__
    if kind not in _KINDS:
        raise ModelFileError(f"Only a {' or '.join(_KINDS)} can be saved, and this is a {kind}.")
    if not hasattr(model, "encoding_"):
        raise ModelFileError("This model has learned nothing to save. Call fit first.")
    members: dict[str, bytes] = {}

    def set_aside(value: np.ndarray | np.generic | bytes) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, bytes):
            members[name := f"{len(members)}{_REFIT}"] = value
            return {_ARRAY: name}
        name, buffer = f"{len(members)}.npy", io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        members[name] = buffer.getvalue()
        return {_ARRAY: name}

    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "kind": kind,
        "parameters": {k: v for k, v in model.get_params(deep=False).items() if k != "encoder"},
        "encoding": TypeAdapter(Encoding).dump_python(model.encoding_),
        "context": TypeAdapter(Context).dump_python(context_of(model)),
        "causes": model.causes_,
        "horizon": model.horizon_,
        "state": model.get_state(),
    }
    text = json.dumps(header, default=set_aside).encode()
    return pack({_HEADER: text} | members)


def pack(members: dict[str, bytes]) -> bytes:
    """The zip of these members, with the checksum that ties them together."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (members | {_CHECKSUM: _checksum(members)}).items():
            # A bare ZipInfo has a fixed date, so one model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def _checksum(members: dict[str, bytes]) -> bytes:
    """As `sha256sum` prints it. The zip's own checksums would pass an edited or swapped member."""
    lines = (f"{hashlib.sha256(members[name]).hexdigest()}  {name}\n" for name in sorted(members))
    return "".join(lines).encode()


def _unpack(file: BinaryIO) -> dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ModelFileError(f"This model file unpacks to over {MAX_UNPACKED_BYTES >> 30} GB.")
        text = archive.read(_HEADER)
        header = json.loads(text)
        if header["format"] != FORMAT:
            raise ModelFileError(_DAMAGED)
        if header["format_version"] > FORMAT_VERSION:
            raise ModelFileError(
                f"This model file is from a newer Kernet (format {header['format_version']}; this "
                f"release reads up to {FORMAT_VERSION}). Upgrade Kernet to open it."
            )
        # A member that the header never names is refused unread, however much it would unpack to.
        names = archive.namelist()
        if any(f'"{name}"'.encode() not in text for name in {*names} - {_HEADER, _CHECKSUM}):
            raise ModelFileError(_DAMAGED)
        members = {name: archive.read(name) for name in names}
    if members.pop(_CHECKSUM) != _checksum(members):
        raise ModelFileError(
            "This model file is damaged, or was edited after it was saved. Save the model again."
        )
    return members


def _build_model(members: dict[str, bytes], encoder: Any) -> "SurvivalModel":
    def bring_back(entry: dict[str, Any]) -> Any:
        # A column may be called $array too, but its entry names no member.
        if set(entry) != {_ARRAY} or entry[_ARRAY] not in members:
            return entry
        if entry[_ARRAY].endswith(_REFIT):
            return members[entry[_ARRAY]]
        array = np.load(io.BytesIO(members[entry[_ARRAY]]), allow_pickle=False)
        if np.isnan(array).any():
            raise ModelFileError(_DAMAGED)
        return array

    header = migrated(json.loads(members[_HEADER], object_hook=bring_back))
    kind = getattr(import_module(_KINDS[header["kind"]]), header["kind"])
    model = kind(**{name: _as_tuples(value) for name, value in header["parameters"].items()})
    if encoder is not None:
        if "encoder" not in model.get_params():
            raise ModelFileError(f"A {header['kind']} has no encoder. Load it without one.")
        model.set_params(encoder=encoder)
    model.encoding_ = TypeAdapter(Encoding).validate_python(header["encoding"])
    model.causes_ = tuple(map(str, header["causes"]))
    model.horizon_ = float(header["horizon"])
    model.set_state(header["state"])
    _try_out(model)
    context = TypeAdapter(Context).validate_python(header["context"])
    shape = model.clusters_.net.exemplars.shape if hasattr(model, "clusters_") else (0, 0)
    if not context.grouping.suits(*shape):
        raise ModelFileError(
            "This model file is damaged: its clusters and groups disagree. Save the model again."
        )
    return with_context(model, **vars(context))


def _try_out(model: "SurvivalModel") -> None:
    """Parts that do not fit together fail here, and not in the middle of someone's forecast."""
    curve = model.predict_survival(model.encoding_.typical_row())
    falls = (np.diff(np.r_[1, curve.survival[0], 0]) <= 1e-12).all()
    if not (falls and (np.diff(curve.times) > 0).all() and 0 < model.horizon_ <= curve.follow_up):
        raise ModelFileError(_DAMAGED)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
