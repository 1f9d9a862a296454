"""Compiled loops on disk. Whatever is wrong with a file or its folder, the loop is compiled again.

Numba's own files have no checksum, do not depend on `jit.py`, and share an index that nothing locks.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class CheckedCache(FunctionCache):
    """A file for each signature: a checksum over the code and all that it was made from, then the code."""

    def __init__(self, function: Callable[..., Any], sources: list[Path]) -> None:
        super().__init__(function)
        self._function = f"{function.__module__}.{function.__qualname__}"
        self._origin = b"".join([numba.__version__.encode(), *map(Path.read_bytes, sources)])

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path = self._path(signature, context.codegen())
        with suppress(OSError):
            checksum, _, code = path.read_bytes().partition(b"\n")
            if checksum == self._checksum(path, code):
                return self._impl.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        path, code = self._path(signature, result.codegen), dumps(self._impl.reduce(result))
        with suppress(OSError):  # half a file, or two processes' halves, fail the checksum
            path.write_bytes(self._checksum(path, code) + b"\n" + code)

    def _path(self, signature: Any, codegen: Any) -> Path:
        target = signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK, sys.version  # type: ignore[attr-defined]
        return Path(self.cache_path, f"{self._function}.{sha256(repr(target).encode()).hexdigest()[:16]}.nbc")

    def _checksum(self, path: Path, code: bytes) -> bytes:
        return sha256(self._origin + path.name.encode() + code).hexdigest().encode()
