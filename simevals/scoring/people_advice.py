"""What simulated people's results mean for a human study, in plain words."""

from collections.abc import Iterator, Sequence

from simevals.scoring.records import ArmRow
from simevals.scoring.wording import in_words


def recommending(chosen: Sequence[ArmRow], contenders: Sequence[ArmRow], baseline: str) -> Iterator[str]:
    helpful = [row for row in chosen if row.verdict == "helps"]
    unproven = [row for row in chosen if row.verdict != "helps"]
    if helpful:
        yield (
            f"Take {_names(helpful)} to a human study: against {baseline}, simulated people {_gain(helpful)}, "
            "and a placebo does not match that."
        )
    if helpful and unproven:
        yield f"Take {_names(unproven)} too: people {_gain(unproven)}, though that is within the forecast's error."
    elif unproven:
        yield (
            f"The best {'bet for a human study is' if len(unproven) == 1 else 'bets for a human study are'} "
            f"{_names(unproven)}: against {baseline}, simulated people {_gain(unproven)}. That is not yet proof, "
            f"as each forecast may be off by {_reach(unproven[0])}."
        )
    if contenders:
        yield f"With {_names(contenders)} they {_gain(contenders)}."
    if any("not-validated" in row.flags for row in chosen):
        yield "No study like this one has tested the simulation, so even the order of the arms may be wrong."


def declining(judged: Sequence[ArmRow], baseline: str, *, others_chosen: bool) -> Iterator[str]:
    """The forecast is too rough to rule a gain out, so this never advises against a study."""
    best = max(judged, key=lambda row: row.gain.value)
    outcome = "" if others_chosen else ", so none is shortlisted"
    yield (
        f"No explanation gives simulated people a clear gain over {baseline} and its own placebo{outcome}. That is "
        f"not a null: the forecast may be off by {_reach(best)}, and only a human study can settle a smaller gain."
    )


def both_readings(people: Sequence[ArmRow], trained: Sequence[ArmRow]) -> Iterator[str]:
    """Where what could be got out of an arm, and what people get out of it, part ways. The rows are of judged arms."""
    informative = {row.arm for row in trained if row.verdict == "helps"}
    open_question = {row.arm for row in trained if row.verdict not in ("equivalent", "small")}
    uninformative = {row.arm for row in trained} - open_question
    gaining = {row.arm for row in people if row.verdict == "helps" or row.promising}
    missed = [row for row in people if row.arm in informative and (_is_slight(row) or _lags(row, trained))]
    if missed:
        yield f"The information is there in {_names(missed)}, but people are likely to miss most of it."
    familiar = [row for row in people if row.arm in uninformative & gaining]
    if familiar:
        yield f"A trained agent gains next to nothing from {_names(familiar)}, so people's gain is not from new facts."
    harmful = [row for row in people if row.verdict == "hurts"]
    if harmful:
        yield f"Simulated people do worse with {_names(harmful)}."
    raising_reliance = [row for row in people if "raises-reliance" in row.flags]
    if raising_reliance:
        which = "every explanation" if len(raising_reliance) == len(people) > 1 else _names(raising_reliance)
        yield f"The main effect of {which} is that people follow the model more, whether it is right or wrong."


def _is_slight(row: ArmRow) -> bool:
    """Not firm, and under a third of what the forecast may be off by."""
    reach = (row.gain.high - row.gain.low) / 2
    return not row.promising and min(row.gain.value, row.over_placebo.value) < reach / 3


def _lags(row: ArmRow, trained: Sequence[ArmRow]) -> bool:
    """People get less than a third of a trained agent's gain, in the same measure."""
    alike = [other for other in trained if (other.arm, other.metric) == (row.arm, row.metric)]
    return any(row.gain.value < other.gain.low / 3 for other in alike)


def _names(rows: Sequence[ArmRow]) -> str:
    return in_words([row.arm for row in rows])


def _gain(rows: Sequence[ArmRow]) -> str:
    each = [_size(row, row.gain.value) for row in rows]
    sizes = each[0] if len(set(each)) == 1 else in_words(each)
    return f"gain {sizes} points of accuracy" if rows[0].metric == "accuracy" else f"cut their error by {sizes}"


def _reach(row: ArmRow) -> str:
    size = _size(row, (row.gain.high - row.gain.low) / 2)
    return f"{size} points" if row.metric == "accuracy" else f"{size}, in the label's unit"


def _size(row: ArmRow, amount: float) -> str:
    if row.metric == "accuracy":
        return f"{100 * amount:.0f}"
    rounded = float(f"{amount:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"
