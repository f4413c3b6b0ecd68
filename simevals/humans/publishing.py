"""What an exported site gives away to anyone who has its address."""

from collections.abc import Mapping

import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.data.identifiers import describe_identifiers
from simevals.humans.key import PRACTICE
from simevals.kinds.observations import Observations
from simevals.report.privacy import shown_identifiers
from simevals.results.result import Result


def refuse_identifiers(result: Result, arms: list[str]) -> None:
    if identifying := shown_identifiers(result, arms):
        raise SimEvalsError(
            f"The site would publish columns that could identify people: {describe_identifiers(identifying)}. "
            "Run the study without them, or list them in the task's `keep`."
        )


def published_content(screens: pd.DataFrame, shown: Mapping[str, Observations], arms: list[str]) -> list[str]:
    """One line for each kind of content. `arms` starts with the baseline."""
    baseline = shown[arms[0]]
    lines = [
        f"{screens['case'].nunique():,} cases, each with {baseline.data.content_in_words() or 'none of its columns'}"
    ]
    if baseline.score is not None:
        lines.append("the model's score for each")
    for arm in arms[1:]:
        contents = dict.fromkeys(panel.explanation_in_words() for panel in shown[arm].explanations.values())
        lines += [f"under {arm}, {content}" for content in contents]
        if baseline.score is None and shown[arm].score is not None:
            lines.append(f"under {arm}, the model's score for each")
    if practice := screens.loc[screens["kind"] == PRACTICE, "case"].nunique():
        lines.append(f"the true answers to the {practice:,} practice cases")
    return lines
