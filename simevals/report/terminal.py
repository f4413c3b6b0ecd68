"""Results and progress in a terminal. Users' text is never read as markup, nor sent as control characters."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from simevals.core.printable import printable
from simevals.core.roles import SCORE, placebo_name
from simevals.report.wording import asks_for_number, describe_number, score_decimals

if TYPE_CHECKING:
    from simevals.results.result import Result

_VERDICT_STYLES = {"helps": "bold green", "hurts": "bold red", "undecided": "yellow", "small": "cyan"}


class _PrintableConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def console(**options: Any) -> Console:
    made = _PrintableConsole(markup=False, highlight=False, emoji=False, **options)
    if not made.is_terminal:
        made.width = 140  # in a file or a pipe, rows should stay whole
    return made


@contextmanager
def progress_display(enabled: bool) -> Iterator[Callable[[str, int, int], None]]:
    errors = console(stderr=True)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=errors, transient=True, disable=not (enabled and errors.is_terminal)) as bar:
        line, logged = bar.add_task("Reading the data", total=None), set()

        def report(stage: str, done: int, total: int) -> None:
            bar.update(line, description=printable(stage), completed=done, total=total or None)
            if enabled and not errors.is_terminal and stage not in logged:
                logged.add(stage)
                errors.print(f"{stage}...")

        yield report


def grid(title: str, header: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    table = Table(
        title=Text(printable(title), "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    return table


def show_result(result: "Result", screen: Console) -> None:
    facts = result.facts
    kind = " ".join(filter(None, ["synthetic" if facts["synthetic"] else "", facts["part"], "cases"]))
    if asks_for_number(facts):
        labels = describe_number(facts)
    elif facts["is_choice"]:
        labels = f"each a choice among {len(facts['classes'])}"
    else:
        labels = f"{facts['class_shares'][-1]:.2%} of them positive ({facts['classes'][-1]!r})"
    scale = (
        "One bit halves an agent's uncertainty."
        if asks_for_number(facts)
        else f"Label entropy {facts['entropy']:.3g} bits."
    )
    if facts.get("ask", "outcome") != "outcome":
        screen.print(f"Question: {facts['question']}")
    screen.print(f"{facts['task']}: {facts['cases']:,} {kind}, {labels}. {scale} Brackets are 95% intervals.\n")
    places = max(3, 1 - int(np.floor(np.log10(0.02 * facts["entropy"]))))
    for agent, rows in result.table.groupby("agent", sort=False):
        screen.print(_ranking(str(agent), rows, facts["higher_is_better"], places, wide=screen.width >= 120))
    for table in _extras(result, places):
        screen.print(table)
    for note in [*result.notes, *result.failures.values()]:
        screen.print(f"Note: {note}", soft_wrap=not screen.is_terminal)
    screen.print(("\n" if result.notes else "") + result.advice, style="bold", soft_wrap=not screen.is_terminal)


def as_plain_text(result: "Result") -> str:
    show_result(result, console(file=(text := io.StringIO()), force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _interval(row: Any, name: str, form: str, separator: str = " ") -> str:
    value, low, high = (row[key] for key in (name, f"{name}_low", f"{name}_high"))
    return f"{value:{form}}" + ("" if pd.isna(low) else f"{separator}[{low:{form}}, {high:{form}}]")


def _ranking(agent: str, rows: pd.DataFrame, higher_is_better: bool, places: int, *, wide: bool) -> Table:
    by_arm, metric = rows[rows["verdict"] != "failed"].set_index("arm"), rows["metric"].iloc[0]
    digits, gap = score_decimals(rows["score"]), " " if wide else "\n"
    lines: list[list[str | Text]] = []
    for arm, row in by_arm[by_arm["role"] != "placebo"].sort_values("bits", ascending=False, kind="stable").iterrows():
        verdict = Text(row["verdict"] if row["role"] == "explanation" else f"({row['role']})")
        verdict.stylize(_VERDICT_STYLES.get(verdict.plain, "dim" if row["role"] != "explanation" else ""))
        remarks = [
            *row["flags"],
            *([] if pd.isna(row["cases_needed"]) else [f"~{row['cases_needed']:,.0f} cases"]),
        ]
        compared = row["role"] != "baseline"
        lines.append(
            [
                str(arm),
                _interval(row, "score", f",.{digits}f", gap),
                *([_interval(row, "gain", f"+z,.{digits}f") if compared else ""] if wide else []),
                _interval(row, "bits", f"+z.{places}f", gap) if compared else "",
                f"{by_arm.loc[placebo_name(str(arm)), 'bits']:+z.{places}f}" if row["role"] == "explanation" else "",
                "" if pd.isna(row["p"]) else f"{row['p']:.3f}" if row["p"] >= 0.001 else "<.001",
                verdict + "".join(f",{gap}{remark}" for remark in remarks),
            ]
        )
    blanks = [""] * (len(lines[0]) - 2)
    lines += [[arm, *blanks, Text("failed", "red")] for arm in rows.loc[rows["verdict"] == "failed", "arm"]]
    header = ["arm", metric, *(["gain"] if wide else []), "bits", "placebo", "p", "verdict"]
    return grid(f"Agent {agent} ({'higher' if higher_is_better else 'lower'} {metric} is better)", header, lines)


def _extras(result: "Result", places: int) -> Iterator[Table]:
    """What goes beside the verdicts, for the headline agent."""
    headline = result.table["agent"].iloc[0]
    explained = result.table.loc[result.table["role"] == "explanation", "arm"].unique()

    def bits_by(title: str, rows: pd.DataFrame, keys: list[str]) -> Iterator[Table]:
        if not rows.empty and not (shown := rows[(rows["agent"] == headline) & rows["arm"].isin(explained)]).empty:
            shown = shown.sort_values("arm", key=lambda arms: arms.map(list(explained).index), kind="stable")
            lines = [
                [*(str(row[key]) for key in keys), _interval(row, "bits", f"+z.{places}f")]
                for _, row in shown.iterrows()
            ]
            yield grid(title, [key.replace("_", " ") for key in [*keys, "bits"]], lines)

    yield from bits_by("What combinations add to their parts", result.combinations, ["arm", "part", "verdict"])
    yield from bits_by("Learning curves", result.curves, ["arm", "training_cases"])
    yield from bits_by("Sweeps (exploratory)", result.sweeps, ["arm", "setting", "value", "verdict"])
    if not result.slices.empty:
        yield from bits_by(
            "By subgroup (descriptive)", result.slices.query("by == 'subgroup'"), ["arm", "slice", "cases"]
        )
        if not (scenarios := result.slices.query("by == 'scenario' and agent == @headline")).empty:
            yield _by_scenario(scenarios, result.table)
        for part, rows in result.slices.query("by == 'part' and agent == @headline").groupby("slice"):
            lines = [
                [row["arm"], _interval(row, "score", ".3f")]
                for _, row in rows.iterrows()
                if row["arm"] in (SCORE, *explained)
            ]
            title = f"{rows['cases'].iloc[0]:,} {part} cases, agent {headline}"
            yield grid(title, ["arm", result.table["metric"].iloc[0]], lines)
    if not result.explainers.empty:
        yield _explainers(result.explainers.set_index("arm"), result.disagreement, bool(result.study["diagnostics"]))


def _by_scenario(rows: pd.DataFrame, table: pd.DataFrame) -> Table:
    arms = table.loc[table["role"].isin(["baseline", "explanation"]) & table["arm"].isin(rows["arm"]), "arm"].unique()
    scores, cases = rows.pivot(index="arm", columns="slice", values="score").loc[arms], rows.groupby("slice")["cases"]
    lines = [[str(arm), *(f"{score:.2f}" for score in arm_scores)] for arm, arm_scores in scores.iterrows()]
    header = ["arm", *(f"{name} ({count:,})" for name, count in cases.first().items())]
    return grid(f"{table['metric'].iloc[0].capitalize()} by scenario (descriptive)", header, lines)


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
