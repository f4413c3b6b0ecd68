"""How many participants and trials a human study needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simevals.core.errors import SimEvalsError, suggestion
from simevals.humans.assumptions import starting_point
from simevals.humans.design import DEFAULT_TRIALS, MAX_TRIALS, Design, choose_arms
from simevals.humans.figures import power_figure
from simevals.humans.inference import ALPHA
from simevals.humans.power import PowerSimulation
from simevals.humans.protocol import Defaults
from simevals.humans.rehearsing import RESPONSES_FILE, Rehearsal, population_of, rehearsed
from simevals.humans.responses import read_trials
from simevals.humans.runs import run_with_classes
from simevals.humans.sampling import DEFAULT_CHECKS, CasePool
from simevals.humans.script import DEFAULT_SEQUENCES, MAX_PRACTICE, Script, check_range
from simevals.humans.variation import Variation
from simevals.report.canvas import write_figure
from simevals.report.folders import own_folder, replacing_files
from simevals.report.tables import write_table, write_tables
from simevals.results.result import Result
from simevals.scoring.wording import in_words

MAX_SIMULATIONS = 100_000
_EFFECTS = (0.025, 0.05, 0.075, 0.1, 0.15, 0.2)
_PER_ARM = (4, 8, 16, 32, 64, 128, 256, 512)
_SURE = 0.995
_RESOLUTION, _CLOSE = 0.07, 0.01  # a search ends this near in participants, or in power


@dataclass(frozen=True, eq=False, repr=False)
class PowerPlan:
    """docs/human-study.md describes each part."""

    arms: list[str]
    design: str
    effect: float | None
    accuracy: float
    variation: Variation
    power: float
    table: pd.DataFrame
    curves: pd.DataFrame
    summary: str
    notes: list[str]
    advice: str
    run: str  # its identity
    usual_trials: int = DEFAULT_TRIALS  # the length that is recommended, if it was tried
    rehearsal: Rehearsal | None = None

    @property
    def recommended(self) -> pd.Series | None:
        return _recommended(self.table, self.effect, self.usual_trials)

    def plot(self) -> Figure:
        return power_figure(self)

    def save(self, folder: str | PathLike[str]) -> None:
        with own_folder(Path(folder), f"plan {self.run}"), replacing_files(Path(folder)) as place:
            write_figure(self.plot(), place / "power")
            write_tables({"participants": self.table, "power": self.curves}, place)
            (place / "plan.txt").write_text(f"{self}\n", encoding="utf-8")
            if self.rehearsal is not None:
                write_table(self.rehearsal.responses, place / RESPONSES_FILE)
                self.rehearsal.save_key(Path(folder))

    def __repr__(self) -> str:
        from simevals.humans.terminal import show_plan
        from simevals.report.terminal import as_plain_text

        return as_plain_text(show_plan, self)


def plan(
    run: Result | str | PathLike[str],
    *,
    arms: Sequence[str] | None = None,
    design: str = "between",
    effect: float | None = None,
    accuracy: float | None = None,
    trials: int | None = None,
    cases: int | None = None,
    practice: int | None = None,
    variation: Mapping[str, float] | None = None,
    pilot: Any = None,
    columns: Mapping[str, str] | None = None,
    power: float = 0.8,
    simulations: int = 1000,
    rehearse: bool = False,
    seed: int = 0,
) -> PowerPlan:
    """Participants needed for each gain in people's accuracy. The agents' gains play no part.

    If the run has simulated people, they give the defaults for the protocol, the accuracy and the variation.

    Args:
        run: A result, or its folder.
        arms: Those to set against the baseline; by default, the shortlist.
        design: "between" gives each participant one arm, and "within" all of them.
        effect: The smallest gain in accuracy that would matter, such as 0.05. Others are tabulated beside it.
        accuracy: People's accuracy under the baseline.
        trials, cases: Test trials for each participant; different test cases in all.
        practice: Trials with feedback before each arm. Their cases cannot be used in the test.
        variation: How much people and cases differ; see docs/human-study.md.
        pilot, columns: Responses to estimate that from, and their column names as `compare` takes them.
        power: The chance wanted of detecting the gain.
        simulations, seed: How many studies to simulate, and from what seed.
        rehearse: Whether simulated people also take the recommended study, for `compare` to analyse.

    >>> task = simevals.get_task("fraud", cases=400, model="logistic")
    >>> result = simevals.run(task, explainers=["shap"], agents=["linear"], jobs=1)
    >>> sizes = simevals.plan(result, effect=0.2, trials=12, simulations=100)
    >>> set(sizes.table["trials"])
    {12}
    """
    result = run_with_classes(run)
    chosen, notes = choose_arms(result, arms)
    if not 0.5 <= power <= 0.99:
        raise SimEvalsError(f"`power` should be from 0.5 to 0.99. Got {power:g}.")
    if not 100 <= simulations <= MAX_SIMULATIONS:
        raise SimEvalsError(f"`simulations` should be from 100 to {MAX_SIMULATIONS:,}. Got {simulations:,}.")
    for name in set(variation or {}) - set(vars(Variation())):
        raise SimEvalsError(f"There is no source of variation {name!r}. {suggestion(name, vars(Variation()))}")
    check_range("practice", practice, 0, MAX_PRACTICE)
    defaults = Defaults.of(result)
    agent = population_of(result) if rehearse else None
    notes += defaults.notes()
    given = {"effect": effect, "accuracy": accuracy, **(variation or {})}
    folder = None if isinstance(run, Result) else run
    piloted = None if pilot is None else read_trials(pilot, near=folder, columns=columns)
    effect, accuracy, shares = starting_point(result, chosen, given, piloted, notes)
    effects = _effects(effect, accuracy)
    practice = defaults.practice if practice is None else practice
    blocks = len(chosen) if design == "within" else 1
    room = CasePool.of(result, seed, defaults.mix).room(practice, DEFAULT_CHECKS, blocks)
    usual = (defaults.trials // 2, defaults.trials, defaults.trials * 2)
    lengths = [length for length in usual if len(chosen) <= length <= min(cases or room, MAX_TRIALS)]
    if trials is not None:
        lengths = [trials]
    layouts = [Design.of(len(chosen), design, length, cases, room) for length in lengths or [max(min(room, 12), 1)]]
    rows, curves = [], []
    for layout in dict.fromkeys(layouts):
        simulation = PowerSimulation(layout, accuracy, shares, ALPHA, simulations, seed)
        ladder = _ladder(simulation, effects)
        size = {"trials": layout.trials, "cases": layout.cases}
        curves.append(ladder.stack().rename("power").reset_index().assign(**size))
        rows += [{"effect": gain, **size, **_needed(simulation, gain, ladder[gain], power)} for gain in effects]
    table = pd.DataFrame(rows)
    if table["participants"].isna().any():
        notes.append(
            f"Out of reach: over {_PER_ARM[-1]} participants for each arm. An explanation helps more on some cases "
            "than on others, so more cases (--cases) can do what more people cannot."
        )
    groups = result.facts["groups"]
    if groups < min(table["cases"].max(), result.facts["cases"]):
        notes.append(
            f"The run has only {groups:,} groups, so test cases will share them. The plan takes cases as independent, "
            "and so overstates power if an explanation helps more in some groups than in others."
        )
    summary = (
        f"Arms: {in_words(chosen)}, {design} subjects. Each is tested against {chosen[0]}, on which people are right "
        f"{accuracy:.0%} of the time, two-sided at {ALPHA} with Holm's correction. The target is {power:.0%} power; "
        f"each figure comes from {simulations:,} simulated studies "
        f"(standard error {np.sqrt(power * (1 - power) / simulations):.1%})."
    )
    recommended = _recommended(table, effect, defaults.trials)
    rehearsal = None
    if agent is not None:
        participants = DEFAULT_SEQUENCES
        if recommended is not None:
            participants, trials, cases = (int(recommended[name]) for name in ("participants", "trials", "cases"))
        script = Script.of(
            result, chosen, design=design, participants=participants, trials=trials, cases=cases,
            practice=practice, seed=seed,
        )  # fmt: skip
        rehearsal = rehearsed(result, agent, script, participants, seed)
    return PowerPlan(
        arms=chosen,
        design=design,
        effect=effect,
        accuracy=accuracy,
        variation=shares,
        power=power,
        table=table,
        curves=pd.concat(curves),
        summary=summary,
        notes=notes,
        advice=_advice(recommended, effect, power, has_people=defaults.agent is not None),
        run=result.identity,
        usual_trials=defaults.trials,
        rehearsal=rehearsal,
    )


def _effects(effect: float | None, accuracy: float) -> list[float]:
    if not 0 < accuracy < 1:
        raise SimEvalsError(f"`accuracy` should be a share between 0 and 1, such as 0.7. Got {accuracy:g}.")
    if effect is not None and not (effect and 0 < accuracy + effect < 1):
        raise SimEvalsError(
            f"`effect` is a change in accuracy, such as 0.05 for five points. It cannot be zero, and {accuracy:.3g} "
            f"plus it must lie between 0 and 1. Got {effect:g}."
        )
    sign = -1 if effect is not None and effect < 0 else 1
    usual = [sign * size for size in _EFFECTS if 0 < accuracy + sign * size < 1] or [(1 - accuracy) / 2]
    return sorted({*usual, *([] if effect is None else [effect])}, key=abs)


def _ladder(simulation: PowerSimulation, effects: list[float]) -> pd.DataFrame:
    """Power by participants (rows) and effect. An effect that is all but sure to be found is not simulated again."""
    arms = simulation.design.arms
    powers = np.zeros(len(effects))
    rows = {}
    for per_arm in _PER_ARM:
        unsure = np.flatnonzero(powers < _SURE)
        if len(unsure):
            powers[unsure] = simulation.power(per_arm * arms, [effects[index] for index in unsure])
            rows[per_arm * arms] = powers.copy()
    return pd.DataFrame(rows, effects).T.rename_axis(index="participants", columns="effect")


def _needed(simulation: PowerSimulation, effect: float, ladder: pd.Series, target: float) -> dict[str, float]:
    """Bisect between two rungs of the ladder. The power given is that of a simulation of the very size given."""
    if ladder.max() < target:
        return {"participants": np.nan, "power": np.nan}
    arms = simulation.design.arms
    rung = int(np.argmax(ladder >= target))
    too_few = int(ladder.index[max(rung - 1, 0)])
    enough = int(ladder.index[rung])
    power = ladder.iloc[rung]
    while enough - too_few > max(arms, _RESOLUTION * enough) and power > target + _CLOSE:
        middle = (too_few + enough) // (2 * arms) * arms
        found = simulation.power(middle, [effect])[0]
        if found >= target:
            enough, power = middle, found
        else:
            too_few = middle
    return {"participants": enough, "power": power}


def _recommended(table: pd.DataFrame, effect: float | None, usual_trials: int) -> pd.Series | None:
    """The row for this effect whose length is nearest the default."""
    rows = table[(table["effect"] == effect) & table["participants"].notna()]
    return None if rows.empty else rows.loc[(rows["trials"] - usual_trials).abs().idxmin()]


def _advice(row: pd.Series | None, effect: float | None, power: float, has_people: bool) -> str:
    if effect is None:
        reason = "An agent's gain is not a forecast of people's"
        if has_people:
            reason = "A forecast gain is uncertain, and says nothing of what matters"
        return (
            "Choose the row for the smallest gain that would matter, or give --effect or --pilot. "
            f"{reason}, so the run does not choose for you."
        )
    if row is None:
        return f"No study of these sizes has {power:.0%} power for {100 * effect:+.3g} points. Try more --cases."
    return (
        f"For {100 * effect:+.3g} points, recruit {row['participants']:,.0f} participants for {row['trials']:.0f} "
        f"trials each, on {row['cases']:.0f} cases, and more to replace any who fail an attention check."
    )
