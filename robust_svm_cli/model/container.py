"""The model file: a joblib file of builtins only, checksummed, and read without running anything in it.

The file is the pickle of the tuple (MAGIC, version, checksum, payload). The checksum is the SHA-256 of
the whole file with the checksum's own bytes zeroed. In the payload, tuples stand for arrays.
"""

import hashlib
import io
import os
import pickle
import pickletools
from typing import Any, NoReturn

import numpy as np

from robust_svm_cli.errors import InputError
from robust_svm_cli.io.output import FilePath, atomic_output

FORMAT_VERSION = 3
MAGIC = "robust-svm model"
_BLANK_CHECKSUM = bytes(hashlib.sha256().digest_size)
# The magic, version and checksum all lie within this many leading bytes.
_HEAD_BYTES = 128
_DTYPES = frozenset(("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"))
# Enough for builtins at protocol 4. None of these names a global, calls anything or picks a memo slot.
_OPCODES = frozenset(
    {"PROTO", "FRAME", "STOP", "MARK", "MEMOIZE", "BINGET", "LONG_BINGET", "NONE", "NEWTRUE", "NEWFALSE"}
    | {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "SHORT_BINUNICODE", "BINUNICODE"}
    | {"SHORT_BINBYTES", "BINBYTES", "BINBYTES8", "EMPTY_LIST", "APPEND", "APPENDS"}
    | {"EMPTY_DICT", "SETITEM", "SETITEMS", "TUPLE", "TUPLE1", "TUPLE2", "TUPLE3"}
)


def write_payload(payload: dict[str, Any], path: FilePath, version: int = FORMAT_VERSION) -> None:
    """Save nested dicts, lists, scalars, ndarrays and CSR arrays. Tuples come back as lists."""
    import joblib

    buffer = io.BytesIO()
    joblib.dump((MAGIC, version, _BLANK_CHECKSUM, _encode(payload)), buffer, compress=0, protocol=4)
    content = buffer.getbuffer()
    start = bytes(content[:_HEAD_BYTES]).index(_BLANK_CHECKSUM)
    content[start : start + len(_BLANK_CHECKSUM)] = _checksum(content, start)
    with atomic_output(path) as file:
        file.write(content)


def read_payload(path: FilePath) -> tuple[int, dict[str, Any]]:
    """The format's version, and the payload."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            head = file.read(_HEAD_BYTES)
            if MAGIC.encode() not in head:
                raise InputError(f"{name} is not a robust-svm model; `robust-svm fit` makes one")
            content = head + file.read()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    try:
        version = _verified_version(content)
        if version <= FORMAT_VERSION:
            return version, _load(content)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError,
            EOFError, pickle.UnpicklingError) as error:  # fmt: skip
        raise InputError(f"{name} is damaged or was altered; restore it or fit the model again") from error
    raise InputError(
        f"{name} has model format {version}, and this version reads formats up to {FORMAT_VERSION}; "
        "upgrade robust-svm"
    )


def _checksum(content: bytes | memoryview, start: int) -> bytes:
    digest = hashlib.sha256(content[:start])
    digest.update(_BLANK_CHECKSUM)
    digest.update(memoryview(content)[start + len(_BLANK_CHECKSUM) :])
    return digest.digest()


def _verified_version(content: bytes) -> Any:
    """Check the checksum first, so that a flipped bit in the version is not taken for a newer format."""
    version = None
    for opcode, argument, position in pickletools.genops(content[:_HEAD_BYTES]):
        if opcode.name not in _OPCODES:
            break
        if opcode.name == "BININT1":
            version = argument
        # The checksum follows its opcode and a length byte.
        if (
            opcode.name == "SHORT_BINBYTES"
            and version
            and argument == _checksum(content, (position or 0) + 2)
        ):
            return version
    raise ValueError("wrong checksum")


class _BuiltinsUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError("the file names code")


def _load(content: bytes) -> dict[str, Any]:
    for opcode, argument, _ in pickletools.genops(content):
        if opcode.name not in _OPCODES or (opcode.name == "FRAME" and (argument or 0) > len(content)):
            raise ValueError(f"unexpected {opcode.name}")
    *_, encoded = _BuiltinsUnpickler(io.BytesIO(content)).load()
    if not isinstance(encoded, dict):
        raise TypeError("the payload is not a dict")
    return _decode(encoded, set())


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, str):
        return str.__str__(value)  # A StrEnum would be pickled by its class.
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {_encode(key): _encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    if isinstance(value, np.ndarray) and (dtype := value.dtype.newbyteorder("<")).str in _DTYPES:
        return "array", dtype.str, list(value.shape), value.astype(dtype, copy=False).tobytes()
    if getattr(value, "format", None) == "csr":
        return "csr", _encode(value.shape), _encode([value.data, value.indices, value.indptr])
    raise TypeError(f"a model file cannot hold {value!r:.60}")


def _decode(value: Any, seen: set[int]) -> Any:
    if not isinstance(value, dict | list | tuple):
        return value
    # We never write a container twice; shared ones could expand a tiny file without bound.
    if id(value) in seen:
        raise ValueError("a shared container")
    seen.add(id(value))
    match value:
        case dict():
            return {key: _decode(item, seen) for key, item in value.items()}
        case list():
            return [_decode(item, seen) for item in value]
        case ("array", str(dtype), list(shape), bytes(content)) if dtype in _DTYPES:
            return np.frombuffer(content, dtype).reshape(shape).copy()
        case ("csr", [int(rows), int(columns)], list(parts)):
            from scipy.sparse import csr_array

            data, indices, pointers = _decode(parts, seen)
            if indices.dtype.kind != "i" or pointers.dtype.kind != "i" or (np.diff(pointers) < 0).any():
                raise ValueError("bad sparse indices")
            matrix = csr_array((data, indices, pointers), shape=(rows, columns))
            matrix.check_format(full_check=True)
            return matrix
    raise ValueError("an unknown kind of array")
