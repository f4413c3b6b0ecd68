"""What an exported study shows, as the files of a replay."""

import json
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing
from simevals.core.printable import printable
from simevals.core.score import Score
from simevals.core.spellings import plain
from simevals.data.columns import column_type
from simevals.data.identifiers import identifying_columns
from simevals.humans import key as screen_kinds
from simevals.humans.key import Key
from simevals.humans.protocol import briefing_of
from simevals.humans.replay_files import CASES_FILE, EXPLANATIONS_FILE, POOL, PRACTICE, SETTINGS_FILE, TEST
from simevals.humans.replay_lines import Fields, Surroundings, Unwritable, as_plain_cells, fields_of
from simevals.humans.sampling import CasePool
from simevals.kinds.changes import CHANGE
from simevals.kinds.observations import Observations
from simevals.kinds.table import Table
from simevals.learning.sessions import Briefing
from simevals.report.tables import as_csv
from simevals.results.restoring import observations_of
from simevals.results.result import Result

OMISSIONS_FILE = "left-out.txt"  # a sentence on each line
_ANSWER, _ADVICE = "answer", "advice"
_RESERVED = {plain(name) for name in ("case", "role", _ANSWER, _ADVICE, *CHANGE)}
_POOL_CASES = 600

Files = dict[str, str]  # each file's text, by its name


def stimulus_files(result: Result, key: Key) -> Files:
    """A replay without results. If none can be written faithfully, there is only the file that says why."""
    try:
        return _files(result, key)
    except Unwritable as reason:
        return {OMISSIONS_FILE: printable(f"The study cannot be written as a replay, since {reason}.\n")}


def write_files(files: Files, folder: Path) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="")


def _files(result: Result, key: Key) -> Files:
    _check_question(result)
    everything = observations_of(result)
    try:
        briefing = briefing_of(result, everything[key.baseline], key.settings["mix"])
    except SimEvalsError:
        raise Unwritable("its run does not record what was asked") from None
    cases = _cases(result, key)
    shown = {arm: everything[arm].take(cases["case"].to_numpy()) for arm in key.settings["arms"]}
    rows = shown[key.baseline].data.values
    omissions = []
    identifying = {} if result.facts["synthetic"] else identifying_columns(rows)
    if identifying:
        omissions.append(f"The replay lacks {listing(identifying)}, which people saw and which could identify someone.")
    columns = {name: _column_name(name) for name in rows.columns if name not in identifying}
    if not columns:
        raise Unwritable("its cases show no column that a replay can hold")
    around = Surroundings(rows, columns, tuple(result.facts["classes"]) if briefing.model_answers else None)

    table = as_plain_cells(rows[list(columns)]).rename(columns=columns).set_axis(cases.index)
    table = pd.concat([cases[["case", "role"]], table, cases["truth"].rename(_ANSWER)], axis=1)
    conditions: list[Fields] = []
    explanations: dict[str, list[Fields]] = {}
    for arm, screens in shown.items():
        try:
            advice = _advice(screens)
            explanations |= {name: fields_of(panel, around) for name, panel in screens.explanations.items()}
        except Unwritable as reason:
            omissions.append(f"The replay leaves out the arm {arm!r}, since {reason}.")
            continue
        conditions.append({"name": arm, "answer": _ANSWER})
        if advice is not None:
            table[_ADVICE], conditions[-1]["advice"] = advice, _ADVICE
        names = list(screens.explanations)
        if names:
            conditions[-1]["explanation"] = names if len(names) > 1 else names[0]
    if not conditions:
        raise Unwritable("the format can hold none of its arms")

    settings = {
        "title": briefing.question,
        "source": f"Exported by SimEvals from the run {key.run}",
        "family": f"run-{key.run}",
        "notes": " ".join([*_remarks(result, key, cases), *omissions]),
        "features": list(columns.values()),
        "categories": [columns[name] for name in columns if _needs_naming(rows[name])],
        **_protocol(key, briefing),
    }
    files = {
        SETTINGS_FILE: "\n[[conditions]]\n".join(map(_toml_table, [settings, *conditions])),
        CASES_FILE: as_csv(table),
        EXPLANATIONS_FILE: "".join(_lines(explanations, cases["case"].tolist())),
    }
    return files | ({OMISSIONS_FILE: printable("\n".join(omissions) + "\n")} if omissions else {})


