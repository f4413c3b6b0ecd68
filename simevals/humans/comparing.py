"""People's results under each arm, and beside a run's."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.humans.agreement import agreement_by_agent, guess_baseline, in_a_sentence, match_arms, side_by_side
from simevals.humans.key import SIMULATED
from simevals.humans.measures import Measurer
from simevals.humans.replay_files import SETTINGS_FILE
from simevals.humans.replay_results import replay_files
from simevals.humans.replay_stimuli import OMISSIONS_FILE, Files, write_files
from simevals.humans.responses import read_trials
from simevals.humans.runs import run_with_classes
from simevals.humans.trials import Trials
from simevals.report.folders import own_folder, replacing_files
from simevals.report.tables import write_tables
from simevals.results.result import Result
from simevals.scoring.wording import in_words

FEW = 10
REPLAY = "replay"  # the folder, among the tables
MEASURE_NAMES = {"accuracy": "accuracy", "pdr": "Percent Dollar Regret"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """docs/human-study.md describes each part."""

    measure: str
    baseline: str | None
    conclusion: str
    notes: list[str]
    columns: dict[str, Any]
    table: pd.DataFrame
    gains: pd.DataFrame
    pairs: pd.DataFrame
    confidence: pd.DataFrame
    beside_agents: pd.DataFrame
    agreement: pd.DataFrame
    source: str = ""  # a digest of what was compared, so that one study's tables never replace another's
    replay: Files = field(default_factory=dict)

    @property
    def has_replay(self) -> bool:
        return SETTINGS_FILE in self.replay

    @property
    def left_out(self) -> list[str]:
        """What an exported study's replay lacks, or why it has none."""
        return self.replay.get(OMISSIONS_FILE, "").splitlines()

    def save(self, folder: str | PathLike[str]) -> None:
        """Every table, as CSV, Markdown and LaTeX. An exported study also gets a replay, for `validate`."""
        tables = {name: part for name, part in vars(self).items() if isinstance(part, pd.DataFrame) and len(part)}
        with own_folder(Path(folder), f"comparison {self.source}"), replacing_files(Path(folder)) as draft:
            write_tables(tables, draft)
        replay = Path(folder, REPLAY)
        if self.has_replay:
            with own_folder(replay, f"replay {self.source}"), replacing_files(replay) as draft:
                write_files(self.replay, draft)

    def __repr__(self) -> str:
        from simevals.humans.terminal import show_comparison
        from simevals.report.terminal import as_plain_text

        return as_plain_text(show_comparison, self)


def compare(
    responses: Any,
    run: Result | str | PathLike[str] | None = None,
    *,
    study: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    answers: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    match: Mapping[str, str] | None = None,
    baseline: str | None = None,
    threshold: float | None = None,
    keep_inattentive: bool = False,
) -> Comparison:
    """Results for each arm from a table or folder of responses and, given a run, their agreement with its agents.

    Args:
        responses: A table with a row for each trial, or an exported study's responses.
        run: A result or its folder, to set people beside agents.
        study: The exported study's folder, if it is not found by itself.
        columns: Your column for each of `arm`, `participant`, `decision` and so on; see docs/human-study.md.
        answers: The label that each answer means.
        where: Read only the rows with these values.
        match: The run's name for each of your arms.
        baseline: The control arm.
        threshold: The score above which the model says yes.
        keep_inattentive: Count those who failed an attention check.

    >>> people, cases = np.divmod(np.arange(400), 10)
    >>> correct = np.random.default_rng(0).random(400) < np.where(people % 2, 0.9, 0.6)
    >>> arms = np.where(people % 2, "shap", "control")
    >>> trials = pd.DataFrame({"participant": people, "case": cases, "arm": arms, "correct": correct})
    >>> simevals.compare(trials).table["arm"].tolist()
    ['control', 'shap']
    """
    result = None if run is None else run_with_classes(run)
    trials = read_trials(
        responses,
        near=study or (None if isinstance(run, Result) else run),
        columns=columns,
        answers=answers,
        where=where,
        threshold=threshold,
        keep_inattentive=keep_inattentive,
    )
    comparison = compare_trials(trials, result, baseline, match)
    # A study's responses grow, so a file is known by its place. A table in memory has only its content.
    is_file = isinstance(responses, str | PathLike)
    origin = str(Path(responses).resolve()) if is_file else comparison.table.to_csv()
    source = repr([origin, dict(where or {}), result and result.identity])
    return replace(
        comparison, source=hashlib.sha256(source.encode()).hexdigest()[:12], replay=replay_files(trials, result)
    )


