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
from simevals.report.rows import agent_rows, agents_of, baseline_arm, explained_arms, headline_part, metric_of
from simevals.report.wording import verdict_rules
from simevals.scoring.advice import in_words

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
}
_BITS = ["bits", "bits_low", "bits_high"]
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
    """The headline first. The others are only exported."""
    caption = (
        "How much each arm helps the {} agent, with 95% intervals. "
        "A placebo is the same explanation made irrelevant to the case."
    )
    return [
        Drawing(_numbered(name, place), caption.format(agent), partial(figures.interval_figure, result, agent, measure))
        for place, agent in enumerate(agents_of(result))
        for name, measure in (("arms", "bits"), ("arms-metric", "score"))
    ]


def sections(result: "Result") -> list[Section]:
    makers = (_verdicts, _combinations, _flags, _slices, _curves, _sweeps, _pairs, _explainers)
    return [section for make in makers for section in make(result)]


def _numbered(name: str, place: int) -> str:
    """An agent's name is the user's text, and so is kept out of file names."""
    return f"{name}-agent-{place + 1}" if place else name


def _named_metric(frame: pd.DataFrame, result: "Result") -> pd.DataFrame:
    return frame.rename(columns={f"score{end}": f"{metric_of(result)}{end}" for end in ("", "_low", "_high")})


def _verdicts(result: "Result") -> Iterator[Section]:
    sheets = []
    for place, agent in enumerate(agents_of(result)):
        rows = agent_rows(result, agent)
        table = rows[rows["role"] != "placebo"].copy()
        table.loc[table["role"] == "baseline", table.columns.str.match("gain|bits")] = np.nan
        table["verdict"] = table["verdict"].where(table["role"] == "explanation", "(" + table["role"] + ")")
        for column in _BITS:
            table[f"placebo_{column}"] = rows[column].reindex(table.index.map(placebo_name)).to_numpy()
        bits, metric = (table.columns[table.columns.str.match(names)] for names in ("bits|placebo", "score|gain"))
        table = table[["verdict", *bits, "p", *metric, "cases_needed"]].dropna(axis=1, how="all")
        title = f"Agent {agent}" + (" (headline)" if not place and len(agents_of(result)) > 1 else "")
        sheets.append(Sheet(_numbered("verdicts", place), title, _named_metric(table.reset_index(), result)))
    text = (
        f"Verdicts go by bits: the drop in held-out log loss from the {baseline_arm(result)} arm. "
        f"{verdict_rules(result)} Tests are one-sided at 0.025, with Holm's correction. Undecided is not a null. "
        f"{'Higher' if result.facts['higher_is_better'] else 'Lower'} {metric_of(result)} is better, and a "
        "positive gain is always an improvement."
    )
    yield Section("verdicts", "Verdicts", text, sheets)


def _combinations(result: "Result") -> Iterator[Section]:
    if result.combinations.empty:
        return
    text = (
        "A combined arm shows all its parts at once. Here it is judged as any arm is, but with a part as the baseline: "
        "it helps if it adds enough to that part to matter. Tests are one-sided at 0.025, with Holm's correction over "
        "each agent's rows. The intervals are not corrected."
    )
    columns = ["arm", "part", "agent", "verdict", *_BITS, "p", "cases_needed"]
    table = result.combinations[columns].dropna(axis=1, how="all")
    yield Section("combinations", "Combinations", text, [Sheet("combinations", "", table)])


def _flags(result: "Result") -> Iterator[Section]:
    raised = result.table.explode("flags").dropna(subset="flags").groupby(["arm", "flags"], sort=False)["agent"]
    points = [
        f"{arm} is flagged {flag} for {in_words(list(agents))}" + (f": {_FLAGS[flag]}." if flag in _FLAGS else ".")
        for (arm, flag), agents in raised
    ]
    text = "" if points else "No arm is flagged."
    yield Section("flags", "Flags and notes", text, points=[*points, *result.notes, *result.failures.values()])


def _curves(result: "Result") -> Iterator[Section]:
    if not result.curves.empty and explained_arms(result):
        caption = f"Each arm with its 95% band, and its placebo dashed, for the {agents_of(result)[0]} agent."
        yield Section(
            "curves",
            "Learning curves",
            "A person learns from a few dozen cases, not thousands. A gain that appears only late may be out of reach.",
            [Sheet("curves", "Every point", result.curves.drop(columns="role"), folded=True)],
            Drawing("curves", caption, partial(figures.curve_figure, result)),
        )


