"""The cache of compiled loops never gives a wrong or broken one, and the vectors can be checked."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from robust_svm_cli import jit
from robust_svm_cli.errors import InputError


def doubled(value):
    return 2 * value


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A warm cache with two signatures; calling it starts afresh, and counts what had to be compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def compilations():
        loop = jit.jit(doubled)
        assert (loop(2), loop(0.25)) == (4, 0.5)
        return sum(loop.stats.cache_misses.values())

    assert (compilations(), compilations()) == (2, 0)
    return compilations


DAMAGE = {
    "emptied": lambda first, second: (b"", second),
    "cut short": lambda first, second: (first[:-100], second),
    "one bit changed": lambda first, second: (first[:900] + bytes([first[900] ^ 1]) + first[901:], second),
    "swapped": lambda first, second: (second, first),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_mended(cache, tmp_path, damage):
    files = sorted(tmp_path.rglob("*.nbc"))
    for file, content in zip(files, DAMAGE[damage](*(file.read_bytes() for file in files)), strict=True):
        file.write_bytes(content)
    assert (cache(), cache()) == (2 if damage == "swapped" else 1, 0)


def test_a_change_to_the_vectors_makes_the_cache_stale(cache, tmp_path, monkeypatch):
    (tmp_path / "jit.py").write_text("LANES = 8")
    monkeypatch.setattr(jit, "__file__", str(tmp_path / "jit.py"))
    assert (cache(), cache()) == (2, 0)


def test_loops_run_where_their_files_cannot_be_written(cache, tmp_path):
    for file in list(tmp_path.rglob("*.nbc")):
        file.unlink()
        file.mkdir()
    assert (cache(), cache()) == (2, 2)


def test_a_disabled_compiler_is_named(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(InputError, match="NUMBA_DISABLE_JIT"):
        jit.jit(doubled)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_does_not_stop_a_first_call(tmp_path):
    (tmp_path / "first.py").write_text(
        "import resource\n"
        "from robust_svm_cli.jit import jit\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "@jit\n"
        "def doubled(value): return 2 * value\n"
        "print(doubled(21))\n"
    )
    for _ in range(2):
        assert subprocess.check_output([sys.executable, tmp_path / "first.py"], text=True) == "42\n"


def test_bounds_checks_cover_the_vectors(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    copy = numba.njit(lambda values, source, target: jit.store(values, target, jit.load(values, source)))
    copy(values := np.arange(32.0), 0, 16)
    assert values.tolist() == 2 * list(range(16))
    for source, target in [(-1, 0), (32, 0), (0, 17), (0, -1)]:
        with pytest.raises(IndexError):
            copy(values, source, target)
