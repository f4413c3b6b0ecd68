"""A methods paragraph, as plain text and as LaTeX with its BibTeX."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simevals.core.folds import FOLDS
from simevals.core.printable import printable
from simevals.data.columns import as_names
from simevals.kinds.images import GRID_EYES
from simevals.report import references
from simevals.report.readings import Reading, baseline_arm, leading_readings, readings_of
from simevals.report.references import Reference
from simevals.report.tables import latex_text
from simevals.report.wording import asks_for_number, describe_number, describe_protocol, verdict_rules
from simevals.results.facts import Facts, Protocol
from simevals.results.restoring import combinations_of
from simevals.scoring.wording import in_words

if TYPE_CHECKING:
    from simevals.results.result import Result

Piece = str | list[Reference]
_ASKED = {
    "model-correct": "Agents were asked whether the model's decision was right. ",
    "model-output": "Agents were asked for the model's output, and its score for the case was not shown. ",
}
_NOT_OPTIONS = ("name", "as", "package", "code")
_PROTOCOL = tuple(Protocol.__annotations__)


@dataclass(frozen=True)
class Methods:
    text: str
    latex: str
    bibtex: str


def methods_of(result: "Result") -> Methods:
    pieces = [
        piece
        for part in (_setting, _audit, _explainers, _combinations, _screen, _inference)
        for piece in part(result)
        if piece
    ]
    cited = dict.fromkeys(reference for piece in pieces if isinstance(piece, list) for reference in piece)
    text = "".join(piece if isinstance(piece, str) else f" ({'; '.join(map(str, piece))})" for piece in pieces)
    latex = "".join(
        latex_text(f".{piece}.")[1:-1] if isinstance(piece, str) else f"~\\cite{{{','.join(one.key for one in piece)}}}"
        for piece in pieces
    )
    return Methods(printable(text), latex + "\n", "\n".join(reference.bibtex for reference in cited))


def describe_cases(facts: Facts) -> str:
    kind = f"{facts['part']} cases" if facts["part"] else "cases"
    if facts["synthetic"]:
        kind = f"synthetic {kind}"
    groups = f" in {facts['groups']:,} groups" if facts["groups"] < facts["cases"] else ""
    if asks_for_number(facts):
        return f"{facts['cases']:,} {kind}{groups}, {describe_number(facts)}"
    if facts.get("ask") == "model-correct":
        return f"{facts['cases']:,} {kind}{groups}, on {100 * facts['class_shares'][-1]:.3g}% of which the model errs"
    if facts["is_choice"]:
        return f"{facts['cases']:,} {kind}{groups}, each a choice among {len(facts['classes'])}"
    if len(facts["classes"]) > 2:
        return f"{facts['cases']:,} {kind}{groups}, of {len(facts['classes'])} classes"
    return f"{facts['cases']:,} {kind}{groups}, {100 * facts['class_shares'][-1]:.3g}% of them positive"


def _options(plugin: Mapping[str, Any], said: str = "") -> list[str]:
    """Those that `said` does not already give, as in "5,000 samples"."""
    return [
        f"{name} = {in_words(list(map(str, value))) if isinstance(value, list) else value}"
        for name, value in plugin.items()
        if name not in _NOT_OPTIONS and value not in (None, []) and f" {value} {name}" not in said.replace(",", "")
    ]


def _setting(result: "Result") -> Iterator[Piece]:
    facts, study = result.facts, result.study
    stand_ins = [
        "simulated participants" if each.is_of_people else "trained agents" for each in leading_readings(result)
    ]
    yield f"We screened explanations with {in_words(stand_ins)} in place of people"
    yield [references.SIMULATED_USERS]
    yield f", using SimEvals {facts['versions']['simevals']} with seed {study['seed']}. "
    weighted = " once weighted back to the full data" if result.cases["weight"].nunique() > 1 else ""
    yield f"The {facts['task']} task had {describe_cases(facts)}{weighted}. "
    if model := facts["model"]:
        yield f"The model was {model if ' ' in model else f'“{model}”'}. "
    model_columns = [str(name) for name in as_names(study["task"].get("model_columns"))]
    if model_columns:
        yield f"The model and the explainers were given only {in_words(model_columns)}. "
    yield _eyes(study["task"].get("eyes"))
    yield _ASKED.get(facts.get("ask", "outcome"), "")
    if study["holdout"]:
        use = "only they were scored" if study["confirm"] else "they were not used"
        yield f"We reserved {study['holdout']:.0%} of the groups for confirmation, and {use}. "


def _eyes(eyes: str | None) -> str:
    if eyes is None:
        return ""
    if eyes == GRID_EYES:
        return "Agents saw each image and map as an 8 by 8 grid of averages. "
    name = Path(eyes).name if Path(eyes).is_absolute() else eyes
    return f"Agents saw each image, and what each map marked in it, as principal components of {name}'s features. "


def _audit(result: "Result") -> Iterator[Piece]:
    scenarios = result.facts.get("scenarios")
    if not scenarios:
        return
    yield "Each case was a model of its own, which had learned planted discrimination or was the fair twin of one. "
    for scenario, meaning in scenarios.items():
        yield f"Scenario “{scenario}”: {meaning} "
    if not result.facts["synthetic"]:
        yield (
            "In every case, the protected column was first dealt out at random. All rows came from one table, so the "
            "intervals are conditional on it. "
        )


def _explainers(result: "Result") -> Iterator[Piece]:
    about = {row["arm"]: row for row in result.explainers.to_dict("records")}
    for plugin in result.study["explainers"]:
        arm = plugin["as"]
        if arm not in about:
            yield f"The {arm} explainer failed and was left out. "
            continue
        method, scale = about[arm]["method"], about[arm]["scale"]
        scale = scale or result.facts["shown"][arm].get("members", {}).get("scale", "")
        is_built_in = str(plugin.get("package")).startswith("simevals ")
        words, sources = references.of_built_in(plugin["name"]) if is_built_in else ("our own explanations", [])
        yield f"The {arm} arm showed {words}"
        if is_built_in and ("tree SHAP" in method or "TreeExplainer" in method):
            sources = [*sources, references.TREE_SHAP]
        if is_built_in and "Captum" in method:
            sources = [*sources, references.CAPTUM]
        yield sources
        wraps = plugin["name"].endswith("-package") or "Captum" in method
        if "package" in plugin and not wraps:
            yield ", computed by SimEvals" if is_built_in else f", computed by {plugin['package']}"
        details = _details(plugin["name"], method, words, scale)
        if details:
            yield f": {', '.join(details)}"
        options = _options(plugin, method)
        yield f" ({', '.join(options)}). " if options else ". "


def _details(name: str, method: str, words: str, scale: str) -> list[str]:
    """What there is to say of an explainer beyond `words`."""
    details = []
    if method and method != words:
        details.append(method)
    if "path-dependent" in method:
        details.append("with no background set")
    if scale not in ("", "raw"):
        details.append(f"on the {scale} scale")
    if scale == "raw" and name.startswith(("shap", "lime")):
        details.append("on the scale of the model's raw output")
    return details


def _combinations(result: "Result") -> Iterator[Piece]:
    combinations = combinations_of(result)
    for combination in combinations:
        yield f"The {combination.name} arm showed the explanations of {in_words(combination.parts)} together. "
    if combinations:
        yield (
            "In a combined arm, the limits on the screen applied to each part separately, and the placebo took every "
            "part from one donor. It was also tested against each of its parts, with Holm's correction. "
        )


def _screen(result: "Result") -> Iterator[Piece]:
    show = result.study["show"]
    count = "all" if show["top_k"] == "all" else f"only the {show['top_k']} largest"
    digits = "reduced to their signs" if show["sign_only"] else f"rounded to {show['digits']} significant digits"
    yield f"Where an explanation ranked features, marks or plots, {count} were shown (top-k). Weights were {digits}. "
    if show["hidden"]:
        yield f"Hidden from the screen: {'all features' if show['hidden'] == 'all' else in_words(show['hidden'])}. "
    seen = "the case and the model's score" if baseline_arm(result) == "score" else "the case alone"
    shows_marks = any(about["kind"] == "Highlight" for about in result.facts["shown"].values())
    placebo = "another case's marks at random places" if shows_marks else "its explanations dealt to other groups"
    yield f"Each arm was compared with a baseline that showed {seen}, and with its own placebo: {placebo}. "
    yield from _prose(result)
    if any(about.get("applied") for about in result.facts["shown"].values()):
        yield "In the placebo of a linear model or a tree, each case also had random signs or shuffled leaves. "


def _prose(result: "Result") -> Iterator[Piece]:
    panels = [about.get("members", about) for about in result.facts["shown"].values()]
    encoders = {about["encoder"] for about in panels if about["kind"] == "Prose"}
    if not encoders:
        return
    yield "Explanations in sentences were shown whole, and their placebo was another group's text. "
    models = sorted(encoders - {"words"})
    embedded = f", and by its clauses' embeddings from {in_words(models)}" if models else ""
    yield f"Trained agents read such a text by its commonest phrases and its numbers{embedded}. "


def _inference(result: "Result") -> Iterator[Piece]:
    readings = readings_of(result)
    leading = leading_readings(result)
    for first in leading:
        alike = [reading for reading in readings if reading.is_of_people == first.is_of_people]
        yield from _populations(alike) if first.is_of_people else _trained_agents(alike)
    yield f"{verdict_rules(leading)} Tests were one-sided at 0.025, after Holm's correction"
    yield [references.HOLM]
    yield "."
    if len(readings) > 1:
        yield f" The shortlist followed {readings[0].who}."
    if readings[0].is_of_people and readings[0].protocol.get("is_prompted"):
        yield " An arm was shortlisted if it helped, and if its gain was at least half of the best one."
    elif readings[0].is_of_people:
        yield (
            " An arm was shortlisted if it helped, or would have helped without the allowance for the forecast's "
            "error, and if its gain was at least half of the best one."
        )
        if len(leading) > 1 and (readings[0].rows["verdict"] == "unreadable").any():
            yield f" An arm that simulated people could not read was shortlisted if it helped {leading[1].who}."


def _with_options(reading: Reading) -> str:
    agent = reading.result.study["agents"][reading.place]
    options = _options(
        {name: value for name, value in agent.items() if not (reading.is_of_people and name in _PROTOCOL)}
    )
    return f"{reading.agent} ({', '.join(options)})" if options else reading.agent


def _populations(readings: Sequence[Reading]) -> Iterator[Piece]:
    for reading in readings:
        yield f"The agent {_with_options(reading)} was {describe_protocol(reading.protocol, reading.result.facts)}. "
    yield (
        "The same simulated people met the same cases in every arm, and no test case shared a group with a practice "
        f"case. No human took part. We report their {readings[0].metric_name} and its change from the baseline, as "
        "forecasts, with 95% intervals that cover the sampling of people and of groups of cases. "
    )
    for reading in readings:
        if reading.protocol["is_validated"]:
            yield (
                f"For {reading.agent}, they also cover the uncertainty of its parameters and its measured error on "
                "human studies that it was not fitted to. "
            )
        else:
            yield f"The agent {reading.agent} has not been validated against people. "
        if reading.protocol.get("is_prompted"):
            yield (
                "It saw the screens as text, with the options' order counterbalanced, and its answer was the likeliest "
                "option. Its intervals also cover the layouts of that text, and an assumed error with a standard "
                "deviation of one point for each arm. "
            )
        untested = [arm for arm, flags in reading.rows["flags"].items() if "not-validated" in flags]
        if untested:
            yield f"Its forecasts for {in_words(list(map(str, untested)))} lie outside what those studies tested. "


def _trained_agents(readings: Sequence[Reading]) -> Iterator[Piece]:
    result = readings[0].result
    agents = [_with_options(reading) for reading in readings]
    yield f"The trained {'agent was' if len(agents) == 1 else 'agents were'} {in_words(agents)}"
    tuning = ", with an equal tuning budget for every arm" if result.study["tune"] else ""
    yield f"; learning was cross-fitted on {FOLDS} folds split by group{tuning}. "
    if asks_for_number(result.facts):
        yield (
            "Trained agents predicted a calibrated logistic distribution over the label's normal scores. Its median "
            "was their answer, and its log loss was that of the true value's percentile. "
        )
    yield f"We report {readings[0].metric_name}"
    if readings[0].metric == "pdr":
        yield [references.REGRET]
    yield (
        " and the drop in held-out log loss from the baseline, in bits, with 95% intervals that cover the sampling of "
        "groups and the training of the agent"
    )
    yield ". " if result.facts.get("scenarios") else ", but not refitting the model. "
