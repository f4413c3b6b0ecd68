"""Tuning with Optuna. Each fold has its own search, which sees only the other folds' labels."""

from functools import partial

import optuna

from simevals.core import seeds
from simevals.core.folds import FOLDS, CrossValidation, Predictions
from simevals.kinds.observations import Encoded
from simevals.learning.agent import Agent
from simevals.learning.crossfit import FoldFit, fit_folds, gather

# A rival must beat the defaults by this many nats, or the search would mostly pick lucky draws.
_HANDICAP = 1.0


def tuned_crossfit(agent: Agent, encoded: Encoded, design: CrossValidation, seed: int, trials: int) -> Predictions:
    """The first of the `trials` is the agent as given."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    defaults = fit_folds(agent, encoded, design, seed)
    return gather([_search(agent, encoded, design, seed, trials, fold, defaults[fold]) for fold in range(FOLDS)])


def _search(
    agent: Agent, encoded: Encoded, design: CrossValidation, seed: int, trials: int, fold: int, default: FoldFit
) -> tuple[Agent, FoldFit]:
    search = optuna.create_study(
        sampler=optuna.samplers.TPESampler(n_startup_trials=4, seed=seeds.derive(seed, "search", fold)),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=2),
    )
    best = (agent, default)
    best_loss = min(default.losses) - _HANDICAP
    for _ in range(trials - 1):
        trial = search.ask()
        rival = agent.suggest(trial)
        try:
            (fit,) = fit_folds(rival, encoded, design, seed, [fold], partial(_report, trial))
        except optuna.TrialPruned:
            search.tell(trial, state=optuna.trial.TrialState.PRUNED)
            continue
        search.tell(trial, min(fit.losses))
        if min(fit.losses) < best_loss:
            best = (rival, fit)
            best_loss = min(fit.losses)
    return best


def _report(trial: optuna.Trial, fits: list[FoldFit]) -> None:
    trial.report(fits[0].losses[-1], len(fits[0].losses) - 1)
    if trial.should_prune():
        raise optuna.TrialPruned
