"""The result in plain words."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from simevals.core.errors import listing
from simevals.scoring import people_advice
from simevals.scoring.records import ArmRow, CombinationRow, PairRow, Verdict
from simevals.scoring.shortlist import choose_arms, choose_for_people, matched_by_parts
from simevals.scoring.wording import in_words

# What a combination does for its parts, by verdict.
_ADDS: dict[Verdict, str] = {
    "helps": "adds to {each}",
    "small": "adds too little to matter to {either}",
    "equivalent": "does no better than {either}",
    "hurts": "does worse than {each}",
    "undecided": "may or may not add to {either}",
    "unreadable": "cannot be judged against {either}",
}
_EXPECTED_NULL = (
    "That is expected: with one model and every feature shown, an explanation holds nothing that a trained agent "
    "cannot work out. It does not say whether people would gain."
)


@dataclass(frozen=True)
class Conclusion:
    shortlist: list[str]
    contenders: list[str]  # undecided arms that might belong on it
    advice: str


def conclude(
    rows: Sequence[ArmRow],
    pairs: Sequence[PairRow],
    combinations: Sequence[CombinationRow],
    agent: str,
    margin: float,
    *,
    has_score: bool,
    null_is_expected: bool = False,
    language_models: Collection[str] = (),
) -> Conclusion:
    """What to take to a human study, by the headline `agent`. `margin` is in bits.

    `null_is_expected` says that an explanation cannot hold any fact that the screen lacks. What the agents
    among `language_models` make of an arm is not said of people.
    """
    headline = [row for row in rows if row.agent == agent]
    explained = [row for row in headline if row.role == "explanation"]
    if not explained:
        return Conclusion([], [], "No explanation was tested. Name some with `explainers`.")
    baseline = "the score alone" if has_score else "the data alone"
    against_parts = [row for row in combinations if row.agent == agent]
    trained = [row for row in rows if not row.is_of_people]
    people = [row for row in rows if row.is_of_people and row.agent not in language_models]
    if explained[0].is_of_people:
        shortlist, contenders = choose_for_people(explained, against_parts)
        stand_ins = _helpful_but_unread(explained, trained)
        sentences = [*_for_people(explained, shortlist, contenders, baseline, stand_ins)]
        shortlist += [row.arm for row in stand_ins]
        if agent in language_models:
            caveat = f"The simulated people are a language model ({agent}), whose distance from real ones is unknown."
            sentences.insert(0, caveat)
    else:
        shortlist, contenders = choose_arms(explained, [pair for pair in pairs if pair.agent == agent], against_parts)
        others = [row for row in trained if row.agent != agent]
        sentences = [*_for_information(headline, others, shortlist, contenders, baseline, margin)]
        if null_is_expected and not shortlist:
            sentences.append(_EXPECTED_NULL if people else f"{_EXPECTED_NULL} Add the agent `participant` for that.")
    if people:
        first_population = [row for row in people if row.agent == people[0].agent]
        sentences += people_advice.both_readings(_judged(first_population), _judged(trained))
    sentences += _on_combinations(explained, against_parts, shortlist)
    sentences += _set_aside(explained)
    return Conclusion(shortlist, contenders, " ".join(sentences))


def _judged(rows: Sequence[ArmRow]) -> list[ArmRow]:
    return [row for row in rows if row.role == "explanation" and not row.leaks and row.verdict != "unreadable"]


def _named(rows: Sequence[ArmRow], arms: Sequence[str]) -> list[ArmRow]:
    return [row for arm in arms for row in rows if row.arm == arm]


def _helpful_but_unread(explained: Sequence[ArmRow], trained: Sequence[ArmRow]) -> list[ArmRow]:
    """The first trained agent's rows for the arms that help it, and that the simulated people could not read."""
    unread = _with_verdict(explained, "unreadable")
    judged = [row for row in _judged(trained) if row.agent == trained[0].agent]
    return [row for row in judged if row.arm in unread and row.verdict == "helps"]


def _for_people(
    explained: Sequence[ArmRow],
    shortlist: Sequence[str],
    contenders: Sequence[str],
    baseline: str,
    stand_ins: Sequence[ArmRow],
) -> Iterator[str]:
    if shortlist:
        yield from people_advice.recommending(_named(explained, shortlist), _named(explained, contenders), baseline)
    elif _judged(explained):
        yield from people_advice.declining(_judged(explained), baseline, others_chosen=bool(stand_ins))
    elif not stand_ins:
        yield "No explanation could be judged by simulated people."
    if stand_ins:
        yield (
            f"Take {in_words([row.arm for row in stand_ins])} to a human study on the evidence of the trained agent "
            f"{stand_ins[0].agent}, which gains over {baseline} and a placebo."
        )


def _for_information(
    headline: Sequence[ArmRow],
    other_agents: Sequence[ArmRow],
    shortlist: Sequence[str],
    contenders: Sequence[str],
    baseline: str,
    margin: float,
) -> Iterator[str]:
    if not shortlist:
        oracle_failed = any("oracle-failed" in row.flags for row in headline)
        yield from _declining([row for row in headline if row.role == "explanation"], baseline, margin, oracle_failed)
        return
    yield from _recommending(_named(headline, shortlist), other_agents, baseline, margin)
    if contenders:
        yield f"Undecided, and not shown to be worse: {in_words(contenders)}."


