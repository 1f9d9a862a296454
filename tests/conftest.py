import pytest

from robust_svm_cli.api.shared import messages
from robust_svm_cli.columns.reading import read_for_prediction, read_training
from robust_svm_cli.errors import InputError
from robust_svm_cli.io import source
from robust_svm_cli.io.formats import libsvm
from robust_svm_cli.io.options import ReadOptions


class Reader:
    """Reads content given as bytes, or as text in which ` / ` separates lines."""

    def __init__(self, folder):
        self.path = folder / "data"

    def write(self, content):
        if isinstance(content, str):
            content = (content.replace(" / ", "\n") + "\n").encode()
        self.path.write_bytes(content)
        return str(self.path)

    def train(self, content, task="classify", **options):
        return read_training(self.write(content), ReadOptions(**options), task)

    def chunks(self, content, schema, classes=(), task="classify", **options):
        return list(read_for_prediction(self.write(content), ReadOptions(**options), schema, task, classes))

    def predict(self, trained, content, task="classify", **options):
        (chunk,) = self.chunks(content, trained.schema, trained.classes, task, **options)
        return chunk

    def refusal(self, content, task="classify", **options):
        with pytest.raises(InputError) as caught:
            self.train(content, task, **options)
        return str(caught.value)


@pytest.fixture(autouse=True, scope="session")
def numpy_warnings():
    """Users never see them. Here they are raised, and pyproject.toml makes them errors."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(messages, "FLOAT_ERRORS", {"all": "warn", "under": "ignore"})
        yield


@pytest.fixture(autouse=True)
def every_core(monkeypatch):
    """A Dask cluster leaves this set, and later tests would then start no threads."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.fixture
def threads_on_small_tables(monkeypatch):
    """They would otherwise be fitted on one core, whatever `n_jobs` says."""
    monkeypatch.setattr("robust_svm_cli.search.train._WORTH_THREADS", 0)


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few lines take the path of a large one."""
    monkeypatch.setattr(source, "BLOCK_BYTES", 64)
    monkeypatch.setattr(libsvm, "_BLOCK_BYTES", 64)
    monkeypatch.setattr("robust_svm_cli.io.formats.csv._BLOCK_BYTES_PER_COLUMN", 1)
