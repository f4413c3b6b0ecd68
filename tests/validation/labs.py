"""Small synthetic replays, written as a lab would write them."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

import simevals

FEATURES = ["size", "rooms", "view"]
WEIGHTS, BASE = {"size": 2.0, "rooms": -15.0, "view=park": 40.0}, -100.0
FEW_PEOPLE = {"name": "participant", "people": 30}


def output(cases):
    """The model, which is linear."""
    return BASE + 2 * cases["size"] - 15 * cases["rooms"] + 40 * (cases["view"] == "park")


def flats(roles, seed=0):
    rng, count = np.random.default_rng(seed), sum(roles.values())
    cases = pd.DataFrame(
        {
            "case": [f"c{number}" for number in range(count)],
            "role": np.repeat(list(roles), list(roles.values())),
            "size": rng.integers(30, 100, count),
            "rooms": rng.integers(1, 5, count),
            "view": rng.choice(["park", "street", "yard"], count),
        }
    )
    return cases.assign(
        output=output(cases),
        model=(output(cases) > 0).astype(int),
        score=(1 / (1 + np.exp(-output(cases) / 20))).round(3),
        price=output(cases) + rng.normal(0, 10, count).round(),
        sold=(output(cases) + rng.normal(0, 10, count) > 0).astype(int),
    )


def with_changes(cases):
    """Each case gets a step in `rooms` or a new `view`, and whether the output then rises."""
    is_view = np.arange(len(cases)) % 2 == 0
    rooms = cases["rooms"] + np.where(np.arange(len(cases)) % 4 == 1, 1, -1)
    view = np.where(cases["view"] == "park", "street", "park")
    after = cases.assign(rooms=rooms.where(~is_view, cases["rooms"]), view=np.where(is_view, view, cases["view"]))
    return cases.assign(
        changed_feature=np.where(is_view, "view", "rooms"),
        change_from=cases["view"].where(is_view, cases["rooms"].astype(str)),
        change_to=np.where(is_view, view, rooms.astype(str)),
        rises=(output(after) > output(cases)).astype(int),
    )


def tree(low=0, high=1):
    return [
        {"node": 0, "feature": "view=park", "threshold": 0.5, "at_most": 1, "above": 2},
        {"node": 1, "feature": "size", "threshold": 69, "at_most": 3, "above": 4},
        {"node": 2, "feature": "size", "threshold": 49, "at_most": 5, "above": 6},
        *({"node": node, "answer": high if node % 2 == 0 else low} for node in range(3, 7)),
    ]


def lines_of(cases, is_number):
    """An explanation of each kind, and of each kind of model both for all the cases and for each."""
    leaves = (-30, 35) if is_number else (0, 1)
    lines = [
        {"explanation": "formula", "case": None, "kind": "linear-model", "weights": WEIGHTS, "base": BASE},
        {"explanation": "tree", "case": None, "kind": "tree", "nodes": tree(*leaves)},
    ]
    for case in cases.itertuples():
        bars = {
            "size": 2.0 * (case.size - 65),
            "rooms": -15 * (case.rooms - 2.5),
            "view": 40 * (case.view == "park") - 13,
        }
        fields = {
            "bars": {"kind": "attribution", "weights": bars, "base": 5.5},
            "lengths": {"kind": "importance", "weights": {name: abs(bar) for name, bar in bars.items()}},
            "formulas": {"kind": "linear-model", "weights": WEIGHTS, "base": BASE},
            "trees": {"kind": "tree", "nodes": tree(*leaves)},
            "what-ifs": {"kind": "counterfactuals", "changes": [{"size": 130 - case.size}, {"view": "park"}]},
            "facts": {"kind": "values", "values": {"nearby price": case.output, "floor": "top"}},
        }
        lines += [{"explanation": name, "case": case.case, **given} for name, given in fields.items()]
    return lines


@dataclass
class Lab:
    """Change any part, and then `write` it."""

    settings: dict
    conditions: list
    cases: pd.DataFrame
    lines: list
    results: list = field(default_factory=list)

    @classmethod
    def of(cls, explanations=("bars",), question="predict-model", measure="accuracy", roles=None, **condition):
        cases, is_number = flats(roles or {"practice": 10, "pool": 30, "test": 20}), measure != "accuracy"
        answers = {"decide": ("sold", "price"), "predict-model": ("model", "output"), "predict-change": ("rises",)}
        shared = {"answer": answers[question][is_number], **condition}
        conditions = [{"name": name, "explanation": name, **shared} for name in explanations]
        return cls(
            settings={"question": question, "measure": measure, "features": FEATURES, "practice": 6},
            conditions=[{"name": "none", **shared}, *conditions],
            cases=with_changes(cases) if question == "predict-change" else cases,
            lines=[line for line in lines_of(cases, is_number) if line["explanation"] in explanations],
        )

    def write(self, folder="lab"):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        tables = [self.settings, *self.conditions]
        texts = ["".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()) for table in tables]
        (folder / "replay.toml").write_text("\n[[conditions]]\n".join(texts))
        self.cases.to_csv(folder / "cases.csv", index=False)
        (folder / "explanations.jsonl").write_text("".join(json.dumps(line) + "\n" for line in self.lines))
        if self.results:
            results = pd.DataFrame(self.results, columns=["condition", "people", "mean", "se"])
            results.to_csv(folder / "results.csv", index=False)
        return folder


def validated(folder, agents=(FEW_PEOPLE,), **options):
    return simevals.validate(folder, agents=agents, jobs=1, cache=False, **options)


def forecasts(folder, **options):
    return validated(folder, **options).conditions.set_index("condition")["predicted"]
