"""Results as .npz files, with an array for each field. docs/watching-and-saving.md gives the format."""

import copy
import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType
from typing import Any, BinaryIO, get_args

import numpy as np

from finitesum import _checks, _migrations, solvers
from finitesum._arrays import Array
from finitesum._core import MT19937
from finitesum.history import History
from finitesum.result import _ENDINGS, Result

_VERSION = 2
_VERSION_NAME = "finitesum_format"
_DTYPE_KINDS: dict[object, str] = {bool: "b", int: "iu", float: "f", str: "U"}
_STATES = {name: getattr(solvers, name).State for name in solvers.__all__ if name != "Solver"}


def save(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a result to exactly this path. If that fails, a file that was there stays whole."""
    if type(result.state) not in _STATES.values():
        raise TypeError(f"result.state must be the State of a solver, not {result.state!r:.80}")
    members = {_VERSION_NAME: _VERSION, "solver": result.solver_name, **dict(_flatten(copy.copy(result)))}
    # A zip file has no checksum of its directory, so a lost member would otherwise pass for None.
    members["contents"] = list(members)
    arrays: dict[str, Any] = {name: np.asarray(value) for name, value in members.items()}
    _to_result(dict(arrays))  # never replace a good file by one that cannot be loaded
    with _replacing(path) as file:
        np.savez(file, **arrays)


def load(path: str | os.PathLike[str]) -> Result:
    """Read what `Result.save` wrote. Nothing is unpickled. Any other file raises ValueError."""
    with open(os.fspath(path), "rb") as file:
        try:
            return _to_result(_read_arrays(file))
        except ValueError as error:
            raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from error


def _flatten(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for member in fields(record):
        name, value = prefix + member.name, getattr(record, member.name)
        if is_dataclass(value):
            yield from _flatten(value, name + ".")
        elif value is not None:
            yield name, value.__getstate__() if isinstance(value, MT19937) else value


@contextmanager
def _replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` once it is wholly on disk."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise ValueError(f"path must name a regular file, but {os.fspath(path)!r} is not one")
    draft = os.path.join(os.path.dirname(target), f".finitesum-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(target).st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            os.remove(draft)
        if isinstance(error, OSError) and error.filename == draft:
            error.filename = os.fspath(path)
        raise


def _read_arrays(file: BinaryIO) -> dict[str, Array]:
    """Unlike np.load, this allocates by the bytes that the file has, not by the sizes that it declares."""
    import zipfile

    with _blaming("it is truncated, or not an .npz file"):
        archive = zipfile.ZipFile(file)
    entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
    if _VERSION_NAME not in entries:
        raise ValueError(f"it is not a finitesum result, or is damaged: it has no {_VERSION_NAME}")
    if sum(entry.compress_size for entry in entries.values()) > os.fstat(file.fileno()).st_size:
        raise ValueError("it is damaged: it declares more bytes than it has")

    def read(name: str) -> Array:
        with _blaming(f"its member {name!r:.80} is damaged"):
            if entries[name].compress_type != zipfile.ZIP_STORED:
                raise ValueError("it is compressed, which save never does")
            return _parse_array(archive.read(entries[name]))

    version = _convert(_VERSION_NAME, read(_VERSION_NAME), int)
    if not 1 <= version <= _VERSION:
        advice = "; upgrade finitesum" if version > _VERSION else ""
        raise ValueError(f"it has format version {version}, but only 1 to {_VERSION} are known{advice}")
    return {name: read(name) for name in entries}


@contextmanager
def _blaming(cause: str) -> Iterator[None]:
    """On bad bytes, zipfile and NumPy's header parser raise errors of a dozen unrelated types."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{cause} ({str(error) or type(error).__name__:.200})") from error


def _parse_array(data: bytes) -> Array:
    stream = io.BytesIO(data)
    if np.lib.format.read_magic(stream) != (1, 0):
        raise ValueError("it is not in version 1.0 of the .npy format")
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biufU" or dtype.itemsize == 0:
        raise ValueError(f"it has dtype {dtype}")
    if math.prod(shape) * dtype.itemsize != (size := len(data) - stream.tell()):
        raise ValueError(f"it declares shape {shape} of {dtype}, but has {size} bytes")
    stream.seek(0)
    array: Array = np.lib.format.read_array(stream, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)


def _to_result(arrays: dict[str, Array]) -> Result:
    """Build a result, taking every member out of `arrays`."""
    contents = _take(arrays, "contents")
    if contents.dtype.kind != "U" or contents.ndim != 1:
        raise ValueError("contents is not a list of names")
    if strays := set(contents.tolist()) ^ set(arrays):
        raise ValueError(f"it is damaged: its members and its contents differ in {sorted(strays)!r:.200}")
    version = arrays.pop(_VERSION_NAME)
    solver = _checks.choice("solver", _convert("solver", _take(arrays, "solver"), str), _STATES)
    if version == 1 and solver == "AdaGrad":
        members = {name[6:]: arrays.pop(name) for name in list(arrays) if name.startswith("state.")}
        with _blaming("its state is damaged"):
            arrays |= {f"state.{name}": array for name, array in _migrations.adagrad_state(members).items()}
    has_history = any(name.startswith("history.") for name in arrays)
    result: Result = _build(
        Result,
        arrays,
        state=_build(_STATES[solver], arrays, "state."),
        history=_build(History, arrays, "history.") if has_history else None,
    )
    if arrays:
        raise ValueError(f"it has the unknown members {sorted(arrays)!r:.200}; a newer finitesum may read it")
    _checks.choice("status", result.status, _ENDINGS)
    if result.minimum.ndim != 1 or result.minimum.dtype.kind != "f":
        raise ValueError("minimum is not a flat array of floats")
    if result.history is not None:
        columns = vars(result.history).values()
        if any(column is not None and column.shape != (result.history.iteration.size,) for column in columns):
            raise ValueError("the arrays of history are not flat and of one length")
    return result


def _take(arrays: dict[str, Array], name: str) -> Array:
    if name not in arrays:
        raise ValueError(f"{name} is missing")
    return arrays.pop(name)


def _build(record_type: Any, arrays: dict[str, Array], prefix: str = "", **values: Any) -> Any:
    """Fill the other fields of a dataclass. An absent one gets its default, so older files still load."""
    for member in fields(record_type):
        name, types = prefix + member.name, get_args(member.type)
        if member.name in values:
            continue
        if name in arrays or (member.default is MISSING and NoneType not in types):
            kind = types[0] if types[1:] == (NoneType,) else member.type
            values[member.name] = _convert(name, _take(arrays, name), kind)
        elif member.default is MISSING:
            values[member.name] = None
    return record_type(**values)


def _convert(name: str, array: Array, kind: object) -> Any:
    """Give an array the type that its field declares."""
    if kind is MT19937:
        if array.dtype == np.uint32 and array.ndim == 1:
            engine: Any = MT19937.__new__(MT19937)
            engine.__setstate__(array)
            return engine
    elif kind in _DTYPE_KINDS:
        if array.dtype.kind in _DTYPE_KINDS[kind] and array.ndim == 0:
            return _checks.count(name, array.item()) if kind is int else array.item()
    elif array.dtype.kind in "biuf":
        return array
    raise ValueError(f"{name} cannot have dtype {array.dtype} and shape {array.shape}")
