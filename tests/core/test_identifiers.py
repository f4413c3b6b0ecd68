from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import quick_run
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import simevals
from simevals.data.identifiers import identifying_columns, row_id_columns

# Made-up people, whose names no list of given names holds.
FIRST = ["Zorvath", "Quillon", "Vexley", "Ombrin", "Tazmir", "Ulveth", "Wendrik", "Yselde"]
LAST = ["Krandle", "Plovitz", "Snerdly", "Grubnik", "Havlock", "Drestin", "Mulvane", "Nexworth"]
COMMON = ["Emily", "Greg", "Lakisha", "Jamal", "José", "Wei", "Priya", "Olga", "Zorvath"]
SMALL_SITE = {"trials": 4, "cases": 4, "png": False}


def numbered(form, start=0):
    return [form.format(start + 37 * number) for number in range(25)]


def with_people(table, rng):
    first, last = rng.choice(FIRST, len(table)), rng.choice(LAST, len(table))
    born = pd.Timestamp("1961-01-01") + pd.to_timedelta(rng.integers(300, size=len(table)), unit="D")
    cases = [f"13{number:06}CF10A" for number in rng.integers(400, size=len(table))]
    return table.assign(name=first + " " + last, first=first, last=last, dob=born, c_case_number=cases)


def text_of(*places):
    paths = [path for place in map(Path, places) for path in ([place] if place.is_file() else place.rglob("*.*"))]
    return "".join(path.read_text() for path in paths)


IDENTIFYING = {
    **dict.fromkeys(["name", "Name.1", "first", "last", "firstname", "LastName", "Surname", "user_name"], FIRST),
    **dict.fromkeys(["Customer Name", "patient's name", "applicant_first_name", "Prénom", "surname_x"], LAST),
    "LAST_NM": LAST,
    "defendant": [f"{first} {last}" for first in FIRST for last in LAST],
    **dict.fromkeys(["DOB_DT", "dob_x", "birth_date_parsed"], pd.date_range("1970-01-01", periods=25)),
    "x9": [f"192.0.2.{number}" for number in range(25)],
    **dict.fromkeys(["income_tax_number", "credit_card", "day_phone"], range(10**9, 10**9 + 25)),
    "who": COMMON,
    "x1": [f"{last}, Dr. {first}" for first in COMMON for last in LAST],
    **dict.fromkeys(["dob", "D.O.B.", "DateOfBirth", "birth_date"], pd.date_range("1970-01-01", periods=25)),
    "Birthday": ["3 May 1970", "4 May 1971", "5 June 1980"],
    "birthdate": [19700101, 19811230, 19920517],
    "x2": numbered("user{}@example.org"),
    "remarks": ["", "fine", "late", "write to ann@example.org"],
    **dict.fromkeys(["phone", "Mobile No", "homePhone2"], (7700900123.0, 7700900456.0, 7700900789.0, np.nan)),
    "x3": numbered("(202) 555-{:04}"),
    "x4": numbered("+44 7700 900{:03}"),
    "Address Line 1": numbered("Hauptweg {}"),
    "x5": numbered("{} Old Mill Road, Springfield", 1),
    "x6": numbered("000-12-{:04}"),
    "x7": [4111111111111111, 5555555555554444, 378282246310005],
    "vr_case_number": ["A1", "A2", *[None] * 98],
    "x8": numbered("GB00TEST60161331{:06}"),
    **dict.fromkeys(["c_case_number", "Case #", "passport", "MRN"], numbered("A{}")),
    **dict.fromkeys(["ssn", "AccountNo", "national_id", "customerID"], range(100200, 100225)),
}
ORDINARY = {
    **dict.fromkeys(["product_name", "job_name", "CityName", "last_product", "first_language", "username_type"], LAST),
    **dict.fromkeys(["last_login", "first_purchase", "c_jail_in"], pd.date_range("2020-01-01", periods=25)),
    **dict.fromkeys(["age", "address", "name_length", "number_of_cases", "card_num", "RepNumber", "first"], range(25)),
    **dict.fromkeys(["first_time_buyer", "email", "has_phone", "telephone", "name_match"], ("yes", "no", "unknown")),
    **dict.fromkeys(["birth_year", "Year_Birth", "born", "birth_weight", "account_balance"], range(1950, 1975)),
    **dict.fromkeys(["subject", "owner", "client"], LAST),
    **dict.fromkeys(["spend_credit_card", "bank_account", "total_order_num"], range(1000, 1025)),
    "revenue_mobile": range(10**7, 10**7 + 25),
    "name": ["setosa", "versicolor", "virginica"],
    "app": ["1.0.0.1", "1.0.0.2", "2.1.0.7"],
    "app_version": [f"1.0.0.{number}" for number in range(25)],
    "road": ["2 lane road", "4 lane road", "6 lane road"],
    "Street": ["Pave", "Grvl"],
    "last": ["win", "loss", "draw"],
    "phone": ["fixed", "mobile", "none"],
    "email_domain": numbered("mail{}.org"),
    "customer": ["new", "returning", "business"],
    "city": ["Charlotte", "Austin", "Victoria", "Florence", "San Jose", "St. Paul", "Santa Ana", "Leeds"],
    "brand": [f"{first} & Co" for first in COMMON],
    "day": numbered("2020-01-{:02}"),
    "AddressChange_Claim": ["1 year", "no change", "2 to 3 years", "4 to 8 years", "under 6 months"],
    "microseconds": range(1_700_000_000_000_000, 1_700_000_000_000_050),
    "wait": pd.to_timedelta(range(25), unit="s"),
    "empty": [None],
}


