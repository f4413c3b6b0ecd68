"""Which arms are worth a human study."""

from collections.abc import Sequence

from simevals.scoring.records import ArmRow, CombinationRow, PairRow


def choose_arms(
    rows: Sequence[ArmRow], pairs: Sequence[PairRow], combinations: Sequence[CombinationRow] = ()
) -> tuple[list[str], list[str]]:
    """The shortlist and the contenders, best first. Both are empty unless an arm helps without leaking.

    Among faint arms, the truly best one often just fails to reach `helps` while a rival does. So an undecided arm
    that shows a gain of its own is shortlisted too. A combination gives way to a helpful part that does as well.
    """
    honest = sorted((row for row in rows if not row.leaks), key=lambda row: -row.bits.value)
    matched = matched_by_parts(rows, combinations)
    simplest = [row for row in honest if row.arm not in {match.arm for match in matched}]
    helpful = [row.arm for row in simplest if row.verdict == "helps"]
    if not helpful:
        return [], []
    beaten = _beaten_by(helpful[0], pairs)
    rivals = [row for row in simplest if row.arm not in beaten]
    shortlist = [row.arm for row in rivals if row.verdict == "helps"]
    shortlist += [row.arm for row in rivals if row.verdict == "undecided" and row.promising]
    redundant = {match.arm for match in matched if match.verdict not in ("undecided", "unreadable")}
    settled = {*shortlist, *beaten, *redundant}
    contenders = [row.arm for row in honest if row.verdict in ("helps", "undecided") and row.arm not in settled]
    return shortlist, contenders


def choose_for_people(rows: Sequence[ArmRow], combinations: Sequence[CombinationRow]) -> tuple[list[str], list[str]]:
    """The same, from simulated people. The contenders are the arms with less than half the best one's gain.

    Their forecasts are too rough to prove most real gains, yet in validation they put the arms in the right order. So
    an arm need not reach `helps`: it is enough that it would, if the simulation were taken at its word.
    """
    gaining = {row.arm: row.gain.value for row in rows if _may_add(row) and not row.leaks}
    matched = {row.arm for row in combinations if row.part in gaining and not _may_add(row)}
    ranked = sorted(gaining.keys() - matched, key=lambda arm: (-gaining[arm], arm))
    shortlist = [arm for arm in ranked if gaining[arm] >= gaining[ranked[0]] / 2]
    return shortlist, ranked[len(shortlist) :]


def matched_by_parts(rows: Sequence[ArmRow], combinations: Sequence[CombinationRow]) -> list[CombinationRow]:
    """The comparisons in which a part helps by itself, and the combination shows no sign of adding enough to it."""
    helpful = {row.arm for row in rows if row.verdict == "helps" and not row.leaks}
    return [row for row in combinations if row.part in helpful and not _may_add(row)]


def _may_add(row: ArmRow | CombinationRow) -> bool:
    return row.verdict == "helps" or (row.verdict == "undecided" and row.promising)


def _beaten_by(arm: str, pairs: Sequence[PairRow]) -> set[str]:
    beaten = set()
    for pair in pairs:
        winner, loser = (pair.first, pair.second) if pair.bits.value > 0 else (pair.second, pair.first)
        if pair.different and winner == arm:
            beaten.add(loser)
    return beaten