def _check_question(result: Result) -> None:
    facts = result.facts
    if facts["shown"]["data"]["kind"] != Table.kind_name():
        raise Unwritable("the format holds only cases that are single rows of a table")
    if len(facts["classes"]) != 2:
        raise Unwritable(f"it has {len(facts['classes'])} answers, and the format has two")
    if facts.get("ask") == "model-correct":
        raise Unwritable("the format cannot show a model's decision beside its score")


def _cases(result: Result, key: Key) -> pd.DataFrame:
    """The study's practice and test cases, and then a pool in the same mix from groups that it does not touch."""
    screens = pd.DataFrame(key.screens)
    run = CasePool.of(result, key.settings["seed"], key.settings["mix"])
    roles = screens.drop_duplicates("case").set_index("case")["kind"]
    roles = roles.map({screen_kinds.PRACTICE: PRACTICE, screen_kinds.TEST: TEST}).dropna().sort_index()
    seen = run.cases.set_index("case", drop=False).loc[roles.index].assign(role=roles)
    unseen = run.outside(screens["group"]).drop_duplicates("group")
    # More of the common answer would teach a trained agent a base rate that the test does not have.
    size = min(_POOL_CASES, *(np.bincount(unseen["truth"], minlength=len(run.mix)) / run.mix))
    wanted = np.round(size * run.mix)[unseen["truth"]]
    pool = unseen[unseen.groupby("truth").cumcount() < wanted].assign(role=POOL)
    return pd.concat([seen.sort_values("role", kind="stable"), pool], ignore_index=True)


def _column_name(feature: Hashable) -> str:
    name = printable(str(feature))
    return f"{name} (feature)" if plain(name) in _RESERVED else name


def _needs_naming(values: pd.Series) -> bool:
    """As a category. True and false are known by themselves, and a model may read them as 1 and 0."""
    return column_type(values) == "category" and not pd.api.types.is_bool_dtype(values)


def _advice(screens: Observations) -> np.ndarray | None:
    """Of two probabilities, people see the second."""
    if screens.score is None:
        return None
    if type(screens.score) is not Score or screens.score.values.shape[1] != 2:
        raise Unwritable("its score is not one probability")
    return screens.score.values.to_numpy(dtype=float)[:, 1]


def _protocol(key: Key, briefing: Briefing) -> Fields:
    screens = pd.DataFrame(key.screens)
    blocks = len(key.settings["arms"]) if key.settings["design"] == "within" else 1
    protocol = {
        "question": "predict-model" if briefing.asks_for_model else "decide",
        "measure": "accuracy",
        "practice": int(((screens["kind"] == screen_kinds.PRACTICE) & (screens["arm"] == key.baseline)).sum()),
        "test_trials": key.settings["trials"] // blocks,
        "model_answers": briefing.model_answers,
    }
    if isinstance(briefing.score_odds, np.ndarray):
        protocol["score_odds"] = float(briefing.score_odds[1] / briefing.score_odds[0])
    if isinstance(briefing.base_rates, np.ndarray):
        protocol["expected_share"] = float(briefing.base_rates[1])
    return protocol


def _remarks(result: Result, key: Key, cases: pd.DataFrame) -> Iterator[str]:
    yield f"The answers 0 and 1 are {key.options[0]!r} and {key.options[1]!r}."
    if result.facts["synthetic"]:
        yield "The cases are synthetic."
    if key.settings["design"] == "within":
        yield "The same people took every condition in turn, and a replay does not carry over what they learned."
    if cases["group"].duplicated().any():
        yield "Some cases share a group, which a replay does not record, so a trained agent may do too well."


def _toml_table(table: Mapping[str, Any]) -> str:
    """For printable text, finite numbers and lists of them, JSON is also TOML."""
    return "".join(f"{name} = {_printable_json(value)}\n" for name, value in table.items())


def _printable_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_printable_json, value))}]"
    return json.dumps(printable(value) if isinstance(value, str) else value, ensure_ascii=False)


def _lines(explanations: Mapping[str, list[Fields]], cases: list[int]) -> Iterator[str]:
    for name, each in explanations.items():
        is_shared = all(fields == each[0] for fields in each)
        for case, fields in [(None, each[0])] if is_shared else zip(cases, each, strict=True):
            yield json.dumps({"explanation": printable(name), "case": case, **fields}, allow_nan=False) + "\n"
