import gzip

import pytest

from robust_svm_cli.io import limits

TABLE = " / ".join(["x,kind,label", *(f"{row},k{row % 5},c{row % 4}" for row in range(40))])


@pytest.mark.parametrize(
    ("limit", "value", "advice"),
    [("MAX_COLUMNS", 2, "LIBSVM"), ("MAX_CLASSES", 3, "--target")],
)
def test_a_limit_is_exact_and_says_what_to_do(reader, monkeypatch, limit, value, advice):
    monkeypatch.setattr(limits, limit, value + 1)
    assert len(reader.train(TABLE).row_numbers) == 40
    monkeypatch.setattr(limits, limit, value)
    message = reader.refusal(TABLE)
    assert f"limit of {value}" in message and advice in message


def test_a_compression_bomb_is_stopped(reader, monkeypatch):
    monkeypatch.setattr(limits, "RATIO_APPLIES_FROM_BYTES", 2**20)
    assert "unpacks to more than" in reader.refusal(gzip.compress(b"0" * 2**22))


def test_an_endless_line_is_stopped(reader, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 2**16)
    assert "has a line over the limit" in reader.refusal(b"0" * 2**18)


@pytest.mark.parametrize("content", [TABLE, "1 1:1 2:1 / -1 1:2 2:2"])
def test_data_that_cannot_fit_in_memory_is_refused(reader, monkeypatch, content):
    monkeypatch.setattr(limits, "memory_limit", lambda: 100)
    assert "GiB of memory" in reader.refusal(content)
