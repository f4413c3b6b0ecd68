"""Drawing the user's own model under each arm of an audit."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from simevals.core.errors import Unsuited
from simevals.core.screen import Screen
from simevals.core.task import AuditedModel, Task
from simevals.engine.explainer_work import attempt
from simevals.engine.pieces import Opened
from simevals.kinds.drawing.saved import card_to_json
from simevals.plugins.compatibility import misfit
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study
from simevals.results.result import drawings_table


def audited_table(audited: AuditedModel | None, task: Task, explainers: Sequence[Plugin], study: Study) -> pd.DataFrame:
    """An arm that cannot draw this model gives its reason, and the study stands."""
    if audited is None:
        return drawings_table([])
    opened = Opened(audited.episode, 0, study.model_copy(update={"holdout": 0.0}), audited.domain)
    real_task = replace(task, domain=audited.domain)
    rows = []
    for explainer in explainers:
        reason = misfit(explainer, real_task) or _failure_to_explain(opened, explainer)
        rows.append((explainer.name, "" if reason else _card(opened, explainer.name, study), reason))
    return drawings_table(rows)


def _failure_to_explain(opened: Opened, explainer: Plugin) -> str:
    try:
        done = attempt(explainer, opened.explained, opened.context(explainer))
    except Unsuited as error:
        return error.reasons[explainer.name]
    opened.add(explainer, done, diagnose=False)
    return done.failure


def _card(opened: Opened, arm: str, study: Study) -> str:
    """The task has chosen the columns, and `top_k` must not take the protected one off the page."""
    piece = opened.piece
    assert piece is not None
    view = study.show.model_copy(update={"top_k": "all"})
    score = None if piece.score is None else piece.score.limited(view)
    screen = Screen.of(piece.data.limited(view), score, 0, {})
    return card_to_json(piece.explanations[arm].limited(view).card(screen))
