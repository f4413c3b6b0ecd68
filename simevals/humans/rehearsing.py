"""A whole study taken by simulated people, and analysed as the real one will be."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simevals.core import seeds
from simevals.core.episode import Outcomes
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.labels import Classes
from simevals.humans.comparing import Comparison, compare_trials
from simevals.humans.key import KEY_FILE, PRACTICE, SCREEN, SIMULATED, TEST, Key, marked_with
from simevals.humans.protocol import Defaults, briefing_of
from simevals.humans.script import Script
from simevals.kinds.documents import Candidates
from simevals.kinds.observations import Observations
from simevals.learning.dealing import Deal, past_experience
from simevals.learning.prompted import Prompted
from simevals.learning.respondent import Population
from simevals.learning.sessions import Lessons
from simevals.plugins import registry
from simevals.report.folders import own_folder, replacing_files
from simevals.results.restoring import observations_of
from simevals.results.result import Result

RESPONSES_FILE = "simulated-responses.csv"
_DEFAULT_AGENT = "participant"


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """One simulated study. `responses` are as a site delivers them, and `key` marks them."""

    agent: str
    key: Key
    responses: pd.DataFrame
    comparison: Comparison

    def save_key(self, folder: Path) -> None:
        """Where `compare` looks for it."""
        private = folder / KEY_FILE.parent
        with own_folder(private, f"rehearsal {self.key.run}"), replacing_files(private) as draft:
            (draft / KEY_FILE.name).write_text(self.key.as_json(), encoding="utf-8")


def population_of(result: Result) -> registry.Plugin:
    """The run's own simulated people, made again from their settings, or else the built-in ones."""
    name = Defaults.of(result).agent
    if name is None:
        return registry.get_agent(_DEFAULT_AGENT)
    settings = dict(next(agent for agent in result.study["agents"] if agent["as"] == name))
    if "package" not in settings or settings["name"] not in registry.available("agent"):
        raise SimEvalsError(
            f"A run does not keep the code of the agent {name!r}, so it cannot rehearse a study. Install it as a "
            f"plugin, or run the study with {_DEFAULT_AGENT} before it."
        )
    del settings["package"]
    agent = registry.resolve("agent", settings)
    # A run folder may be anyone's, so a server that it names is never called.
    return registry.get_agent(_DEFAULT_AGENT) if isinstance(agent.instance, Prompted) else agent


def rehearsed(result: Result, agent: registry.Plugin, script: Script, participants: int, seed: int) -> Rehearsal:
    steps = script.steps[script.steps["slot"] <= participants]
    steps = steps.join(script.screens.set_index(SCREEN)[["case", "truth"]], SCREEN)
    shown = _readable_screens(result)
    briefing = briefing_of(result, shown[script.arms[0]], script.mix)
    choices = steps["truth"].where(steps["kind"] != PRACTICE)  # they pass every attention check
    for arm in script.arms:
        # Within subjects, the same people take each arm. They answer all their cases, and only the arm's count, so
        # that a person keeps their traits from arm to arm but not their luck.
        their_seed = seeds.derive(seed, "rehearsal", "" if script.design.within else arm)
        theirs = steps[steps["slot"].isin(steps.loc[steps["arm"] == arm, "slot"])]
        tested = theirs[theirs["kind"] == TEST]
        practised = theirs[(theirs["kind"] == PRACTICE) & (theirs["arm"] == arm)]
        deal = _deal(result, agent.instance, script, practised, tested, their_seed)
        with blaming(f"The agent {agent.name!r}"):
            responses = agent.instance.respond(deal.sessions(shown[arm], briefing, True), their_seed)
        given = pd.Series(np.ravel(responses.answers) + 1, tested.index)
        choices.update(given[tested["arm"] == arm])
    table = steps[["slot", "position", SCREEN]].assign(choice=choices.astype("Int64"), **{SIMULATED: agent.name})
    table.insert(0, "participant", f"{SIMULATED}-" + steps["slot"].astype(str))
    table = table[steps["kind"] != PRACTICE].reset_index(drop=True)
    key = script.key(result, result.facts["classes"])
    key = replace(key, settings=key.settings | {SIMULATED: agent.name})
    comparison = compare_trials(marked_with(key, table, threshold=None, keep_inattentive=False))
    return Rehearsal(agent.name, key, table, comparison)


def _readable_screens(result: Result) -> dict[str, Observations]:
    """A run does not keep its corpus, so how rare a word is must be told from the run's own documents."""
    shown = observations_of(result)
    data = shown["data"].data
    if not isinstance(data, Candidates):
        return shown
    from simevals.modalities.text.library import Library  # which loads scikit-learn

    data = replace(data, library=Library(list(pd.unique(data.documents.to_numpy().ravel())), "lsa"))
    return {arm: replace(screens, data=data) for arm, screens in shown.items()}


def _deal(
    result: Result, population: Population, script: Script, practised: pd.DataFrame, tested: pd.DataFrame, seed: int
) -> Deal:
    """The steps are in order of slot and position. Past experience comes from groups that are not in the study."""
    people = tested["slot"].nunique()
    cases = result.cases
    classes = result.facts["classes"]
    labels = pd.Index(classes).get_indexer(cases["label"].astype(str))
    outcomes = Outcomes(Classes(tuple(classes)), labels, cases["weight"].to_numpy(), cases["group"].to_numpy(), cases)
    unseen = script.pool.outside(script.screens.loc[script.screens["kind"] == TEST, "group"])["case"].to_numpy()
    experience = past_experience(unseen, outcomes, (people, population.past_cases()), seeds.generator(seed, "past"))
    practice = practised["case"].to_numpy().reshape(people, len(practised) // people)
    return Deal(experience, Lessons(practice, labels[practice]), tested["case"].to_numpy().reshape(people, -1))
