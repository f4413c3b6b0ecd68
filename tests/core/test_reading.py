import csv
import gzip
import json
from pathlib import Path
from zipfile import ZipFile

import datasets
import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow
import pyreadstat
import pytest

from simevals import SimEvalsError
from simevals.core.labels import Classes
from simevals.data import delimited, limits
from simevals.data.columns import Column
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


def read(tmp_path, text, encoding="utf-8", name="table.csv"):
    path = tmp_path / name
    path.write_bytes(text.encode(encoding))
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
        ("Orders;;;\r\n;;;\r\n" + GERMAN, "utf-8"),
        (AMERICAN, "utf-8"),
        ("Orders, January, all shops\n" + PLAIN, "utf-8"),
        ("Orders,January,,\n" + PLAIN, "utf-8"),
        ("sep=;\n" + GERMAN, "utf-8"),
        (PLAIN.replace("café,", '"café" ,'), "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    pd.testing.assert_frame_equal(read(tmp_path, text, encoding), CLEAN, check_dtype=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,x\n01/02/2024,1\n03/04/2024,2\n", "'01/02/2024' could be day-first or month-first"),
        ("amount;x\n1.234;1\n2.500;2\n", "'1.234' could have a decimal mark or a thousands separator"),
        ('a,b\n1,"open\n2,shut\n3,"x, y"\n', "row that starts on line 2 is not closed"),
        ("code\n" + "250.1\n250.10\n" * 3, "'250.1', '250.10' could be one number or different codes"),
        ("price\n" + "".join(f"${n}\n{n}€\n" for n in range(1, 20)), "mixes units"),
        ("", "is empty"),
        ("id,y\na,1\nb,1\nTotal,2\n", "'Total', sums the others"),
        ("a,b\n", "no rows"),
        ("a,b\n" + "".join(f"{n}.5,1\n" for n in range(60)) + "oops,1\n", "'a' holds numbers, but also 'oops'"),
        ("a,b\n" + "".join(f"2024-01-{n:02},1\n" for n in range(1, 30)) + "Total,29\n", "dates, but also 'Total'"),
        ("a,b\n" + "1,2\n" * 60 + "1,2,3\n", "line 62"),
        ("a,b,y\n1,20,0,\n2,21,1,checked\n3,22,0,\n4,23,1,\n", "line 3 has 4 cells"),
        ("a,b,y\n1,20,0,late\n2,21,1,checked\n3,22,0,\n4,23,1,fine\n", "line 2 has 4 cells"),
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
    table.to_csv("t.csv.zip", index=False)
    table.to_csv("t.csv.xz", index=False)
    table.to_csv("t.txt", index=False, sep=" ", na_rep="?")
    table.to_feather("t.feather")
    shapes = ["records", "columns", "split", "table"]
    for shape in shapes:
        table.to_json(f"{shape}.json", orient=shape, date_format="iso", index=None if shape == "columns" else False)
    files = ["t.csv", "t.parquet", "t.jsonl", "t.csv.zip", "t.csv.xz", "t.txt", "t.feather"]
    frames = [datasets.Dataset.from_pandas(table), pyarrow.table(table), polars.from_pandas(table).lazy()]
    for source in (*files, *(f"{shape}.json" for shape in shapes), *frames):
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
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(GERMAN.encode()))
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
    monkeypatch.setattr(delimited, "as_grid", None)
    monkeypatch.setattr(pd, "read_parquet", None)
    for reading in (lambda: read(tmp_path, PLAIN), lambda: read_table("t.parquet")):
        with pytest.raises(SimEvalsError, match="3 rows, and the limit is 2"):
            reading()
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 1)
    assert ["'shop' has 2 categories" in message for message in limits.crowded_columns(CLEAN)] == [True]


