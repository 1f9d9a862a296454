import csv
import io

import numpy as np
import pytest

from robust_svm_cli.io.text import plot_text, printable, write_csv


def written(columns, header=None):
    file = io.StringIO(newline="")
    write_csv(file, columns, header)
    file.seek(0)
    return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\tx", '=A("b,c")'])
def test_a_formula_is_defused_in_cells_and_in_the_header(text):
    assert written([[text]], [text]) == [["'" + text]] * 2


@pytest.mark.parametrize("text", ["+1", "-1.5e3", "+", "-", "00017", "[bold]x", "$x$", 'a,"b"\r\nc', ""])
def test_other_text_is_kept(text):
    assert written([[text]]) == [[text]]


def test_numbers_keep_every_digit_and_gaps_are_empty():
    columns = [np.array([0.1 + 0.2, -1e-300]), np.array([np.nan, 2]), np.array([True, False]), [None, -3]]
    assert written(columns) == [["0.30000000000000004", "", "true", ""], ["-1e-300", "2.0", "false", "-3"]]


def test_long_columns_stay_aligned():
    rows = np.arange(70_000)
    assert written([rows, np.array(["a", "=b"])[rows % 2]])[-2:] == [["69998", "a"], ["69999", "'=b"]]


def test_control_characters_are_spelled_out():
    assert printable("\x1b[31mé\n\u202e") == r"\x1b[31mé\n\u202e"
    assert plot_text("$x$\0") == r"\$x\$\x00"
    assert written([["\x1b[31m"]]) == [[r"\x1b[31m"]]
