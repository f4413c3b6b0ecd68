"""Files of statistics programs: Stata, SPSS and Weka. They declare their columns' types."""

import io
import re
from typing import Any

import arff
import pandas as pd
import pyreadstat

from simevals.data.cells import as_dates
from simevals.data.contents import Contents
from simevals.data.limits import check_before_loading, check_filled

_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)"""
_ARFF_DATE = re.compile(_ATTRIBUTE + r"date\b[^\r\n]*")
_ARFF_INTEGER = re.compile(_ATTRIBUTE + r"integer\b[^\r\n]*")


def read_stata_or_spss(contents: Contents) -> pd.DataFrame:
    read: Any = pyreadstat.read_dta if contents.suffix == ".dta" else pyreadstat.read_sav
    _, about = read(io.BytesIO(contents.data), metadataonly=True)
    check_before_loading(about.number_rows or 0, about.number_columns)
    table, about = read(io.BytesIO(contents.data), dates_as_pandas_datetime=True)
    table = table.infer_objects().replace("", None)
    for name, labels in about.variable_value_labels.items():
        table[name] = _labelled(table[name], labels)
    return table


def _labelled(values: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """Labels replace the codes only if each code has its own. A scale with just its ends named stays numbers."""
    codes = sorted(values.dropna().unique())
    names = [labels.get(code) for code in codes]
    if None in names or len(set(names)) < len(names):
        return values
    return values.map(labels).astype(pd.CategoricalDtype(names))


def read_arff(contents: Contents) -> pd.DataFrame:
    text = contents.text()
    dates = [match[2].strip("'\"") for match in _ARFF_DATE.finditer(text)]
    # The library knows no dates. It also cuts the fraction off a value declared an integer, which Weka does not.
    text = _ARFF_DATE.sub(r"\1string", text)
    text = _ARFF_INTEGER.sub(r"\1numeric", text)
    lines = io.StringIO(text, newline=None).readlines()
    document = arff.load(iter(lines), return_type=arff.DENSE_GEN)
    kinds = dict(document["attributes"])
    rows = len(lines) - len(kinds)
    check_before_loading(rows, len(kinds))
    check_filled(rows, len(kinds), values=len(text))
    table = pd.DataFrame(document["data"], columns=list(kinds))
    for name, kind in kinds.items():
        if isinstance(kind, list):
            table[name] = pd.Categorical(table[name], categories=kind)
        elif kind != "STRING":
            table[name] = pd.to_numeric(table[name])
        elif name in dates:
            parsed = as_dates(table[name].dropna().astype(str))
            table[name] = table[name] if parsed is None else parsed
    return table