def test_text_is_utf_8_or_is_refused(tmp_path):
    for text in ("≥50K", "5€ off", "Ã©"):
        assert read(tmp_path, f"a,b\n{text},1\n").a.tolist() == [text]
    with pytest.raises(SimEvalsError, match=r"Line 2 of .* is not UTF-8 text. Save it as UTF-8"):
        read(tmp_path, PLAIN, "cp1252")
    with pytest.raises(SimEvalsError, match="Save it as UTF-8"):
        read(tmp_path, "a,b\n1,2\n", "utf-16-le")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "cells",
    [
        ["1", "3", "1,2", "1,3", "2,3"],
        ["5'2", "5'11", "6'0"],
        ["038", "38", "250.1"],
        ["038", "250"],
        ["01", "1", "2"],
        ["01.1", "01.2"],
        [f"{number:05}" for number in range(9990, 10_020)],
        [f"{number:02}" for number in range(30)] + ["2A"],
        [f"{number:03}.{number % 12}" for number in range(80, 120)],
        ["1 2", "12"],
        ["(1)", "(2)"],
        ["5$", "5€"],
        ["1.2.3", "1.2.4"],
        ["12345678901234567890", "12345678901234567891"],
        ["AA"] * 9 + ["Aa", "aa"],
        ["AAA"] * 9 + ["Aaa"],
        ["Polish", "polish"],
        ["a_b"] * 9 + ["a b"],
        ["none"],
        ["none", "5", "10"],
    ],
)
def test_text_is_neither_made_a_number_nor_merged(cells, separator):
    pd.DataFrame({"text": cells * 20, "x": 1}).to_csv("t.csv", index=False, sep=separator)
    assert read_table("t.csv").text.tolist() == cells * 20


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["5€", "7 €", "-€2"], [5, 7, -2]),
        (["1'234.5", "(12.50)", "\u22123"], [1234.5, -12.5, -3]),
        (["1 234,5", "0,25"], [1234.5, 0.25]),
        (["5%", "0", "12.5 %"], [5, 0, 12.5]),
        (["+1", "1.0", "1e3", "None"], [1, 1, 1000, np.nan]),
        ([f"{hour:02}" for hour in range(24)], list(range(24))),
        (["05.50", *(f"{n}.50" for n in range(30))], [5.5, *(n + 0.5 for n in range(30))]),
        ([f"{n:03}.25" for n in range(80, 120)], [n + 0.25 for n in range(80, 120)]),
        (["1700000000000001", "NA"], [1700000000000001, np.nan]),
        (["1700000000000000001"], [1700000000000000001]),
        (["NA", ""], [np.nan, np.nan]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    pd.DataFrame({"value": cells * 5, "x": 1}).to_csv("t.csv", index=False)
    np.testing.assert_array_equal(read_table("t.csv").value, numbers * 5)


def test_a_short_decimal_comma_needs_the_file_to_show_it(tmp_path):
    assert read(tmp_path, "a;b\n1,5;x\n2,5;y\n").a.tolist() == [1.5, 2.5]
    assert read(tmp_path, "a\tb\n1,5\t0,05\n2,5\t3\n").a.tolist() == [1.5, 2.5]
    assert read(tmp_path, 'a,b\n"1,5",0.05\n"2,5",3\n').a.tolist() == ["1,5", "2,5"]
    assert read(tmp_path, "paper_id,x\n2101.10,1\n2101.1,2\n").paper_id.tolist() == ["2101.10", "2101.1"]


@pytest.mark.parametrize("seed", range(20))
def test_any_text_survives_a_csv_writer_and_a_tab_file_without_quoting(seed):
    rng = np.random.default_rng(seed)
    pieces = ['"', '"', ",", ";", "|", " ", "'", "\\", "word", "é"]
    texts = ["".join(rng.choice([*pieces, "\t", "\n"], 6)).join("<>") for _ in range(30)]
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=",;\t"[seed % 3]).writerows([["n", "text"], *enumerate(texts)])
    assert read_table("t.csv").text.tolist() == texts
    bare = ['"opens', 'shuts"', *("".join(rng.choice(pieces, 4)).strip() + "." for _ in range(seed))]
    Path("t.tsv").write_text("n\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(bare)), "utf-8")
    assert read_table("t.tsv").text.tolist() == bare


@pytest.mark.parametrize(
    ("text", "names", "first_row"),
    [
        ("A11 6 1.5\nA12  48\t2\n A11 12 3 \n", "", ["A11", 6, 1.5]),
        ('"kind" "age"\n"1" "a \\"b\\"" 4\n"2" "c" 5\n"3" "c" NA\n', "Unnamed: 0|kind|age", [1, 'a "b"', 4]),
        ('"k" "note"\n"1" 4 "a"\n"2" 5 ""\n"3" 6 "b"\n', "Unnamed: 0|k|note", [1, 4, "a"]),
        ("kind\tage\nx\ta\t4\ny\tb\t5\nz\ta\t6\n", "Unnamed: 0|kind|age", ["x", "a", 4]),
        ("who,papers\nr1,a;b;c\nr2,d;e;f\nr3,a;c;e\n", "who|papers", ["r1", "a;b;c"]),
        ("low,big,ok\nlow,small,bad\nhigh,big,ok\n", "", ["low", "big", "ok"]),
        ("setosa,5.1,3.5\nother,4.9,3.0\nthird,4.7,3.2\n", "", ["setosa", 5.1, 3.5]),
        ("7,,,a\n8,1,2,b\n9,3,4,a\n", "", [7, "gap", "gap", "a"]),
        (",,x,y\na,b,1,2\nc,d,3,4\ne,f,5,6\n", "Unnamed: 0|Unnamed: 1|x|y", ["a", "b", 1, 2]),
        ("country,2021,2022\nPeru,1,2\nChad,3,4\nMali,5,6\n", "country|2021|2022", ["Peru", 1, 2]),
        ("90,10,50,y1\n1,2,3,a\n4,5,6,a\n7,8,9,a\n", "90|10|50|y1", [1, 2, 3, "a"]),
        ("a,b,a,b\n1,2,1,3\n4,5,4,6\n7,8,7,9\n", "a|b|b.1", [1, 2, 3]),
        ('Q1,Q2\nAge?,Why?\n"{""ImportId"":""Q1""}","{""ImportId"":""Q2""}"\n1,a\n2,b\n3,c\n', "Q1|Q2", [1, "a"]),
    ],
)
def test_layouts_keep_their_three_rows(tmp_path, text, names, first_row):
    table = read(tmp_path, text, name="table.data")
    assert list(table) == (names.split("|") if names else [f"column {n + 1}" for n in range(len(first_row))])
    assert len(table) == 3 and table.astype(object).fillna("gap").iloc[0].tolist() == first_row


def test_json_is_read_with_the_care_of_a_csv(tmp_path):
    rows = [{"n": n + 0.5, "quoted": str(n), "zip": "02134", "y": "yes", "text": f" {n} a"} for n in range(30)]
    rows[3] |= {"n": "n/a", "y": " Yes"}
    table = read(tmp_path, "\ufeff" + "\n\n".join(json.dumps(row, indent=1) for row in rows), name="t.jsonl")
    expected = pd.DataFrame(rows).assign(
        n=[np.nan if n == 3 else n + 0.5 for n in range(30)], quoted=range(30), y="yes"
    )
    pd.testing.assert_frame_equal(table, expected)
    with pytest.raises(SimEvalsError, match=r"Line 2 of .* is not valid JSON"):
        read(tmp_path, '{"a": 1}\n{"a": }\n', name="t.jsonl")


def test_json_strings_become_numbers_only_if_they_are_measurements():
    texts = {
        "merging": [f"1.{n}" for n in range(60)],
        "python": ["3.1", "3.10", "3.9"] * 20,
        "few": ["10001", "94110"] * 30,
        "place": [str(10_001 + 7 * n) for n in range(60)],
        "diagnosis": ["V40", *map(str, range(59))],
        "day": ["01/02/2024", "03/04/2024"] * 30,
    }
    numbers = {"paid": [n + 0.25 for n in range(60)], "quantity": [1, 2] * 30, "salary": list(range(30_000, 30_060))}
    table = pd.DataFrame(texts | numbers)
    table.astype(str).to_json("t.jsonl", orient="records", lines=True)
    pd.testing.assert_frame_equal(read_table("t.jsonl"), table)


def test_stata_and_spss_labels_replace_codes_only_where_all_have_one():
    codes = pd.DataFrame({"y": [0, 1, 1], "scale": [1, 2, np.nan], "name": ["é", "", "b"]})
    labels = {"y": {0: "no", 1: "yes"}, "scale": {1: "lowest"}}
    pyreadstat.write_sav(codes, "t.sav", variable_value_labels=labels)
    codes.to_stata("t.dta", write_index=False, value_labels=labels, version=118)
    expected = codes.assign(y=pd.Categorical(["no", "yes", "yes"]), name=["é", np.nan, "b"])
    for name in ("t.sav", "t.dta"):
        pd.testing.assert_frame_equal(read_table(name), expected)


def test_arff_keeps_its_declared_types(tmp_path):
    header = "% note\n@relation r\n@attribute 'a b' integer\n@attribute y {1,2,'é f'}\n@attribute t string\n"
    rows = "@attribute d date yyyy-MM-dd\n@data\n1.5,'é f','x, y',2024-01-31\n?,2,038,?\n{2 z,3 2024-02-01}\n"
    expected = {
        "a b": [1.5, np.nan, 0],
        "y": pd.Categorical(["é f", "2", "1"], ["1", "2", "é f"]),
        "t": ["x, y", "038", "z"],
        "d": pd.to_datetime(["2024-01-31", None, "2024-02-01"]),
    }
    pd.testing.assert_frame_equal(read(tmp_path, header + rows, name="t.arff"), pd.DataFrame(expected))


def test_an_archive_with_two_tables_must_name_one():
    with ZipFile("t.zip", "w") as archive:
        for name in ("data/a.csv", "README.txt", "__MACOSX/data/._a.csv"):
            archive.writestr(name, PLAIN)
    assert len(read_table("t.zip")) == 3
    with ZipFile("t.zip", "a") as archive:
        archive.writestr("b.parquet", CLEAN[:2].to_parquet())
    with pytest.raises(SimEvalsError, match=r"t\.zip#data/a\.csv"):
        read_table("t.zip")
    assert len(read_table("t.zip#b.parquet")) == 2


def test_a_hub_name_may_choose_a_configuration(monkeypatch):
    def load(path, name=None):
        if name is None:
            raise ValueError("Config name is missing")
        return datasets.DatasetDict(train=datasets.Dataset.from_dict({"from": [f"{path} {name}"]}))

    monkeypatch.setattr(datasets, "load_dataset", load)
    assert read_table("shop/orders#v1.0")["from"].tolist() == ["shop/orders v1.0"]
    with pytest.raises(SimEvalsError, match="shop/orders#NAME"):
        read_table("shop/orders")


def test_durations_count_in_seconds():
    table = pd.DataFrame({"wait": pd.to_timedelta([90.5, None, 86_401], unit="s"), "x": 1})
    table.to_csv("t.csv", index=False)
    for source in (table, "t.csv", polars.from_pandas(table)):
        wait = read_table(source).wait
        np.testing.assert_array_equal(Column.of(wait).codes(wait), [90.5, np.nan, 86_401])


def test_small_files_that_stand_for_vast_tables_are_refused(monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["a", "b"])
    book.active["Z300000"] = "stray"
    book.save("t.xlsx")
    Path("t.jsonl").write_text("".join(f'{{"k{n}": 1}}\n' for n in range(3000)))
    Path("t.csv").write_text(",".join(f"c{n}" for n in range(3000)) + "\n" + "1,2\n" * 3000)
    for name in ("t.xlsx", "t.jsonl", "t.csv"):
        with pytest.raises(SimEvalsError, match="nearly all its cells are empty"):
            read_table(name)
    monkeypatch.setattr(limits, "CHEAP_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    zeros = pd.DataFrame({"a": np.zeros(100_000)})
    for name in ("t.csv.gz", "t.csv.zip"):
        zeros.to_csv(name, index=False)
        with pytest.raises(SimEvalsError, match="more than 100 times its size"):
            read_table(name)
    zeros.to_feather("t.feather")
    with pytest.raises(SimEvalsError, match="100,000 cells"):
        read_table("t.feather")


@pytest.mark.parametrize("zero", ["\uff10", "\u0660"])
def test_digits_of_other_scripts_are_numbers(zero):
    digits = str.maketrans({str(digit): chr(ord(zero) + digit) for digit in range(10)})
    Path("data.csv").write_text("size,kind\n" + "".join(f"{size},a\n".translate(digits) for size in range(100, 130)))
    assert read_table("data.csv")["size"].tolist() == list(range(100, 130))