def _recommending(
    chosen: Sequence[ArmRow], other_agents: Sequence[ArmRow], baseline: str, margin: float
) -> Iterator[str]:
    helpful = _with_verdict(chosen, "helps")
    promising = _with_verdict(chosen, "undecided")
    if len(helpful) == 1:
        yield f"Take {helpful[0]} to a human study: it beats {baseline} and its own placebo."
    else:
        yield (
            f"Take {in_words(helpful)} to a human study: they beat {baseline} and their own placebos, "
            "and cannot be told from the best."
        )
    if promising:
        yield f"Take {in_words(promising)} too: the signs of a gain are weaker, but the best may be among them."
    if max(row.bits_over_better_baseline for row in chosen) < margin:
        yield f"The size of the gain is uncertain, and it may be too small to matter ({margin:.2g} bits)."
    unconvinced = {row.arm for row in other_agents if row.verdict != "helps"}
    doubted = [arm for arm in helpful if arm in unconvinced]
    if doubted:
        yield f"Not every agent finds a gain that matters from {in_words(doubted)}."
    elif not other_agents:
        yield "This is one agent's view; see whether another agrees (`agents`) before you commit."


def _declining(explained: Sequence[ArmRow], baseline: str, margin: float, oracle_failed: bool) -> Iterator[str]:
    """The first sentence is the same whichever side of zero a small gain's interval happens to end on."""
    scored = _judged(explained)
    if not scored:
        yield "No explanation could be judged."
        return
    shows_gain = any(row.bits.low > 0 for row in scored)
    if oracle_failed and not shows_gain:
        yield (
            f"Not even the oracle is shown to beat {baseline}, so this study cannot separate methods. "
            "Do not read it as a null; add cases, or use a task with more room for improvement."
        )
        return
    which = "No explanation" if len(scored) == len(explained) else "No explanation that could be judged"
    yield f"{which} is shown to add enough to {baseline} to matter ({margin:.2g} bits), so none is shortlisted."
    undecided = _with_verdict(scored, "undecided")
    if undecided:
        yield f"Still undecided, which is not a null: {in_words(undecided)}."
    if any(row.bits.low > 0 and row.verdict != "undecided" for row in scored):
        yield "Some do add a little, but the gain is small."
    detectable = max(row.detectable for row in scored)
    if undecided or (not shows_gain and detectable < margin):
        yield f"The smallest gain that the study could detect is about {detectable:.2g} bits."


def _on_combinations(
    explained: Sequence[ArmRow], against_parts: Sequence[CombinationRow], shortlist: Sequence[str]
) -> Iterator[str]:
    """One sentence for each combination, on what it adds to each of its parts."""
    matched = {row.arm for row in matched_by_parts(explained, against_parts)}
    for combination in explained:
        rows = [row for row in against_parts if row.arm == combination.arm]
        if not rows or combination.leaks:
            continue
        clauses = []
        for verdict, wording in _ADDS.items():
            parts = [row.part for row in rows if row.verdict == verdict]
            if parts:
                clauses.append(wording.format(each=_each_of(parts), either=" or ".join(parts)))
        sentence = f"The combination {combination.arm} {', and '.join(clauses)}"
        gives_way = combination.arm in matched and combination.verdict == "helps" and shortlist
        yield f"{sentence}, so it is not shortlisted." if gives_way else f"{sentence}."


def _each_of(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"each of {in_words(names)}"


def _set_aside(explained: Sequence[ArmRow]) -> Iterator[str]:
    leaking = [row.arm for row in explained if row.leaks]
    if leaking:
        yield f"Set aside for giving the label away: {in_words(leaking)}."
    restating = [row.arm for row in explained if "shows-answer" in row.flags]
    if restating:
        yield (
            f"The model's answer can be read off {in_words(restating)}, so a gain there does not show that the "
            "model is understood."
        )
    unreadable = [arm for arm in _with_verdict(explained, "unreadable") if arm not in leaking]
    if unreadable:
        readers = "Simulated people" if explained[0].is_of_people else "Agents"
        yield f"{readers} cannot read all of {in_words(unreadable)}, which is not a null."


def _with_verdict(rows: Sequence[ArmRow], verdict: Verdict) -> list[str]:
    return [row.arm for row in rows if row.verdict == verdict]


def cautions(rows: Sequence[ArmRow], leaks: Mapping[str, str], unreadable: Mapping[str, Sequence[str]]) -> list[str]:
    """Leaks, small gains, and disagreement between agents or between bits and the task's metric.

    `leaks` says how each arm gives the label away, and `unreadable` which of its columns agents cannot read.
    """
    notes = []
    for arm in dict.fromkeys(row.arm for row in rows if row.role == "explanation"):
        # People and trained agents answer different questions, so they cannot disagree.
        by_agent = [row for row in rows if row.arm == arm and not row.is_of_people]
        if arm in leaks:
            notes.append(
                f"{arm} gives the label away {leaks[arm]}, so it is not shortlisted. "
                "If you are sure that it was made without the labels, name it in `trusted`."
            )
        if unreadable.get(arm):
            notes.append(
                f"Agents cannot read {listing(unreadable[arm])} in {arm}: the values seldom repeat, as in free text. "
                "To have it judged, give numbers or a few categories, or give sentences as `simevals.Prose`."
            )
        if by_agent and by_agent[0].verdict == "small":
            gain = by_agent[0].bits_over_better_baseline
            notes.append(f"The gain from {arm} is real but small: {gain:.2g} bits, too little to matter.")
        verdicts = {row.verdict for row in by_agent}
        if len(verdicts) > 1 and verdicts & {"helps", "hurts"}:
            views = ", ".join(f"{row.verdict} for {row.agent}" for row in by_agent)
            notes.append(f"Agents disagree on {arm}: {views}.")
        notes += [
            f"Bits and {row.metric} disagree on {arm} for {row.agent}: the verdict is {row.verdict}, but the "
            f"gain in {row.metric} is {row.gain.value:+.2g} ({row.gain.low:+.2g} to {row.gain.high:+.2g})."
            for row in by_agent
            if "metric-disagrees" in row.flags
        ]
    return notes
