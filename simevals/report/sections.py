"""The report's figures and tables, by section. The page and the exported files are both made from these."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simevals.core.roles import placebo_name
from simevals.report import figures
from simevals.report.blindness import BLIND, BLIND_BELOW, DETECTS, UNCLEAR, detection
from simevals.report.readings import (
    METRIC_NAMES,
    Reading,
    baseline_arm,
    explained_arms,
    first_trained,
    leading_readings,
    listed_arms,
    readings_of,
)
from simevals.report.wording import describe_protocol, verdict_rules
from simevals.scoring.wording import in_words

if TYPE_CHECKING:
    from simevals.results.result import Result

_FLAGS = {
    "clutter": "it is below the baseline, but so is its placebo, so the loss comes from the extra columns alone",
    "metric-disagrees": "the task's own metric tells a different story from bits",
    "not-above-data": "it beats the score, but not the data alone, so it may only win back what the score costs",
    "encodes-label": "it gives the label away, so it is kept off the shortlist",
    "shows-answer": "the model's answer, which is what is asked for, can be read off it",
    "oracle-failed": "even the positive control shows no gain, so this study cannot separate methods",
    "failed": "the explainer failed, so it was not scored",
    "raises-reliance": "simulated people follow the model more with it, whether the model is right or wrong",
    "not-validated": "it lies outside the human studies that the agent was validated on",
}
_PLACEBO = "A placebo is the same explanation made irrelevant to the case."
_BEST_BET = (
    "A best bet is shortlisted though undecided: the simulation finds a gain that matters, but one that is within "
    "the forecast's own error. Only a human study can settle it."
)
_SLICES = {
    "scenario": "By scenario",
    "subgroup": "By subgroup",
    "part": "Other kinds of case",
    "model": "Where the model is right and wrong",
}


@dataclass(frozen=True)
class Sheet:
    name: str
    title: str
    frame: pd.DataFrame
    folded: bool = False  # a figure already shows it


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    make: Callable[[], Figure]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    text: str
    sheets: list[Sheet] = field(default_factory=list)
    drawing: Drawing | None = None
    points: list[str] = field(default_factory=list)


def interval_drawings(result: "Result") -> list[Drawing]:
    """The page's first figure comes first. The others are only exported."""
    drawings = []
    leading = leading_readings(result)
    if len(leading) > 1:
        caption = (
            f"How much each arm helps {in_words([reading.who for reading in leading])}, with 95% intervals. {_PLACEBO}"
        )
        drawings.append(Drawing("readings", caption, partial(figures.readings_figure, leading)))
    for reading in readings_of(result):
        caption = f"How much each arm helps {reading.who}, with 95% intervals. {_PLACEBO}"
        for name, measure in (("arms", reading.column), ("arms-metric", "score")):
            make = partial(figures.interval_figure, reading, measure)
            drawings.append(Drawing(_numbered(name, reading), caption, make))
    return drawings


def sections(result: "Result") -> list[Section]:
    makers = (_verdicts, _people, _combinations, _flags, _slices, _curves, _sweeps, _pairs, _explainers)
    return [section for make in makers for section in make(result)]


def verdict_sheet(reading: Reading) -> Sheet:
    rows, column = reading.rows, reading.column
    table = rows[rows["role"] != "placebo"].copy()
    table.loc[table["role"] == "baseline", table.columns.str.match("gain|bits")] = np.nan
    table["verdict"] = table["verdict"].where(table["role"] == "explanation", "(" + table["role"] + ")")
    for name in _ranged(column):
        table[f"placebo_{name}"] = rows[name].reindex(table.index.map(placebo_name)).to_numpy()
    in_metric = _ranged("score") if reading.is_of_people else [*_ranged("score"), *_ranged("gain")]
    columns = ["verdict", *_ranged(column), *_ranged(f"placebo_{column}"), "p", *in_metric, "cases_needed"]
    table = _named_metric(table[columns].dropna(axis=1, how="all").reset_index(), reading)
    is_headline = reading.place == 0 and len(readings_of(reading.result)) > 1
    title = f"{reading.name}: {reading.who}" + (", the headline" if is_headline else "")
    return Sheet(_numbered("verdicts", reading), title, table)


