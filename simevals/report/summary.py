"""A result as tables in a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simevals.core.roles import SCORE, placebo_name
from simevals.report.audit import basis_of_findings, findings
from simevals.report.readings import (
    Reading,
    explained_arms,
    first_trained,
    leading_readings,
    listed_arms,
    readings_of,
)
from simevals.report.terminal import as_plain_text, grid
from simevals.report.wording import asks_for_number, describe_number, describe_protocol, score_decimals

if TYPE_CHECKING:
    from simevals.results.result import Result

_VERDICT_STYLES = {
    "helps": "bold green", "best bet": "green", "hurts": "bold red", "failed": "red", "undecided": "yellow",
    "small": "cyan",
}  # fmt: skip
_WIDE = 120  # columns, at which an interval fits beside its figure


def show_result(result: "Result", screen: Console) -> None:
    def say(text: str, style: str = "") -> None:
        screen.print(text, style=style, soft_wrap=not screen.is_terminal)

    if result.facts.get("ask", "outcome") != "outcome":
        say(f"Question: {result.facts['question']}")
    say(f"{_introduction(result)}\n")
    for reading in readings_of(result):
        say(reading.title, "bold")
        say(_about(reading))
        screen.print(_ranking(reading, wide=screen.width >= _WIDE))
        if reading.is_of_people:
            screen.print(_spread(reading))
    for table in _extras(result):
        screen.print(table)
    if len(leading_readings(result)) > 1 and explained_arms(result):
        screen.print(_side_by_side(result))
    notes = [*result.notes, *result.failures.values()]
    for note in notes:
        say(f"Note: {note}")
    audit = list(_audit(result))
    for line in audit:
        say(*line)
    say(f"\n{result.advice}" if notes or audit else result.advice, "bold")


def _audit(result: "Result") -> Iterator[tuple[str, str]]:
    """Lines, and their styles."""
    by_scenario = findings(result)
    if by_scenario:
        yield "\nWhat would reveal each kind of discrimination", "bold"
        yield basis_of_findings(result), ""
    for finding in by_scenario:
        yield f"{finding.scenario}: {finding.outcome}", ""
        if finding.meaning:
            yield f"  {finding.meaning}", "dim"
    if measured := result.facts.get("audited"):
        yield "\nYour model", "bold"
        yield f"{measured} This is no verdict on whether it is fair. The report has its plots.", ""


def summary_text(result: "Result") -> str:
    return as_plain_text(show_result, result)


def _introduction(result: "Result") -> str:
    facts = result.facts
    kind = " ".join(filter(None, ["synthetic" if facts["synthetic"] else "", facts["part"], "cases"]))
    if asks_for_number(facts):
        labels = describe_number(facts)
    elif facts["is_choice"]:
        labels = f"each a choice among {len(facts['classes'])}"
    else:
        labels = f"{facts['class_shares'][-1]:.2%} of them positive ({facts['classes'][-1]!r})"
    return f"{facts['task']}: {facts['cases']:,} {kind}, {labels}. Brackets are 95% intervals."


def _about(reading: Reading) -> str:
    facts = reading.result.facts
    if reading.is_of_people:
        unit = "in points" if reading.is_in_points else "cuts in the absolute error"
        return f"Agent {reading.agent}: {describe_protocol(reading.protocol, facts)}. Gains are {unit}."
    scale = "One bit halves its uncertainty" if asks_for_number(facts) else f"Label entropy {facts['entropy']:.3g} bits"
    return (
        f"Agent {reading.agent}, trained on {facts['training_cases']:,} cases "
        f"({reading.better} {reading.metric} is better). {scale}."
    )


def _figure(reading: Reading, column: str, value: float) -> str:
    """A figure from the column `score`, `gain` or `bits`, without its unit."""
    if column == "bits":
        places = max(3, 1 - int(np.floor(np.log10(0.02 * reading.result.facts["entropy"]))))
        return f"{value:+z.{places}f}"
    sign = "+z" if column == "gain" else ""
    if reading.is_in_points:
        return f"{100 * value:{sign}.0f}"
    return f"{value:{sign},.{score_decimals(reading.rows['score'])}f}"


def _interval(reading: Reading, row: Any, column: str, separator: str = " ") -> str:
    value, low, high = (_figure(reading, column, row[f"{column}{end}"]) for end in ("", "_low", "_high"))
    if column == "score" and reading.is_in_points:
        value += "%"
    return value if pd.isna(row[f"{column}_low"]) else f"{value}{separator}[{low}, {high}]"


def _styled(verdict: str) -> Text:
    return Text.assemble((verdict, _VERDICT_STYLES.get(verdict, "")))


def _ranking(reading: Reading, *, wide: bool) -> Table:
    rows = reading.scored_rows
    gap = " " if wide or reading.is_in_points else "\n"
    differences = ["gain", "bits"] if wide and not reading.is_of_people else [reading.column]
    lines: list[list[str | Text]] = []
    for name, row in rows[rows["role"] != "placebo"].iterrows():
        arm = str(name)
        is_explanation = row["role"] == "explanation"
        placebo = _figure(reading, reading.column, rows[reading.column][placebo_name(arm)]) if is_explanation else ""
        lines.append(
            [
                arm,
                _interval(reading, row, "score", gap),
                *("" if row["role"] == "baseline" else _interval(reading, row, column, gap) for column in differences),
                placebo,
                *([_p_value(row["p"])] if wide else []),
                _verdict(reading, arm, " " if wide else "\n"),
            ]
        )
    header = ["arm", reading.metric, *differences, "placebo", *(["p"] if wide else []), "verdict"]
    blanks = [""] * (len(header) - 2)
    lines += [[str(arm), *blanks, _styled("failed")] for arm in reading.rows.index.difference(rows.index)]
    return grid("", header, lines)


def _p_value(p: float) -> str:
    if pd.isna(p):
        return ""
    return f"{p:.3f}" if p >= 0.001 else "<.001"


def _verdict(reading: Reading, arm: str, separator: str) -> Text:
    row = reading.rows.loc[arm]
    verdict = _styled(str(row["verdict"])) if row["role"] == "explanation" else Text(f"({row['role']})", "dim")
    remarks = ["best bet"] if reading.is_best_bet(arm) else []
    remarks += [flag for flag in row["flags"] if flag != "not-validated"]  # a note says that once for all arms
    if pd.notna(reading.rows["cases_needed"][arm]):
        remarks.append(f"~{row['cases_needed']:,.0f} cases")
    return verdict + "".join(f",{separator}{remark}" for remark in remarks)


def _spread(reading: Reading) -> Table:
    rows = reading.part(reading.result.people, listed_arms(reading.result))
    unit = "%" if reading.is_in_points else ""
    low, high = ([_figure(reading, "score", score) + unit for score in rows[end]] for end in ("score_p10", "score_p90"))
    columns = {"arm": list(rows["arm"]), "8 in 10 people": list(map("{} to {}".format, low, high))}
    optional = {
        "follow a\nwrong model": ("over_reliance", ".0%"),
        "overrule a\nright model": ("under_reliance", ".0%"),
        str(rows["task_metric"].iloc[0]): ("task_score", ",.3f"),
    }
    for heading, (column, form) in optional.items():
        if rows[column].notna().any():
            columns[heading] = ["" if pd.isna(value) else f"{value:{form}}" for value in rows[column]]
    return grid("How simulated people behave", list(columns), zip(*columns.values(), strict=True))


def _side_by_side(result: "Result") -> Table:
    readings = leading_readings(result)
    lines: list[list[str | Text]] = []
    for arm in explained_arms(result):
        line: list[str | Text] = [arm]
        for reading in readings:
            gain = _figure(reading, reading.column, reading.rows[reading.column][arm])
            if reading.is_in_points:
                unit = "points"
            elif reading.is_of_people:
                unit = "off the error"
            else:
                unit = "bits"
            line += [f"{gain} {unit}", _styled(reading.outcome(arm))]
        lines.append(line)
    header = [heading for reading in readings for heading in (f"{reading.name}\n({reading.agent})", "")]
    return grid("Both readings", ["arm", *header], lines)


def _extras(result: "Result") -> Iterator[Table]:
    """What goes beside the verdicts, for the first agent of each reading that has it."""
    for reading in leading_readings(result):
        yield from _gains("What combinations add to their parts", reading, result.combinations, ["part", "verdict"])
        yield from _gains("Learning curves", reading, result.curves, ["training_cases"])
        yield from _gains("Sweeps (exploratory)", reading, result.sweeps, ["setting", "value", "verdict"])
        yield from _other_parts(reading)
    trained = first_trained(result)
    if trained is not None:
        yield from _gains("By subgroup (descriptive)", trained, _slices(result, "subgroup"), ["slice", "cases"])
        yield from _by_scenario(trained)
    if not result.explainers.empty:
        yield _explainers(result.explainers.set_index("arm"), result.disagreement, bool(result.study["diagnostics"]))


def _slices(result: "Result", by: str) -> pd.DataFrame:
    return result.slices if result.slices.empty else result.slices[result.slices["by"] == by]


def _gains(title: str, reading: Reading, table: pd.DataFrame, keys: list[str]) -> Iterator[Table]:
    rows = reading.part(table, explained_arms(reading.result))
    keys = ["arm", *keys]
    if rows.empty:
        return
    lines = [[*(str(row[key]) for key in keys), _interval(reading, row, reading.column)] for _, row in rows.iterrows()]
    gain = "points" if reading.is_in_points else reading.column
    yield grid(f"{title}: {reading.agent}", [key.replace("_", " ") for key in [*keys, gain]], lines)


def _other_parts(reading: Reading) -> Iterator[Table]:
    parts = reading.part(_slices(reading.result, "part"), [SCORE, *explained_arms(reading.result)])
    for part, rows in [] if parts.empty else parts.groupby("slice"):
        lines = [[row["arm"], _interval(reading, row, "score")] for _, row in rows.iterrows()]
        yield grid(f"{rows['cases'].iloc[0]:,} {part} cases: {reading.agent}", ["arm", reading.metric], lines)


def _by_scenario(reading: Reading) -> Iterator[Table]:
    arms = [arm for arm in listed_arms(reading.result) if reading.rows["role"][arm] in ("baseline", "explanation")]
    rows = reading.part(_slices(reading.result, "scenario"), arms)
    if rows.empty:
        return
    scores = rows.pivot(index="arm", columns="slice", values="score").loc[arms]
    lines = [
        [str(arm), *("" if pd.isna(score) else f"{score:.2f}" for score in arm_scores)]
        for arm, arm_scores in scores.iterrows()
    ]
    header = ["arm", *(f"{name} ({count:,})" for name, count in rows.groupby("slice")["cases"].first().items())]
    yield grid(f"{reading.metric.capitalize()} by scenario (descriptive): {reading.agent}", header, lines)


def _explainers(about: pd.DataFrame, pairs: pd.DataFrame, diagnosed: bool) -> Table:
    numbers = about.select_dtypes("number")
    if not pairs.empty:
        each = pairs.melt("top_k_overlap", ["first", "second"], value_name="arm")
        numbers.insert(1, "overlap_with_others", each.groupby("arm")["top_k_overlap"].mean())
    words = about[[] if diagnosed else ["method"]]  # there is no room for both
    lines = [
        [str(arm), *words.loc[arm], *("" if pd.isna(value) else f"{value:.2g}" for value in row)]
        for arm, row in numbers.iterrows()
    ]
    return grid("Explainers", ["arm", *(name.replace("_", " ") for name in [*words, *numbers])], lines)