def compare_trials(
    trials: Trials, result: Result | None = None, baseline: str | None = None, match: Mapping[str, str] | None = None
) -> Comparison:
    measurer = Measurer(trials)
    notes = list(trials.notes)
    arms = measurer.arms
    if baseline is not None and baseline not in arms:
        raise SimEvalsError(f"The responses have no arm {baseline!r} (--baseline). {suggestion(baseline, arms)}")
    baseline = baseline or (trials.baseline if trials.baseline in arms else guess_baseline(arms))
    if baseline is None and len(arms) > 1:
        notes.append("No arm is plainly the control. Name it with --baseline to get gains, and agreement with a run.")
    # An exported study is planned for accuracy, and its reweighted regret rests on a few costly cases.
    measure = "pdr" if "pdr" in measurer.measures and trials.run is None else "accuracy"
    table = measurer.by_arm()
    pairs = measurer.pairs(measure)
    gains = pd.DataFrame() if baseline is None else measurer.gains(baseline)
    headline = gains if gains.empty else gains[gains["measure"] == measure]
    both = pd.DataFrame()
    confidence = measurer.by_confidence()
    if result is not None and not headline.empty:
        matched = match_arms(list(headline["arm"]), result, match or {})
        both = side_by_side(result, _as_gains(headline, measurer.measures[measure].higher_is_better), matched)
        if unmatched := [arm for arm in headline["arm"] if arm not in matched]:
            notes.append(f"The run has no arm like {listing(unmatched)}. Pair arms with --match THEIRS=OURS.")
        if trials.run not in (None, result.identity):
            notes.append("The study was exported from another run than this one.")
    agreement = both if both.empty else agreement_by_agent(both)
    said = [_conclusion(measure, baseline, headline, pairs), *_cautions(trials, table)]
    if trials.is_simulated:
        said.insert(0, "These responses are simulated, and show nothing about people.")
        table, gains, pairs, both, agreement = map(_marked_as_simulated, (table, gains, pairs, both, agreement))
        confidence = _marked_as_simulated(confidence)
    return Comparison(
        measure=measure,
        baseline=baseline,
        conclusion=" ".join(said if agreement.empty else [*said, in_a_sentence(agreement)]),
        notes=notes,
        columns=trials.columns,
        table=table,
        gains=gains,
        pairs=pairs,
        confidence=confidence,
        beside_agents=both,
        agreement=agreement,
    )


def _marked_as_simulated(table: pd.DataFrame) -> pd.DataFrame:
    """A saved table may be passed on without the conclusion."""
    return table if table.empty else table.assign(**{SIMULATED: True})


def _as_gains(differences: pd.DataFrame, higher_is_better: bool) -> pd.DataFrame:
    value, low, high = (differences[f"difference{end}"] for end in ("", "_low", "_high"))
    gain, gain_low, gain_high = (value, low, high) if higher_is_better else (-value, -high, -low)
    return differences.assign(gain=gain, gain_low=gain_low, gain_high=gain_high)


def _conclusion(measure: str, baseline: str | None, gains: pd.DataFrame, pairs: pd.DataFrame) -> str:
    name = MEASURE_NAMES[measure]
    if pairs.empty:
        return "There is only one arm, so nothing is compared."
    if pairs["p"].isna().all():
        return "There are too few participants or cases to compare arms: each needs at least two."
    found = []
    for verdict, plural in (("helps", "help"), ("hurts", "hurt")):
        arms = [] if gains.empty else list(gains.loc[gains["verdict"] == verdict, "arm"])
        if arms:
            found.append(f"{in_words(arms)} {verdict if len(arms) == 1 else plural}")
    if found:
        rest = list(gains.loc[gains["verdict"] == "undecided", "arm"])
        undecided = f" Undecided, which is not a null: {in_words(rest)}." if rest else ""
        return f"On {name}, against {baseline}: {'; '.join(found)}.{undecided}"
    different = pairs[pairs["different"]]
    if len(different):
        named = "; ".join(f"{row.first} and {row.second}" for row in different.itertuples())
        start = "" if baseline is None else f"No arm can be told from {baseline}. "
        return f"{start}On {name}, these pairs differ: {named}."
    reach = pairs[["difference_low", "difference_high"]].abs().max(axis=None)
    return (
        f"The arms are tied on {name}: no two can be told apart. That does not show them to be equal, "
        f"since a difference as large as {reach:.2g} fits the data."
    )


def _cautions(trials: Trials, table: pd.DataFrame) -> list[str]:
    cautions = []
    for unit in ("participant", "case"):
        if unit not in trials.frame:
            fix = "" if trials.from_counts else f" Name them with --column {unit}=NAME."
            cautions.append(f"No column names the {unit}s, so the intervals ignore them and may be too narrow.{fix}")
            continue
        fewest = table[f"{unit}s"].min()
        if fewest < FEW:
            noun = unit if fewest == 1 else f"{unit}s"
            cautions.append(f"An arm has only {fewest} {noun}, so little can be said about other {unit}s.")
    return cautions
