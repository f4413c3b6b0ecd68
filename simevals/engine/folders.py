"""Which result a run's folder may hold.

Settings cannot show that the user's code is as it was, but its output can. So a result's identity has two parts, as in
`3fa2c019_8d41b07e66aa`: a digest of what was found, and one of the settings and data. The second is known before a run,
and refuses another study's folder at once. The first keeps edited code from replacing a result.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pandas as pd

from simevals.cache.keys import Keys
from simevals.core.errors import SimEvalsError, blaming
from simevals.report.written import read_report
from simevals.results.folder import FILES, REPORT, REPORT_FILES, RESULTS, claim_folder, identity_in
from simevals.results.result import Result, load

_DECIMALS = 6  # of diagnostics, which see a model's last digits, and those may vary with its threads


def identified(result: Result) -> Result:
    """From a result whose identity is still that of its settings."""
    tables = {name: part for name, part in vars(result).items() if isinstance(part, pd.DataFrame)}
    tables["explainers"] = result.explainers.drop(columns="ms_per_case", errors="ignore").round(_DECIMALS)
    tables["disagreement"] = result.disagreement.round(_DECIMALS)
    findings = Keys().of(result.identity, tables) or uuid4().hex
    return replace(result, identity=f"{findings[:8]}_{result.identity}")


def check_folder(folder: Path, settings: str) -> None:
    """Before the long work, refuse a folder that no result of these settings could be saved in."""
    claim_folder(folder, _earlier_identity(folder, settings) or settings)


def save(result: Result, folder: Path) -> None:
    """Where the folder holds other findings of the same settings, one of the two goes into a folder inside it."""
    findings, _, settings = result.identity.partition("_")
    earlier = _earlier_identity(folder, settings)
    if earlier is None or earlier == result.identity:
        result.save(folder)
    elif not (folder / RESULTS).exists() or _completes(result, load(folder)):
        _supersede(earlier, result, folder)
    else:
        inside = folder / f"rerun-{findings}"
        result.save(inside)
        raise SimEvalsError(
            f"{folder} holds the result of a different study: the settings are the same, but the code, a model or "
            f"something that they read gave other results this time. It is kept, and the new one is in {inside}."
        )


def _earlier_identity(folder: Path, settings: str) -> str | None:
    """Of a result of these settings that is in the folder, or whose writing was interrupted."""
    stored = identity_in(folder)
    if stored is not None:
        return stored if str(stored).endswith(f"_{settings}") else None
    with suppress(OSError):  # `claim_folder` says what is wrong
        return next((claim.name.removeprefix(".") for claim in folder.glob(f".*_{settings}")), None)
    return None


def _completes(result: Result, stored: Result) -> bool:
    """Whether some arms of the stored result failed, and the new one repeats all those that finished."""
    finished = stored.predictions["arm"].unique()

    def of_finished(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["arm"].isin(finished)].reset_index(drop=True)

    return (
        bool(stored.failures)
        and of_finished(result.predictions).equals(stored.predictions)
        and of_finished(result.table)["score"].equals(of_finished(stored.table)["score"])
        and Keys().of(result.shown.reindex(columns=stored.shown.columns)) == Keys().of(stored.shown)
    )


def _supersede(earlier: str, result: Result, folder: Path) -> None:
    """An unfinished result is written over. One with failed arms moves aside, with its report."""
    with blaming(f"Writing to {folder}"):
        report = read_report(folder / REPORT)
        (folder / f".{result.identity}").touch()  # as `Result.save` marks a write, so that this can be resumed
        if (folder / RESULTS).exists():
            aside = folder / f"earlier-{earlier.partition('_')[0]}"
            aside.mkdir(exist_ok=True)
            for name in (RESULTS, REPORT, REPORT_FILES, *FILES):
                if (folder / name).exists():
                    (folder / name).replace(aside / name)
        (folder / f".{earlier}").unlink(missing_ok=True)
    without_gallery = report is not None and not report.has_gallery
    result.save(folder, report=not without_gallery)
    if without_gallery:
        from simevals.report.writing import write_report

        write_report(result, folder / REPORT, gallery=False)
