"""Which result a run's folder may hold.

Settings cannot show that the user's code is as it was, but its output can. So a result's identity has two parts, as in
`3fa2c019_8d41b07e66aa`: a digest of what was found, and one of the settings and data. The second is known before a run,
and refuses another study's folder at once. The first keeps edited code from replacing a result.
"""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pandas as pd

from simevals.cache.keys import Keys
from simevals.errors import SimEvalsError, blaming
from simevals.result import RESULTS, Result, claim_folder, load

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
    """A result that differs from the one already there goes into a folder of its own, and neither is lost."""
    findings, _, settings = result.identity.partition("_")
    earlier = _earlier_identity(folder, settings)
    if earlier not in (None, result.identity):
        if (folder / RESULTS).exists() and not _completes(result, load(folder)):
            beside = folder / f"rerun-{findings}"
            result.save(beside)
            raise SimEvalsError(
                f"{folder} holds the result of a different study: the settings are the same, but the code, a model or "
                f"something that they read gave other results this time. It is kept, and the new one is in {beside}."
            )
        with blaming(f"Writing to {folder}"):
            _hand_over(folder, str(earlier), result.identity)
    result.save(folder)


def _earlier_identity(folder: Path, settings: str) -> str | None:
    """Of a result of these settings that is in the folder, or whose writing was interrupted."""
    if (folder / RESULTS).exists():
        with suppress(OSError, ValueError, KeyError, TypeError):  # `claim_folder` says what is wrong
            identity = str(json.loads((folder / RESULTS).read_bytes())["identity"])
            return identity if identity.endswith(f"_{settings}") else None
        return None
    return next((claim.name.removeprefix(".") for claim in folder.glob(f".*_{settings}")), None)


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


def _hand_over(folder: Path, earlier: str, identity: str) -> None:
    """Leaves the folder as an interrupted write of the new result would."""
    (folder / f".{identity}").touch()
    (folder / RESULTS).unlink(missing_ok=True)
    (folder / f".{earlier}").unlink(missing_ok=True)
