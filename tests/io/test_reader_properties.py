"""Seeded random files: a sound one reads back exactly, and a damaged one never crashes the reader."""

import csv
import io
import random

import numpy as np
import pytest
from saving import write_copy

from robust_svm_cli.errors import InputError

CATEGORIES = ["plain", "a, b; c", 'say "hi"', "two\nlines", "naïve café"]
SEEDS = [
    b'id,x,colour,label\n1,1.5,red,a\n2,NA,"b,c",b\n3,2.5,red,a\n4,7,red,b\n',
    b"Title\n\nx;z;y\r\n1,5;2;0\r\n2,5;1.000,5;1\r\n3;4;0\r\n",
    b"1 2 a\n3  4 b\n5 6 a\n",
    b"# note\n1 qid:1 1:0.5 3:2\n-1 2:1\n1 1:1\n",
]
INSERTS = [
    *(bytes([byte]) for byte in b'",;: \t\r\n#.-e09\0\xe9'),
    b"NA",
    b"inf",
    b"\xef\xbb\xbf",
    b"\xc2\xa0",
]


def damaged(generator):
    content = bytearray(generator.choice(SEEDS))
    for _ in range(generator.randint(1, 5)):
        start = generator.randrange(len(content) + 1)
        content[start : start + generator.choice([0, 0, 1, 3, 9])] = generator.choice([b"", *INSERTS])
    return bytes(content)


def check_reads_or_refuses(reader, content, task):
    """Returns whether the content was read."""
    try:
        data = reader.train(content, task)
    except InputError as error:
        assert "\x1b" not in str(error) and "\0" not in str(error)
        return False
    assert data.features.shape == (len(data.row_numbers), data.schema.width)
    assert np.isfinite(data.features @ np.eye(data.schema.width, 1)).all()
    assert data.schema.is_consistent
    # The compiled parser and the line finder must agree on what the rows are.
    assert len(data.origin.locate(set(data.row_numbers.tolist()))) == len(data.row_numbers)
    write_copy(data.origin, reader.path.with_name("copy"), [])
    assert reader.path.with_name("copy").read_bytes() == content
    reader.path.with_name("copy").unlink()
    return True


@pytest.mark.parametrize("task", ["classify", "regress", "one-class"])
def test_damaged_files_are_read_or_refused(reader, task):
    generator = random.Random(task)
    outcomes = {check_reads_or_refuses(reader, damaged(generator), task) for _ in range(120)}
    assert outcomes == {True, False}


def test_a_nul_does_not_stop_the_choice_between_delimiters(reader):
    assert check_reads_or_refuses(reader, b"x;y\n1,5;a\0\n2,5;b\n", "classify")


@pytest.mark.parametrize("seed", range(25))
def test_a_random_table_reads_back_exactly(reader, small_blocks, seed):
    generator, numbers = random.Random(seed), np.random.default_rng(seed)
    shape = generator.randint(20, 40), generator.randint(1, 5)
    values = numbers.normal(size=shape) * 10.0 ** numbers.integers(-300, 300, shape)
    kinds = numbers.permutation(np.arange(len(values)) % len(CATEGORIES))
    mark, text = generator.choice(".,"), io.StringIO()
    writer = csv.writer(
        text,
        delimiter=generator.choice(",;\t|"),
        lineterminator=generator.choice(["\n", "\r\n"]),
        quoting=generator.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    )
    if generator.random() < 0.7:
        writer.writerow([*(f"x{column}" for column in range(shape[1])), "kind", "label"])
    for row, cells in enumerate(values.tolist()):
        writer.writerow([*(repr(cell).replace(".", mark) for cell in cells), CATEGORIES[kinds[row]], row % 2])
    content = text.getvalue().encode(generator.choice(["utf-8", "utf-16", "cp1252"]))

    data = reader.train(content)
    one_hot = np.array(CATEGORIES)[kinds, None] == np.array(sorted(CATEGORIES))
    np.testing.assert_array_equal(data.features, np.hstack([values, one_hot]))
    chunks = reader.chunks(content, data.schema, data.classes)
    np.testing.assert_array_equal(np.vstack([chunk.features for chunk in chunks]), data.features)
