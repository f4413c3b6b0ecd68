"""One study of a suite, as rows of the long table. Whatever goes wrong becomes a row too."""

import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from simevals.cache.keys import Keys
from simevals.core.errors import SimEvalsError, Unsuited
from simevals.core.roles import DATA, SCORE, Combination
from simevals.engine.plan import task_of
from simevals.engine.record import model_name
from simevals.plugins import registry
from simevals.plugins.combining import lined_up
from simevals.plugins.compatibility import declares, misfit
from simevals.plugins.loading import load_study, preset_arms, preset_of
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study
from simevals.results.folder import REPORT
from simevals.results.restoring import combinations_of
from simevals.results.result import Result
from simevals.suites.suite import SuiteColumn

Row = dict[str, Any]
LeftOut = dict[str, tuple[str, str]]  # each arm's status, and the reason
Runner = Callable[[Study, Callable[[str, str], Path]], tuple[Result, Path | None]]
_ESTIMATES = ("score", "gain", "bits", "over_placebo", "over_data")
_INTERVALS = [f"{name}{end}" for name in _ESTIMATES for end in ("", "_low", "_high")]
_NUMBERS = [*_INTERVALS, "p", "ms_per_case", "deletion", "random_deletion", "log_loss", "entropy", "margin", "cases"]
_TEXTS = ["status", "reason", "metric", "verdict", "flags", "cases_digest", "source", "report"]
COLUMNS = ["study", "task", "data", "model", "seed", "agent", "arm", "role", "synthetic", *_TEXTS, *_NUMBERS]


def long_table(rows: Sequence[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(_NUMBERS, float))
    words = ["agent", *_TEXTS]
    return table.assign(
        **{name: table[name].astype(object).fillna("").astype(str) for name in words},
        synthetic=table.synthetic.eq(True),
    )


def study_rows(column: SuiteColumn, seed: int, explainers: Sequence[Any], run: Runner, out: Path | None) -> list[Row]:
    every = arms_of(column, explainers)
    arms = {arm.name: arm for arm in every if isinstance(arm, Plugin)}
    combinations = [arm for arm in every if isinstance(arm, Combination)]
    left_out: LeftOut = {}
    rows: list[Row] = []
    about = column.about
    try:
        task = task_of(column.task)
        about["model"] = model_name(task)
        left_out = {name: ("inapplicable", why) for name, plugin in arms.items() if (why := misfit(plugin, task))}
        settings = {
            key: value for key, value in preset_of(column.task["name"]).items() if key != "task"
        } | column.settings
        while remaining := [plugin for name, plugin in arms.items() if name not in left_out]:
            whole = [combination for combination in combinations if left_out.keys().isdisjoint(combination.parts)]
            study = load_study(task, [*settings.items(), ("explainers", [*remaining, *whole]), ("seed", seed)])
            try:
                result, folder = run(study, lambda _, identity: _folder(out, column, seed, identity))
            except Unsuited as error:
                if not error.reasons.keys() & (arms.keys() - left_out.keys()):
                    raise
                left_out |= {
                    name: _status(arms[name], task.shows, why, error.failed) for name, why in error.reasons.items()
                }
                continue
            failures = {name: why for name, why in result.failures.items() if name in arms}
            left_out |= {name: _status(arms[name], task.shows, why, True) for name, why in failures.items()}
            report = "" if folder is None or out is None else (folder.relative_to(out) / REPORT).as_posix()
            rows = [row | {"report": report} for row in _rows_of(result, column)]
            break
    except SimEvalsError as error:
        left_out = dict.fromkeys(arms, ("failed", str(error))) | left_out
    rows += [
        {"arm": name, "role": "explanation", "status": status, "reason": why}
        for name, (status, why) in _with_combinations(left_out, combinations).items()
    ]
    return [{**about, "seed": seed, "source": "this run"} | row for row in rows]


def arms_of(column: SuiteColumn, explainers: Sequence[Any]) -> list[Plugin | Combination]:
    """A bare name takes the options that the column gives it, or else those of the task's preset."""
    column_arms = {registry.name_of(given): given for given in column.explainers}
    entries = lined_up(explainers, preset_arms(column.task["name"]) | column_arms)
    return [entry if isinstance(entry, Combination) else registry.resolve("explainer", entry) for entry in entries]


def _with_combinations(left_out: LeftOut, combinations: Sequence[Combination]) -> LeftOut:
    """A combination is left out for the same reason as the first of its parts that is."""
    whole = dict(left_out)
    for combination in combinations:
        reasons = [left_out[part] for part in combination.parts if part in left_out]
        if reasons:
            whole[combination.name] = reasons[0]
    return whole


def _status(explainer: Plugin, shows: str | None, why: str, failed: bool) -> tuple[str, str]:
    """A plain function is written for tables, unless it says otherwise."""
    return "failed" if failed and (shows in ("tables", None) or declares(explainer)) else "inapplicable", why


def _folder(out: Path | None, column: SuiteColumn, seed: int, identity: str) -> Any:
    slug = re.sub(r"[^a-z0-9]+", "-", column.name.lower()).strip("-")[:60]
    return out and out / "studies" / f"{slug}-seed{seed}-{identity[:8]}"


def _rows_of(result: Result, column: SuiteColumn) -> list[Row]:
    facts, costs = result.facts, result.explainers.set_index("arm").to_dict("index")
    for combination in combinations_of(result):
        costs[combination.name] = {"ms_per_case": sum(costs[part]["ms_per_case"] for part in combination.parts)}
    shared = {
        "synthetic": facts["synthetic"],
        "entropy": facts["entropy"],
        "margin": facts["margin"],
        "cases": facts["cases"],
        "status": "ok",
        "cases_digest": _cases_digest(result, column),
    }
    kept = result.table[result.table["role"].isin(["baseline", "explanation"]) & (result.table["verdict"] != "failed")]
    return [
        {**costs.get(row["arm"], {}), **row, **shared} | {"flags": ", ".join(row["flags"])}
        for row in kept.to_dict("records")
    ]


def _cases_digest(result: Result, column: SuiteColumn) -> str:
    """What must be the same for two runs' methods to be compared.

    SimEvals' version vouches for its own tasks and agents, so there whole numbers and names are enough, and they are
    the same on every machine. The user's data and code may have been edited, so they count by all that they gave.
    """
    text = result.cases[["row", "label", "group", "fold"]].to_csv(lineterminator="\n")
    if "data" in column.task or not registry.is_built_in("task", column.task["name"]):
        text += str(Keys().of(result.cases, result.shown.filter(regex=f"^({DATA}|{SCORE})/")))
    users_agents = [agent["as"] for agent in result.study["agents"] if not registry.is_built_in("agent", agent["name"])]
    if users_agents:
        predictions = result.predictions
        on_baselines = predictions[predictions["agent"].isin(users_agents) & predictions["arm"].isin([DATA, SCORE])]
        text += str(Keys().of(on_baselines.reset_index(drop=True)))
    return hashlib.sha256(text.encode()).hexdigest()[:12]
