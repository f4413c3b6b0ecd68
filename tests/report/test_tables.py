import csv
import io
import re

import numpy as np
import pandas as pd
from markdown_it import MarkdownIt
from report.awkward import FORMULA, IMAGE, MONEY, SCRIPT

from simevals.report.tables import as_csv, as_latex, as_markdown, readable

NAMES = [SCRIPT, IMAGE, MONEY, FORMULA, "@SUM(A1)", "[a](b) | *c* `d`", "-2+3"]
FRAME = pd.DataFrame({FORMULA: NAMES, "bits": -1 / 3, "bits_low": -0.5, "bits_high": -0.1})


def test_intervals_join_their_estimates_with_digits_to_suit():
    frame = pd.DataFrame({"gain": [0.01234, -1e-9], "gain_low": [0.01, np.nan], "gain_high": [0.0151, np.nan]})
    text = readable(frame.assign(p=[1e-5, 0.04], cases_needed=[12000.0, np.nan], flags=[["a", "b"], []]))
    assert list(text.columns) == ["gain", "p", "cases needed", "flags"]
    assert text.to_numpy().tolist() == [
        ["+0.0123 [+0.0100, +0.0151]", "<0.001", "12,000", "a, b"],
        ["+0.0000", "0.040", "", ""],
    ]


def test_csv_keeps_numbers_whole_and_holds_no_formula():
    header, *rows = csv.reader(io.StringIO(as_csv(FRAME)))
    assert [row[0].removeprefix("'") for row in rows] == NAMES and float(rows[0][1]) == -1 / 3
    assert not any(row[0].startswith(("=", "+", "-", "@")) for row in (header, *rows))


def test_markdown_renders_back_to_the_same_text():
    cells = [token.children for token in MarkdownIt().enable("table").parse(as_markdown(FRAME)) if token.children]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert ["".join(part.content for part in cell) for cell in cells[2::2]] == NAMES


def test_latex_has_no_active_character_from_the_text():
    rows = as_latex(FRAME).splitlines()[4:-2]
    assert rows[2].startswith(r"\$\textbackslash{}bad\{\$ 5\% \& it's & $-$0.33 {[}$-$0.50")
    for row in rows:
        bare = re.sub(r"\\text\w+\{\}|\\[&%$#_{}]|\{[][*]\}|\$-\$", "", row.removesuffix(r"\\"))
        assert bare.count("&") == 1 and not set(bare) & set('\\$%#_{}~^<>|"[]')
