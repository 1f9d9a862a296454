import hashlib
import pickle

import joblib
import numpy as np
import pytest
from scipy.sparse import csr_array

from robust_svm_cli.errors import InputError
from robust_svm_cli.model import container
from robust_svm_cli.model.container import read_payload, write_payload


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.joblib.gz"


def seal(path, payload):
    """Write any payload with a valid checksum, as anyone can."""
    content = pickle.dumps((container.MAGIC, 1, bytes(32), payload), protocol=4)
    path.write_bytes(content.replace(bytes(32), hashlib.sha256(content).digest(), 1))


def test_a_payload_comes_back_equal(path):
    shared = [1, 2**70, -0.5, None, True, "é" * 300]
    arrays = [
        np.arange(6.0).reshape(2, 3).T,
        np.zeros((0, 4), "f4"),
        np.array([True]),
        np.arange(3, dtype=">i4"),
    ]
    payload = {"a": shared, "b": {"c": shared, "d": [], "e": []}, "arrays": arrays, "big": np.ones(50_000)}
    write_payload(payload | {"scalar": np.float32(2), "tuple": (), "sparse": csr_array(np.eye(3))}, path)
    _, loaded = read_payload(path)
    np.testing.assert_array_equal(loaded.pop("sparse").toarray(), np.eye(3))
    np.testing.assert_equal(loaded, payload | {"scalar": 2.0, "tuple": []})
    assert loaded["arrays"][1].dtype == np.float32 and loaded["big"].flags.writeable
    assert joblib.load(path)[:2] == (container.MAGIC, 3)


def test_every_flipped_bit_and_every_cut_is_refused_in_one_line(path):
    write_payload({"alpha": np.arange(3.0), "kernel": "rbf"}, path)
    content = path.read_bytes()
    number = int.from_bytes(content)
    flips = [(number ^ (1 << bit)).to_bytes(len(content)) for bit in range(8 * len(content))]
    for altered in [*flips, *(content[:end] for end in range(len(content))), content + b"\n"]:
        path.write_bytes(altered)
        with pytest.raises(InputError, match=r"\A.*(is damaged|is not a robust-svm model).*\Z"):
            read_payload(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    write_payload({}, path, version=4)
    with pytest.raises(InputError, match=r"format 4.*upgrade"):
        read_payload(path)


def test_code_in_a_file_never_runs(path, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    seal(path, {"harmless": 1})
    assert read_payload(path)[1] == {"harmless": 1}
    seal(path, {"code": Touch()})
    with pytest.raises(InputError):
        read_payload(path)
    assert not (tmp_path / "ran").exists()


def array(values, dtype):
    return "array", dtype, [len(values)], np.array(values, dtype).tobytes()


@pytest.mark.parametrize(
    "value",
    [
        ("array", "|O", [1], bytes(8)),
        ("array", "<f8", [10**12], bytes(8)),
        ("csr", [1, 2], [array([1], "<f8"), array([5], "<i4"), array([0, 1], "<i4")]),
        ("csr", [2, 2], [array([], "<f8"), array([], "<i4"), array([0, 9, 0], "<i4")]),
        [[1]] * 2,
    ],
)
def test_malformed_content_is_refused_despite_its_checksum(path, value):
    seal(path, {"value": value})
    with pytest.raises(InputError, match="damaged"):
        read_payload(path)


def test_objects_cannot_be_saved(path):
    with pytest.raises(TypeError):
        write_payload({"labels": np.array(["a"], dtype=object)}, path)
    assert not path.exists()