@pytest.mark.parametrize(("columns", "identify"), [(IDENTIFYING, True), (ORDINARY, False)])
def test_identifying_columns_are_told_from_ordinary_ones(columns, identify):
    frame = pd.DataFrame({name: pd.Series(list(values) * 100).head(100) for name, values in columns.items()})
    for table in (frame, frame.astype(object), frame.astype("category")):
        assert list(identifying_columns(table)) == (list(columns) if identify else [])


def test_real_tables_lose_their_names_and_ids_and_nothing_else(real_data):
    expected = {
        "resumes/resumes.csv": {"rownames", "firstname"},
        "vehicle_claims/claims.csv": {"PolicyNumber"},
        "ames/houses.csv": {"Order", "PID"},
        "replays/risk-recidivism/cases.csv": {"case"},
    }
    for path, names in expected.items():
        table = pd.read_csv(real_data / path)
        assert {*identifying_columns(table), *row_id_columns(table)} == names


def test_measured_whole_numbers_are_not_row_ids(rng):
    counter, sparse = rng.permutation(300) + 1, rng.choice(10**8, 300, replace=False)
    measured = dict.fromkeys(["duration", "days_open", "n_visits", "Number of calls", "rank", "time (ms)"], counter)
    measured |= {"wait": pd.to_timedelta(sparse, unit="ms"), "cents": sparse, "x": sparse, "price_index": sparse}
    measured |= {"load": [f"{n} kg" for n in sparse], "z": [f"{n}.5" for n in sparse], "amount": sparse.astype(str)}
    ids = {"Unnamed: 0": counter, "y": counter, "visit_id": sparse, "TicketNo": sparse.astype(float)}
    ids |= {"seat": [f"{n}B" for n in sparse], "w": [f"{n:09}" for n in sparse]}
    assert row_id_columns(pd.DataFrame(measured | ids)) == list(ids)


def test_people_reach_neither_the_report_nor_the_site_unless_kept(table, rng):
    people = with_people(table, rng)
    people.index = [f"{name} {number}" for number, name in enumerate(people.name)]
    result = quick_run(people, ["neighbours"], task={"group": "c_case_number"}, out="run")
    study = simevals.export(result, **SMALL_SITE)
    sent = text_of("run/report.html", study.folder)
    assert "past case" in sent
    assert not [word for word in [*FIRST, *LAST, "1961-", "CF10A"] if word in sent]
    assert "'first' (names), 'last' (names), 'dob' (birth dates)" in " ".join(result.notes)
    columns = "'amount', 'age', 'shop type', 'distance', 'returning'"
    for listed in (str(study), (study.folder / "README.txt").read_text()):
        assert f"- 10 cases, each with {columns}\n" in listed
        assert f"- under neighbours, up to 3 past cases, each with 'outcome', {columns}\n" in listed

    kept = quick_run(people, ["shap"], task={"keep": ["last"]}, out="kept")
    study = simevals.export(kept, **SMALL_SITE)
    assert "'returning', 'last'" in study.published[0]
    for place in ("kept/report.html", study.folder):
        assert any(name in text_of(place) for name in LAST)


def test_a_model_or_a_subgroup_that_needs_a_name_stops_the_run(table, rng):
    people = with_people(table, rng)
    encoder = make_column_transformer((OneHotEncoder(), ["last"]), remainder="passthrough")
    pipeline = make_pipeline(encoder, LogisticRegression()).fit(people[["last", "age"]], people.fraud)
    for model in (pipeline, lambda rows: pipeline.predict_proba(rows[["last", "age"]])):
        task = {"model": model, "trained_on": "other-data"}
        with pytest.raises(simevals.SimEvalsError, match=r"model reads .*: 'last' \(names\)\. .*`keep`"):
            quick_run(people, task=task)
        assert "data/last" in quick_run(people, task=task | {"keep": "last"}).shown
    with pytest.raises(simevals.SimEvalsError, match="subgroups could identify people: 'first'"):
        quick_run(people, task={"subgroup": "first"})
    with pytest.raises(simevals.SimEvalsError, match="subgroups could identify people: 'first'"):
        simevals.evaluate(people, "fraud", {}, subgroup="first")


def test_names_from_a_generator_or_an_explanation_are_not_published(table, rng):
    people = with_people(table, rng)
    episode = simevals.Episode(cases=people[["age", "last"]], labels=people.fraud, groups=np.arange(len(people)))
    task = simevals.Task(cases=lambda rng: [episode])
    generated = simevals.run(task, explainers=["random"], agents=["linear"], out="generated")
    given = simevals.evaluate(table, "fraud", {"random": people[["last"]]}, agents=["linear"], out="given")
    for result, folder in ((generated, "generated"), (given, "given")):
        page = text_of(f"{folder}/report.html")
        assert "The gallery is left out" in page and not any(name in page for name in LAST)
        with pytest.raises(simevals.SimEvalsError, match=r"would publish .* 'last'"):
            simevals.export(result, arms=["random"], **SMALL_SITE)


def test_an_explanation_may_name_features(table, rng):
    top = pd.DataFrame({"name": rng.choice(["amount", "age", "distance"], len(table))})
    result = simevals.evaluate(table, "fraud", {"top": top}, agents=["linear"])
    assert simevals.export(result, **SMALL_SITE).arms == ["data", "top"]