def _ranged(column: str) -> list[str]:
    return [column, f"{column}_low", f"{column}_high"]


def _numbered(name: str, reading: Reading) -> str:
    """An agent's name is the user's text, and so is kept out of file names."""
    return f"{name}-agent-{reading.place + 1}" if reading.place else name


def _named_metric(frame: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    ends = ("", "_low", "_high", "_sd", "_p10", "_p90")
    return frame.rename(columns={f"score{end}": f"{reading.metric_name}{end}" for end in ends})


def _sheet_for(reading: Reading, name: str, title: str, table: pd.DataFrame, folded: bool = False) -> Sheet:
    """The rows of every agent of this reading, without the columns that only the other reading fills."""
    alike = [other.agent for other in readings_of(reading.result) if other.is_of_people == reading.is_of_people]
    rows = table[table["agent"].isin(alike)].dropna(axis=1, how="all")
    if len(leading_readings(reading.result)) > 1:
        title = f"{title} ({reading.name.lower()})" if title else reading.title
    return Sheet(_numbered(name, reading), title, rows, folded)


def _verdicts(result: "Result") -> Iterator[Section]:
    leading = leading_readings(result)
    baseline = baseline_arm(result)
    points = []
    for reading in leading:
        if not reading.is_of_people:
            basis = (
                f"bits: the drop in held-out log loss from the {baseline} arm. {reading.better.capitalize()} "
                f"{reading.metric_name} is better"
            )
        elif reading.is_in_points:
            basis = f"the gain in simulated people's accuracy over the {baseline} arm, where 0.05 is five points"
        else:
            basis = f"the gain over the {baseline} arm: the cut in simulated people's absolute error"
        points.append(f"{reading.name} goes by {basis}.")
    if len(leading) > 1 and any(reading.is_in_points and reading.protocol["mix"] == "balanced" for reading in leading):
        points.append("People meet each answer equally often, and trained agents meet the task's own mix of cases.")
    if any(leading[0].is_best_bet(arm) for arm in result.shortlist):
        points.append(_BEST_BET)
    text = (
        f"{verdict_rules(leading)} Tests are one-sided at 0.025, with Holm's correction. Undecided is not a null. "
        "A positive gain is always an improvement."
    )
    yield Section("verdicts", "Verdicts", text, [*map(verdict_sheet, readings_of(result))], points=points)


def _people(result: "Result") -> Iterator[Section]:
    populations = [reading for reading in readings_of(result) if reading.is_of_people]
    if not populations:
        return
    sheets = []
    for reading in populations:
        rows = reading.part(result.people, listed_arms(result))
        task_metric = str(rows["task_metric"].iloc[0])
        rows = rows.rename(columns={"task_score": METRIC_NAMES.get(task_metric, task_metric)})
        rows = _named_metric(rows.drop(columns=["metric", "task_metric"]).dropna(axis=1, how="all"), reading)
        sheets.append(Sheet(_numbered("people", reading), f"The spread over {reading.who}", rows, folded=True))
    text = (
        "These are forecasts; nobody took part. The spread includes the luck of the trials, as a real sample's would."
    )
    if result.people["over_reliance"].notna().any():
        text += (
            " Over-reliance is following the model where it is wrong, and under-reliance is overruling it where it is "
            "right. Trusting the model more trades one for the other."
        )
    points = [f"{reading.agent}: {describe_protocol(reading.protocol, result.facts)}." for reading in populations]
    drawing = Drawing("people", f"For {populations[0].who}.", partial(figures.spread_figure, populations[0]))
    yield Section("people", "How simulated people behave", text, sheets, drawing, points)


def _combinations(result: "Result") -> Iterator[Section]:
    if result.combinations.empty:
        return
    text = (
        "A combined arm shows all its parts at once. Here it is judged as any arm is, but with a part as the baseline: "
        "it helps if it adds enough to that part to matter. Tests are one-sided at 0.025, with Holm's correction over "
        "each agent's rows. The intervals are not corrected."
    )
    sheets = []
    for reading in leading_readings(result):
        columns = ["arm", "part", "agent", "verdict", *_ranged(reading.column), "p", "cases_needed"]
        sheets.append(_sheet_for(reading, "combinations", "", result.combinations[columns]))
    yield Section("combinations", "Combinations", text, sheets)


def _flags(result: "Result") -> Iterator[Section]:
    raised = result.table.explode("flags").dropna(subset="flags").groupby(["flags", "arm"], sort=False)["agent"]
    alike: dict[tuple[str, str], list[str]] = {}
    for (flag, arm), agents in raised:
        alike.setdefault((str(flag), in_words(list(agents))), []).append(str(arm))
    points = []
    for (flag, by), arms in alike.items():
        subject = f"{arms[0]} is" if len(arms) == 1 else f"Each of {in_words(arms)} is"
        points.append(f"{subject} flagged {flag} for {by}" + (f": {_FLAGS[flag]}." if flag in _FLAGS else "."))
    text = "" if points else "No arm is flagged."
    yield Section("flags", "Flags and notes", text, points=[*points, *result.notes, *result.failures.values()])


def _curves(result: "Result") -> Iterator[Section]:
    reading = first_trained(result)
    if reading is not None and not result.curves.empty and explained_arms(result):
        caption = f"Each arm with its 95% band, and its placebo dashed, for {reading.who}."
        yield Section(
            "curves",
            "Learning curves",
            "A person learns from a few dozen cases, not thousands. A gain that appears only late may be out of reach.",
            [Sheet("curves", "Every point", result.curves.drop(columns="role"), folded=True)],
            Drawing("curves", caption, partial(figures.curve_figure, reading)),
        )


def _sweeps(result: "Result") -> Iterator[Section]:
    if result.sweeps.empty or not explained_arms(result):
        return
    sweeps = result.sweeps.loc[result.sweeps["role"] == "explanation"]
    leading = leading_readings(result)
    for reading in leading:
        name = _numbered("sweeps", reading)
        columns = ["agent", "arm", "setting", "value", *_ranged(reading.column)]
        caption = f"For {reading.who}, with 95% intervals. Filled dots help or hurt."
        yield Section(
            name,
            f"Sweeps: {reading.name.lower()}" if len(leading) > 1 else "Sweeps",
            "The study again with one limit on the screen changed. Verdicts are not corrected across settings.",
            [_sheet_for(reading, "sweeps", "Every setting", sweeps[[*columns, "verdict"]], folded=True)],
            Drawing(name, caption, partial(figures.sweep_figure, reading)),
        )


def _pairs(result: "Result") -> Iterator[Section]:
    if result.pairs.empty:
        return
    points, sheets = [], []
    for reading in leading_readings(result):
        pairs = result.pairs[(result.pairs["agent"] == reading.agent) & result.pairs["different"]]
        first_leads = pairs[reading.column] > 0
        better = pairs["first"].where(first_leads, pairs["second"])
        worse = pairs["second"].where(first_leads, pairs["first"])
        leads = [
            f"{arm} is ahead of {in_words(list(worse[better == arm]))}"
            for arm in explained_arms(result)
            if (better == arm).any()
        ]
        points.append(f"For {reading.who}, {'; '.join(leads) or 'no two explanations can be told apart'}.")
        sheets.append(_sheet_for(reading, "pairs", "Every pair", result.pairs, folded=len(result.pairs) > 6))
    text = "After Holm's correction. In a table, a positive difference favours the first."
    yield Section("pairs", "Pairwise comparisons", text, sheets, points=points)


def _slices(result: "Result") -> Iterator[Section]:
    """Simulated people are broken down only by part, so the first trained agent stands for the rest."""
    arms = listed_arms(result)
    breakdowns: dict[str, list[tuple[Reading, pd.DataFrame]]] = {}
    for reading in leading_readings(result):
        slices = reading.part(result.slices, arms)
        for by in [] if slices.empty else slices["by"].unique():
            rows = slices[slices["by"] == by].drop(columns="by").dropna(axis=1, how="all")
            rows = rows.sort_values("slice", kind="stable").set_index("slice").rename_axis(by).reset_index()
            breakdowns.setdefault(by, []).append((reading, rows))
    for by in sorted(breakdowns, key=lambda by: (by == "model", by)):
        yield _breakdown(by, breakdowns[by], arms)


def _breakdown(by: str, tables: list[tuple[Reading, pd.DataFrame]], arms: list[str]) -> Section:
    (reading, rows) = tables[0]
    title = _SLICES.get(by, f"By {by}")
    sheets = [
        Sheet(
            _numbered(f"by-{by}", each) if place else f"by-{by}",
            f"Every arm in every slice, for {each.who}",
            _named_metric(table, each),
            folded=len(table) > 48 or by in ("model", "scenario"),
        )
        for place, (each, table) in enumerate(tables)
    ]
    text = f"For {in_words([each.who for each, _ in tables])}. These breakdowns describe; they carry no verdicts."
    if by == "scenario" and "score" in rows:
        return _scenarios(reading, rows, arms, sheets[0], text)
    if by == "model":
        text = (
            f"Over-reliance is how often {reading.who} follows the model where it is wrong, and under-reliance "
            "how often it overrules the model where it is right. Trusting the model more trades one for the other."
        )
        sheets.insert(0, Sheet("reliance", "", reading.part(reading.result.reliance, arms)))
    return Section(f"by-{by}", title, text, sheets)


def _scenarios(reading: Reading, slices: pd.DataFrame, arms: list[str], sheet: Sheet, text: str) -> Section:
    result = reading.result
    scores = slices.pivot(index="arm", columns="scenario", values="score").reindex(arms)
    found = detection(reading, arms)
    if not found.empty and result.facts.get("scenarios"):
        scores = scores[[name for name in result.facts["scenarios"] if name in scores]]  # each holds its sound twins
    missed = scores.map(lambda _: False)
    points = []
    sheets = [sheet]
    chance = {"accuracy": 1 / max(len(result.facts["classes"]), 1), "auc": 0.5}.get(reading.metric)
    caption = f"Held-out {reading.metric_name} in each scenario; darker is better"
    caption += "." if chance is None else f", and white is no better than a guess ({chance:.2g})."
    if not found.empty:
        phrases = {DETECTS: "detects", BLIND: "is blind to", UNCLEAR: "is undecided on"}
        for arm, rows in found.groupby("arm", sort=False):
            named = {finding: list(rows.loc[rows["reading"] == finding, "scenario"]) for finding in phrases}
            points.append(
                f"{arm} " + "; ".join(f"{phrases[key]} {in_words(named[key])}" for key in named if named[key]) + "."
            )
            missed.loc[arm] = missed.columns.isin(named[BLIND])
        text += (
            f" An arm detects a scenario if the agent answers “{result.facts['classes'][-1]}” there more often than it "
            f"raises false alarms, after Holm's correction. It is blind if the excess is surely under "
            f"{BLIND_BELOW:.0%}."
        )
        caption += " ✗ marks a blind spot, where even a high rate comes from false alarms."
        sheets.insert(0, Sheet("detection", "Detection against false alarms", found, folded=True))
    make = partial(figures.scenario_figure, scores, missed, result.facts["higher_is_better"], chance)
    drawing = Drawing("by-scenario", caption, make) if scores.notna().any(axis=None) else None
    return Section("by-scenario", _SLICES["scenario"], text, sheets, drawing, points)


def _explainers(result: "Result") -> Iterator[Section]:
    if not result.disagreement.empty:
        text = (
            "How alike two attributions are on the same case: the share of features shown by both, the rank "
            "correlation of all weights' sizes, and agreement in sign where both show a feature."
        )
        sheet = Sheet("disagreement", "Every pair", result.disagreement, len(result.disagreement) > 10)
        yield Section("disagreement", "Disagreement", text, [sheet])
    if not result.explainers.empty:
        text = "What each arm computed, and at what cost. None of this enters a verdict."
        yield Section(
            "explainers", "Explainers", text, [Sheet("explainers", "", result.explainers.drop(columns="kind"))]
        )
