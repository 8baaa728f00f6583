"""A tree of JSON and plain arrays, stored as a ZIP and checked before anything is built from it."""

import hashlib
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from duosynth.core.errors import ModelFileError

MAX_BYTES = 2**31
MAX_JSON_BYTES = 2**28
_INDEX, _DIGESTS = "model.json", "sha256.json"
_DTYPES = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"}


@dataclass(frozen=True)
class State:
    """One node of the tree. Names of arrays and parts are the code's own, never a user's."""

    data: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    parts: dict[str, "State"] = field(default_factory=dict)

    def array(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """The named array if it is finite, of this type and this shape (None: any length)."""
        found = self.arrays[name]
        sizes_fit = found.ndim == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(shape, found.shape, strict=True)
        )
        ensure(found.dtype == dtype and sizes_fit, f"array {name} has the wrong type or shape")
        ensure(np.isfinite(found).all(), f"array {name} is not finite")
        return found


def ensure(condition: object, problem: str) -> None:
    """For checks on stored state: whoever loads a file turns a ValueError into a refusal."""
    if not condition:
        raise ValueError(problem)


def write_archive(state: State, path: Path) -> None:
    members: dict[str, bytes] = {}
    members[_INDEX] = json.dumps(_describe(state, "", members), allow_nan=False).encode()
    digests = {name: hashlib.sha256(body).hexdigest() for name, body in members.items()}
    members[_DIGESTS] = json.dumps(digests, indent=1).encode()
    if sum(map(len, members.values())) > MAX_BYTES or len(members[_INDEX]) > MAX_JSON_BYTES:
        raise ModelFileError("The model is too large to be read back. Fit fewer columns.")
    with zipfile.ZipFile(path, "w") as archive:
        for name, body in sorted(members.items()):
            # A bare ZipInfo carries a fixed date, so that equal models give equal bytes.
            archive.writestr(zipfile.ZipInfo(name), body, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_archive(path: Path) -> State:
    """Raises ValueError, or a lookup or type error, for anything but an intact archive."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = dict(_bounded_members(archive))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError("it is cut short, or is not a model file") from error
    ensure({_INDEX, _DIGESTS} <= members.keys(), "it is not a model file")
    digests = json.loads(members.pop(_DIGESTS))
    found = {name: hashlib.sha256(body).hexdigest() for name, body in members.items()}
    ensure(found == digests, "its contents do not match their checksums")
    return _build(json.loads(members.pop(_INDEX)), "", members)


def _bounded_members(archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
    entries = archive.infolist()
    ensure(sum(entry.file_size for entry in entries) <= MAX_BYTES, "it unpacks to over 2 GiB")
    for entry in entries:
        ensure(entry.compress_type <= zipfile.ZIP_DEFLATED, "it uses an unknown compression")
        if entry.filename.endswith(".json"):
            ensure(entry.file_size <= MAX_JSON_BYTES, "its description is over 256 MiB")
        with archive.open(entry) as member:
            yield entry.filename, member.read(entry.file_size + 1)


def _describe(state: State, prefix: str, members: dict[str, bytes]) -> dict[str, Any]:
    arrays = {}
    for name, array in state.arrays.items():
        stored = array.astype(array.dtype.newbyteorder("<"), copy=False)
        ensure(stored.dtype.str in _DTYPES, f"array {name} is not plain numbers")
        members[f"{prefix}{name}.bin"] = stored.tobytes()
        arrays[name] = {"dtype": stored.dtype.str, "shape": stored.shape}
    parts = {name: _describe(p, f"{prefix}{name}/", members) for name, p in state.parts.items()}
    return {"data": state.data, "arrays": arrays, "parts": parts}


def _build(node: dict[str, Any], prefix: str, members: dict[str, bytes]) -> State:
    arrays = {}
    for name, form in node["arrays"].items():
        ensure(form["dtype"] in _DTYPES, f"array {name} is not plain numbers")
        flat = np.frombuffer(members.pop(f"{prefix}{name}.bin"), dtype=form["dtype"])
        ensure(flat.size == math.prod(form["shape"]), f"array {name} has the wrong size")
        arrays[name] = flat.reshape(form["shape"]).copy()
    parts = {name: _build(p, f"{prefix}{name}/", members) for name, p in node["parts"].items()}
    return State(dict(node["data"]), arrays, parts)
