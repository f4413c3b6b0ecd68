"""What a plan takes people to be like: as given, as in a pilot, as simulated in the run, or else as assumed."""

from collections.abc import Mapping

from simevals.core.errors import SimEvalsError
from simevals.humans.comparing import FEW, compare_trials
from simevals.humans.protocol import Defaults
from simevals.humans.trials import Trials
from simevals.humans.variation import Variation, estimate_variation
from simevals.results.result import Result
from simevals.scoring.wording import in_words

_ABOVE_CHANCE = 0.4  # the assumed accuracy without an explanation, from chance (0) to perfect (1)


def starting_point(
    result: Result, arms: list[str], given: Mapping[str, float | None], pilot: Trials | None, notes: list[str]
) -> tuple[float | None, float, Variation]:
    """The effect if one is known, the accuracy under the baseline, and the variation. `notes` gains their sources."""
    known = {name: value for name, value in given.items() if value is not None}
    agent = Defaults.of(result).agent
    if pilot is not None:
        known = _from_pilot(pilot, arms, "effect" not in known, notes) | known
    elif agent is not None and not result.facts["protocols"][agent].get("is_prompted"):  # one model has no variation
        known |= _from_simulated_people(result, agent, arms, known, notes)
    chance = 1 / len(result.facts["classes"])
    usual = {"accuracy": chance + _ABOVE_CHANCE * (1 - chance), **vars(Variation())}
    assumed = {name: value for name, value in usual.items() if name not in known}
    if assumed:
        notes.append(
            f"Assumed, not measured: {_listed(assumed)}. "
            "Set them with --accuracy and --variation, or estimate them with --pilot."
        )
    values = assumed | known
    return values.pop("effect", None), values.pop("accuracy"), Variation(**values)


def _listed(values: Mapping[str, float]) -> str:
    return in_words([f"{name} = {value:.2g}" for name, value in values.items()])


def _from_simulated_people(
    result: Result, agent: str, arms: list[str], given: Mapping[str, float], notes: list[str]
) -> dict[str, float]:
    """What was not given, estimated from their trials as if those were a pilot's."""
    simulated = result.simulated[(result.simulated["agent"] == agent) & result.simulated["arm"].isin(arms)]
    correct = simulated["answer"].astype(str) == simulated["label"].astype(str)
    frame = simulated[["person", "case"]].rename(columns={"person": "participant"})
    frame = frame.assign(arm=simulated["arm"].astype(str), correct=correct.astype(float))
    accuracy = float(frame.loc[frame["arm"] == arms[0], "correct"].mean())
    if not 0 < accuracy < 1:
        return {}
    seen = {"accuracy": accuracy, **estimate_variation(frame)}
    seen = {name: value for name, value in seen.items() if name not in given}
    if seen:
        notes.append(
            f"From the run's simulated people ({agent}): "
            f"{_listed(seen)}. "
            "Real people may differ; a pilot (--pilot) replaces these."
        )
    return seen


def _from_pilot(trials: Trials, arms: list[str], wants_effect: bool, notes: list[str]) -> dict[str, float]:
    if trials.is_simulated:
        raise SimEvalsError("The pilot is a rehearsal, and not people's responses. Leave out --pilot.")
    compared = compare_trials(trials)
    frame, baseline = trials.frame, compared.baseline
    accuracy = float((frame if baseline is None else frame[frame["arm"] == baseline])["correct"].mean())
    if not 0 < accuracy < 1:
        raise SimEvalsError("In the pilot, the baseline's answers are all right or all wrong. Give a larger pilot.")
    seen = {"accuracy": accuracy, **estimate_variation(frame)}
    notes.append(f"From the pilot: {_listed(seen)}.")
    if "participant" in frame:
        people = frame["participant"].nunique()
        if people < FEW:
            notes.append(f"The pilot has only {people} participants, so these estimates are rough.")
    if wants_effect and not compared.gains.empty:
        gains = compared.gains[compared.gains["measure"] == "accuracy"]
        planned = gains[gains["arm"].str.casefold().isin([arm.casefold() for arm in arms])]
        # The largest of several noisy gains flatters, so the smallest is taken.
        least = None if planned.empty else planned.loc[planned["difference"].idxmin()]
        if least is None or not (least["difference"] > 0 and accuracy + least["difference"] < 1):
            notes.append("The pilot does not show a gain for every planned arm, so it gives no effect to plan for.")
        else:
            seen["effect"] = float(least["difference"])
            notes.append(
                f"The effect is the pilot's smallest gain, that of {least['arm']}: {least['difference']:+.3f} "
                f"[{least['difference_low']:+.3f}, {least['difference_high']:+.3f}]. A pilot's gain is noisy; "
                "the smallest gain that would matter to you (--effect) is a safer guide."
            )
    return seen