def _sweeps(result: "Result") -> Iterator[Section]:
    if not result.sweeps.empty and explained_arms(result):
        sweeps = result.sweeps.loc[result.sweeps["role"] == "explanation"]
        caption = f"For the {agents_of(result)[0]} agent, with 95% intervals. Filled dots help or hurt."
        yield Section(
            "sweeps",
            "Sweeps",
            "The study again with one limit on the screen changed. Verdicts are not corrected across settings.",
            [Sheet("sweeps", "Every setting", sweeps[["agent", "arm", "setting", "value", *_BITS, "verdict"]], True)],
            Drawing("sweeps", caption, partial(figures.sweep_figure, result)),
        )


def _pairs(result: "Result") -> Iterator[Section]:
    if not result.pairs.empty:
        pairs = result.pairs[result.pairs["agent"] == agents_of(result)[0]]
        ahead = pd.DataFrame(
            [(row.first, row.second)[:: 1 if row.bits > 0 else -1] for row in pairs[pairs["different"]].itertuples()],
            columns=["better", "worse"],
        )
        points = [
            f"{arm} is ahead of {in_words(worse)}."
            for arm in explained_arms(result)
            if (worse := list(ahead.loc[ahead["better"] == arm, "worse"]))
        ]
        text = f"For the {agents_of(result)[0]} agent, after Holm's correction"
        text += ":" if points else ", no two explanations can be told apart."
        sheet = Sheet("pairs", "Every pair; positive bits favour the first", result.pairs, len(result.pairs) > 6)
        yield Section("pairs", "Pairwise comparisons", text, [sheet], points=points)


def _slices(result: "Result") -> Iterator[Section]:
    rows = agent_rows(result).dropna(subset="bits")
    arms, agent = list(rows.index[rows["role"] != "placebo"]), agents_of(result)[0]
    slices = headline_part(result, result.slices, arms)
    for by in [] if slices.empty else sorted(slices["by"].unique(), key=lambda by: (by == "model", by)):
        breakdown = slices[slices["by"] == by].drop(columns="by").dropna(axis=1, how="all")
        breakdown = breakdown.sort_values("slice", kind="stable").set_index("slice").rename_axis(by).reset_index()
        title = _SLICES.get(by, f"By {by}")
        sheet = Sheet(
            f"by-{by}",
            "Every arm in every slice",
            _named_metric(breakdown, result),
            len(breakdown) > 48 or by in ("model", "scenario"),
        )
        text = f"For the {agent} agent. These breakdowns describe; they carry no verdicts."
        if by == "scenario" and "score" in breakdown:
            yield _scenarios(result, breakdown, arms, sheet, text)
        elif by == "model":
            text = (
                f"Over-reliance is how often the {agent} agent follows the model where it is wrong, and under-reliance "
                "how often it overrules the model where it is right. Trusting the model more trades one for the other."
            )
            reliance = Sheet("reliance", "", headline_part(result, result.reliance, arms))
            yield Section("by-model", title, text, [reliance, sheet])
        else:
            yield Section(f"by-{by}", title, text, [sheet])


def _scenarios(result: "Result", slices: pd.DataFrame, arms: list[str], sheet: Sheet, text: str) -> Section:
    scores = slices.pivot(index="arm", columns="scenario", values="score").reindex(arms)
    found, missed, points, sheets = detection(result, arms), scores.map(lambda _: False), [], [sheet]
    caption = f"Held-out {metric_of(result)} in each scenario; darker is better."
    if not found.empty:
        phrases = {DETECTS: "detects", BLIND: "is blind to", UNCLEAR: "is undecided on"}
        for arm, readings in found.groupby("arm", sort=False):
            named = {reading: list(readings.loc[readings["reading"] == reading, "scenario"]) for reading in phrases}
            points.append(
                f"{arm} " + "; ".join(f"{phrases[key]} {in_words(named[key])}" for key in named if named[key]) + "."
            )
            missed.loc[arm] = missed.columns.isin(named[BLIND])
        text += (
            f" An arm detects a scenario if the agent answers “{result.facts['classes'][-1]}” there more often than it "
            f"raises false alarms. It is blind if the excess is surely under {BLIND_BELOW:.0%}."
        )
        caption += " ✗ marks a blind spot, where even a high rate comes from false alarms."
        sheets.insert(0, Sheet("detection", "Detection against false alarms", found, folded=True))
    make = partial(figures.scenario_figure, scores, missed, result.facts["higher_is_better"])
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
