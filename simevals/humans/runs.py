"""Opening the run that a human study is built on."""

from os import PathLike

from simevals.core.errors import SimEvalsError
from simevals.report.wording import asks_for_number
from simevals.results.result import Result, opened


def run_with_classes(run: Result | str | PathLike[str]) -> Result:
    """People's screens, and the analysis of their answers, are for a choice among classes."""
    result = opened(run)
    if asks_for_number(result.facts):
        raise SimEvalsError(
            "This run asks for a number, and human studies can so far be planned, exported and compared only for "
            "classes. To ask people for a band of it, run the decision task again with `thresholds`."
        )
    return result
