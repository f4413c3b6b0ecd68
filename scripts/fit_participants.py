"""Fit the simulated participants to human studies: once to all of them, and once without each family.

python scripts/fit_participants.py REPLAYS... [--advice-taking TRIALS.csv] [--out FILE]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from participants.errors import track_record
from participants.evidence import Figures, Source, from_advice_taking, from_replay
from participants.posterior import Linearised, fit, predict
from simevals.core.track_record import TrackRecord, kind_shown
from simevals.validation.replay import Replay, find_replays, read_replay
from simevals_agents.participant.fitted import FILE, Fit, Fits, Fold
from simevals_agents.participant.parameters import NAMES, Parameters

Forecasts = list[tuple[Figures, np.ndarray]]
FEWEST_FAMILIES = 3  # so that one can be left out of a fit that already lacks another


def fit_all(replays: Sequence[Replay], others: Sequence[Source], jobs: int = 1) -> Fits:
    families = list(dict.fromkeys(replay.family for replay in replays))
    if len(families) < FEWEST_FAMILIES:
        raise SystemExit(f"Give replays from at least {FEWEST_FAMILIES} families, so that errors can be measured.")
    sources = [*map(from_replay, replays), *others]
    selections = [sources, *([source for source in sources if source.family != family] for family in families)]
    whole, *without = Parallel(jobs)(delayed(fit)(selection) for selection in selections)

    folds, forecasts = [], []
    for family, linearised in zip(families, without, strict=True):
        left_out = [source for source in sources if source.family == family]
        forecasts += _forecasts(left_out, linearised.posterior()[0])
        # The fold's own intervals must not have seen its family either, so each other family is left out in turn.
        inner: Forecasts = []
        for other in (other for other in families if other != family):
            inner += _forecasts(
                [source for source in sources if source.family == other], linearised.posterior(other)[0]
            )
        seen = [replay for replay in replays if replay.family != family]
        studies = [replay.digest for replay in replays if replay.family == family]
        folds.append(Fold(sorted(set(studies)), _as_fit(linearised, track_record(inner, _kinds(seen)))))
    return Fits(_as_fit(whole, track_record(forecasts, _kinds(replays))), folds)


def _forecasts(sources: Sequence[Source], point: np.ndarray) -> Forecasts:
    figures = [figures for source in sources for figures in source.figures]
    return list(zip(figures, predict(sources, point), strict=True))


def _kinds(replays: Sequence[Replay]) -> list[str]:
    shown = [screened.shown for replay in replays for screened in replay.conditions]
    return list({kind_shown(panel) for screens in shown for panel in screens.explanations.values()})


def _as_fit(linearised: Linearised, record: TrackRecord) -> Fit:
    means, covariance = linearised.posterior()
    symmetric = (covariance + covariance.T) / 2
    return Fit(dict(zip(NAMES, means.round(4).tolist(), strict=True)), symmetric.round(6).tolist(), record)


def describe(fitted: Fit) -> str:
    means = np.array(list(fitted.means.values()))
    reach = 1.96 * np.sqrt(np.diag(fitted.covariance))
    values = vars(Parameters.from_unbounded(np.array([means, means - reach, means + reach])))
    lines = ["{:<11} {:.3g} ({:.2g} to {:.2g})".format(name, *column.ravel()) for name, column in values.items()]
    return "\n".join([*lines, str(fitted.track_record)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("replays", nargs="+", type=Path, help="replays, or folders of them")
    parser.add_argument("--advice-taking", type=Path, help="trials with answers before and after advice")
    parser.add_argument("--out", type=Path, default=FILE)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    replays = [read_replay(folder) for folder in find_replays(arguments.replays)]
    others = [from_advice_taking(arguments.advice_taking)] if arguments.advice_taking else []
    fits = fit_all(replays, others, arguments.jobs)
    fits.write(arguments.out)
    print(describe(fits.whole))


if __name__ == "__main__":
    main()
