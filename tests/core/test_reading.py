import gzip

import datasets
import numpy as np
import pandas as pd
import pytest

from simevals import SimEvalsError
from simevals.data import limits
from simevals.data.labels import Classes
from simevals.data.reading import read_table

CLEAN = pd.DataFrame(
    {
        "amount": [1234.5, 0.25, np.nan],
        "count": [1, 2, 3],
        "shop": ["café", "None", np.nan],
        "day": pd.to_datetime(["2024-01-31", "2024-02-03", "2024-12-01"]),
    }
)
PLAIN = "amount,count,shop,day\n1234.5,1,café,2024-01-31\n0.25,2,None,2024-02-03\n,3,,2024-12-01\n"
GERMAN = "amount;count;shop;day\r\n1.234,5;1;café;31.01.2024\r\n0,25;2;None;03.02.2024\r\n;3;;01.12.2024\r\n"
AMERICAN = 'amount,count,shop,day\n"$1,234.50",1,café,1/31/2024\n$0.25,2,None,2/3/2024\nN/A,3,,12/1/2024\n'


def read(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return read_table(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PLAIN, "utf-8"),
        (PLAIN, "utf-8-sig"),
        (PLAIN.replace(",", "\t"), "utf-16"),
        (PLAIN.replace(",", " , "), "utf-8"),
        (PLAIN.replace("\n", "\r"), "utf-8"),
        (PLAIN.replace("\n", "\n\n,,,\n"), "utf-8"),
        (PLAIN.replace("\n", ",\n"), "utf-8"),
        ("Orders, January\n\n" + PLAIN, "utf-8"),
        ("Orders;;;\r\n;;;\r\n" + GERMAN, "cp1252"),
        (AMERICAN, "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    pd.testing.assert_frame_equal(read(tmp_path, text, encoding), CLEAN, check_dtype=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,x\n01/02/2024,1\n03/04/2024,2\n", "'01/02/2024' could be day-first or month-first"),
        ("amount;x\n1.234;1\n2.500;2\n", "'1.234' could have a decimal mark or a thousands separator"),
        ("a,a\n1,2\n", "More than one column is named 'a'"),
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n" + "".join(f"{n}.5,1\n" for n in range(60)) + "oops,1\n", "'a' holds numbers, but also 'oops'"),
        ("a,b\n" + "".join(f"2024-01-{n:02},1\n" for n in range(1, 30)) + "Total,29\n", "dates, but also 'Total'"),
        ("a,b\n" + "1,2\n" * 60 + "1,2,3\n", "line 62"),
    ],
)
def test_ambiguous_or_broken_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(SimEvalsError, match=message):
        read(tmp_path, text)


def test_categories_in_another_letter_case_are_the_same(tmp_path):
    text = "shop,x\n" + "Café,1\n" * 6 + "CAFÉ,1\nCafe\u0301,1\nweb,1\n"
    assert read(tmp_path, text).shop.tolist() == ["Café"] * 8 + ["web"]


def test_every_source_gives_the_same_table(tmp_path, table):
    table = table.assign(day=pd.date_range("2024-01-01", periods=len(table)))
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True, date_format="iso")
    for source in ("t.csv", "t.parquet", "t.jsonl", datasets.Dataset.from_pandas(table)):
        pd.testing.assert_frame_equal(read_table(source), table, check_dtype=False)


def test_a_hub_name_gives_all_splits_with_their_class_names(monkeypatch):
    features = datasets.Features(x=datasets.Value("int64"), y=datasets.ClassLabel(names=["ok", "fraud"]))
    part = datasets.Dataset.from_dict({"x": [1, 2], "y": [1, -1]}, features)
    monkeypatch.setattr(
        datasets, "load_dataset", {"shop/orders": datasets.DatasetDict(train=part, test=part)}.__getitem__
    )
    assert read_table("shop/orders").y.astype(object).fillna("?").tolist() == ["fraud", "?"] * 2
    with pytest.raises(SimEvalsError, match="There is no file shop/other, and loading it from the hub failed"):
        read_table("shop/other")


@pytest.mark.parametrize(
    ("labels", "codes"),
    [
        ([1, 1, 0], [1, 1, 0]),
        ([1.0, 1.0, -1.0], [1, 1, 0]),
        ([True, True, False], [1, 1, 0]),
        (["Yes", "yes ", "NO"], [1, 1, 0]),
        (["good", "good", "bad"], [0, 0, 1]),
        ([1, 1, 2], [0, 0, 1]),
        ([10, 2, 1], [2, 1, 0]),
    ],
)
def test_the_positive_class_comes_last(labels, codes):
    assert Classes.of(pd.Series(labels)).codes(labels).tolist() == codes


def test_gzip_and_excel_give_the_clean_table(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(GERMAN.encode("cp1252")))
    with pd.ExcelWriter("t.xlsx") as workbook:
        pd.DataFrame(["See the next sheet"]).to_excel(workbook, sheet_name="Cover", header=False, index=False)
        CLEAN.to_excel(workbook, sheet_name="Data", startrow=2, startcol=1, index=False)
        workbook.sheets["Data"]["B1"] = "Orders"
    for name in ("t.csv.gz", "t.xlsx"):
        pd.testing.assert_frame_equal(read_table(name), CLEAN, check_dtype=False)


def test_a_workbook_with_two_tables_must_name_one():
    with pd.ExcelWriter("t.xlsx") as workbook:
        CLEAN.to_excel(workbook, sheet_name="Old", index=False)
        CLEAN[:2].to_excel(workbook, sheet_name="New", index=False)
    with pytest.raises(SimEvalsError, match=r"t\.xlsx#Old"):
        read_table("t.xlsx")
    assert len(read_table("t.xlsx#New")) == 2


def test_a_first_row_of_data_is_not_lost_as_a_header(tmp_path):
    assert read(tmp_path, "1.5,a\n2,b\n3,a\n").to_dict("list") == {"column 1": [1.5, 2, 3], "column 2": ["a", "b", "a"]}
    assert list(read_table("table.csv", ["size", "kind"])) == ["size", "kind"]
    assert list(read(tmp_path, "2023,kind\n2,b\n3,a\n")) == ["2023", "kind"]
    assert list(read(tmp_path, "0,1\n2,5\n3,6\n")) == ["0", "1"]


def test_ucis_adult_files(real_data):
    train, test = (read_table(real_data / "adult" / name) for name in ("adult.data", "adult.test"))
    assert (len(train), len(test), train.age[0], test.age[0]) == (32_561, 16_281, 39, 25)
    assert train.workclass.isna().sum() == 1836 and list(train) == list(test)
    assert Classes.of(train.income).codes(test.income).sum() == 3846


def test_limits_are_refused_before_parsing(tmp_path, monkeypatch):
    with pytest.raises(SimEvalsError, match="5,001 columns"):
        read(tmp_path, ",".join(f"c{number}" for number in range(5001)) + "\n" + "1," * 5000 + "1\n")
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    CLEAN.to_parquet("t.parquet")
    monkeypatch.setattr(pd, "read_csv", None)
    monkeypatch.setattr(pd, "read_parquet", None)
    for reading in (lambda: read(tmp_path, PLAIN), lambda: read_table("t.parquet")):
        with pytest.raises(SimEvalsError, match="3 rows, and the limit is 2"):
            reading()
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 1)
    assert ["'shop' has 2 categories" in message for message in limits.crowded_columns(CLEAN)] == [True]
