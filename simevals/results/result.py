"""A study's result, and how it is saved and loaded."""

import json
import os
import warnings
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from simevals.cache.store import write_atomically
from simevals.core.errors import SimEvalsError, blaming
from simevals.results.facts import Facts
from simevals.results.folder import (
    FORMAT,
    PER_CASE,
    REPORT,
    REPORT_FILES,
    RESULTS,
    claim_folder,
    read_document,
    unfinished_mark,
)
from simevals.results.repeats import with_repeats, without_repeats
from simevals.scoring.records import with_empty_as_float

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLUMNS = [
    "arm", "role", "agent", "metric", "score", "score_low", "score_high", "gain", "gain_low", "gain_high",
    "bits", "bits_low", "bits_high", "p", "verdict", "flags", "cases_needed", "detectable",
    "over_placebo", "over_placebo_low", "over_placebo_high", "over_data", "over_data_low", "over_data_high", "log_loss",
]  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a study found. `run`, `evaluate` and `load` make one, and docs/results.md describes its columns.

    Attributes:
        identity: A digest of the settings and the findings.
        study, facts: The resolved settings; sizes, the margin and versions.
        shortlist, contenders, advice: The first agent's conclusion.
        notes, failures: What to be careful of; each failed arm's error.
        table: A row for each arm and agent, with its verdict.
        pairs, combinations: Every two explanation arms; each combined arm against its parts.
        slices, reliance, curves, sweeps: The result by kind of case, by training size and under other limits.
        people, simulated: What simulated participants did under each arm, in summary and in detail.
        disagreement, explainers: How alike the explanations are; their methods and costs.
        predictions, cases, shown: For each case, the agents' beliefs, the truth, and what was on the screen.
        audited: In an audit that was given a fitted model, each arm's drawing of that model.

    >>> task = simevals.get_task("fraud", cases=400, model="logistic")
    >>> result = simevals.run(task, explainers=["shap"], agents=["linear"], jobs=1)
    >>> result.table.set_index("arm")["role"].to_dict()
    {'data': 'reference', 'score': 'baseline', 'shap': 'explanation', 'shap-placebo': 'placebo'}
    """

    identity: str
    study: dict[str, Any]
    facts: Facts
    shortlist: list[str]
    contenders: list[str]
    advice: str
    notes: list[str]
    failures: dict[str, str]
    table: pd.DataFrame
    pairs: pd.DataFrame
    combinations: pd.DataFrame
    slices: pd.DataFrame
    reliance: pd.DataFrame
    people: pd.DataFrame
    curves: pd.DataFrame
    sweeps: pd.DataFrame
    disagreement: pd.DataFrame
    explainers: pd.DataFrame
    predictions: pd.DataFrame
    simulated: pd.DataFrame
    cases: pd.DataFrame
    shown: pd.DataFrame
    audited: pd.DataFrame

    def __repr__(self) -> str:
        from simevals.report.summary import summary_text

        return summary_text(self)

    def _repr_html_(self) -> str:
        from simevals.report.writing import notebook_page

        return notebook_page(self)

    def plot(self, agent: str | None = None, *, measure: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """Each arm's interval beside its placebo's. With no arguments, both readings are drawn side by side.

        Args:
            agent: By default the first; for "bits", the first trained one.
            measure: "bits", or the "gain" or "score" in the agent's metric. By default, what its verdicts go by.
            ax: Axes to draw one agent's reading on.
        """
        from simevals.report.figures import result_figure

        return result_figure(self, agent, measure, ax)

    def save(self, folder: str | os.PathLike[str], *, report: bool = True) -> None:
        """Write the result, and then its report. A report that cannot be made is only a warning.

        A report that is there without its gallery stays so, and any figures and tables beside it are made again.
        """
        folder = Path(folder)
        claim_folder(folder, self.identity)
        with blaming(f"Writing to {folder}", "Check that there is room, or choose another folder."):
            _write(self, folder)
        if not report:
            return
        try:
            with blaming("Loading the report's libraries"):
                from simevals.report.writing import refresh_files, write_report
            write_report(self, folder / REPORT)
            refresh_files(self, folder / REPORT_FILES)
        except SimEvalsError as error:
            warnings.warn(f"The result is saved in {folder}, but its report is not up to date. {error}", stacklevel=2)


def _write(result: Result, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = unfinished_mark(folder, result.identity)
    unfinished.touch()
    document: dict[str, Any] = {"format": FORMAT}
    for field in fields(result):
        value = getattr(result, field.name)
        if field.name in PER_CASE:
            write_atomically(folder / f"{field.name}.parquet", without_repeats(value).to_parquet)
        elif isinstance(value, pd.DataFrame):
            document[_key(field.name)] = _records(value)
        else:
            document[field.name] = value
    # Written last, so that a folder that has this file is complete.
    text = json.dumps(document, indent=1, allow_nan=False, ensure_ascii=False)
    write_atomically(folder / RESULTS, lambda path: path.write_text(text, encoding="utf-8"))
    unfinished.unlink(missing_ok=True)


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a run's folder.

    Args:
        folder: One that `run(out=...)` or `Result.save` wrote, in this version or an earlier one.

    >>> task = simevals.get_task("fraud", cases=400, model="logistic")
    >>> result = simevals.run(task, explainers=["shap"], agents=["linear"], jobs=1)
    >>> result.save("runs/first", report=False)
    >>> simevals.load("runs/first").advice == result.advice
    True
    """
    folder = Path(folder)
    document = {"combinations": [], "people": [], **read_document(folder)}  # format 1 had none
    parts: dict[str, Any] = {}
    with blaming(f"Reading {folder}", "Run the study again."):
        for field in fields(Result):
            if field.name == "simulated" and document["format"] == 1:
                parts[field.name] = no_trials()
            elif field.name == "audited" and "audited" not in document["facts"]:
                parts[field.name] = drawings_table([])
            elif field.name in PER_CASE:
                parts[field.name] = with_repeats(pd.read_parquet(folder / f"{field.name}.parquet"))
            elif field.name == "table":
                parts[field.name] = main_table(document["rows"])
            elif field.type == pd.DataFrame:
                parts[field.name] = with_empty_as_float(pd.DataFrame(document[field.name]))
            else:
                parts[field.name] = document[field.name]
        result = Result(**parts)
        has_facts = {"classes", "shown"} <= result.facts.keys()
        if result.table.empty or not has_facts or "task" not in result.study:
            raise ValueError(f"parts of {RESULTS} are missing")
    return result


def opened(run: Result | str | os.PathLike[str]) -> Result:
    return run if isinstance(run, Result) else load(run)


def main_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Format 1 had no `over_data` or `log_loss`, and they are left empty."""
    may_be_empty = ["bits", "bits_low", "bits_high", "p", *COLUMNS[COLUMNS.index("cases_needed") :]]
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(may_be_empty, float))


def no_trials() -> pd.DataFrame:
    """`predictions` without a trained agent, or `simulated` without simulated people."""
    return pd.DataFrame({"arm": pd.array([], "str"), "agent": pd.array([], "str"), "case": np.empty(0, int)})


def drawings_table(rows: list[tuple[str, str, str]]) -> pd.DataFrame:
    """For `audited`: an arm, its card as JSON, and the reason if it has none."""
    return pd.DataFrame(rows, columns=["arm", "card", "reason"], dtype="str")


def _key(name: str) -> str:
    return "rows" if name == "table" else name


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
