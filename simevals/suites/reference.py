"""A suite's stored results, against which a new method is placed."""

from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from simevals.cache.keys import Keys
from simevals.cache.store import write_atomically
from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.core.roles import Combination
from simevals.engine.record import describe_plugin, identity, versions
from simevals.plugins import registry
from simevals.plugins.combining import lined_up
from simevals.suites.cells import arms_of
from simevals.suites.suite import Suite


def reference_path(suite: Suite) -> Path:
    return suite.path.with_suffix(".reference.parquet")


def provenance(suite: Suite) -> dict[str, object]:
    return {"suite": suite.name, "version": suite.version, "digest": suite.digest, "versions": versions()}


def save_reference(suite: Suite, table: pd.DataFrame) -> None:
    stored = table.assign(source="reference", report="")
    stored.attrs = provenance(suite) | {"methods": _method_digests(suite)}
    with blaming(f"Writing {reference_path(suite)}"):
        write_atomically(reference_path(suite), stored.to_parquet)


def read_reference(suite: Suite) -> pd.DataFrame | None:
    path = reference_path(suite)
    if not path.is_file():
        return None
    fix = f"Make it again with `simevals bench {suite.name} --save-reference`, or give --no-reference."
    with blaming(f"Reading {path}", fix):
        stored = pd.read_parquet(path)
        suite_version = stored.attrs["version"]
        digest = stored.attrs["digest"]
        made_by = stored.attrs["versions"]["simevals"]
    if (suite_version, digest) != (suite.version, suite.digest):
        raise SimEvalsError(
            f"The reference is for other tasks or settings than this suite's (version {suite_version}). {fix}"
        )
    if made_by != version("simevals"):
        raise SimEvalsError(f"The reference was made by SimEvals {made_by}, and this is {version('simevals')}. {fix}")
    return stored


def still_valid(stored: pd.DataFrame, suite: Suite) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The reference's rows that the suite's methods would give again, and the methods that must be run to find out."""
    now = _method_digests(suite)
    listed = _by_name(suite)
    # A reference that has no digests can vouch only for built-ins.
    singles = {name: given for name, given in listed.items() if not isinstance(given, Combination)}
    built_in = {name: now[name] for name, given in singles.items() if registry.resolve("explainer", given).built_in}
    then = stored.attrs.get("methods", built_in)
    unchanged = [name for name, digest in now.items() if digest is not None and then.get(name) == digest]
    outdated = {name: given for name, given in listed.items() if name in set(stored["arm"]) - set(unchanged)}
    for combination in [given for given in outdated.values() if isinstance(given, Combination)]:
        outdated |= {part: listed[part] for part in combination.parts}
    return stored[(stored["role"] != "explanation") | stored["arm"].isin(unchanged)], outdated


def _by_name(suite: Suite) -> dict[str, Any]:
    entries = lined_up(suite.explainers, {})
    return {given.name if isinstance(given, Combination) else registry.name_of(given): given for given in entries}


def _method_digests(suite: Suite) -> dict[str, str | None]:
    """Of each method's options in every column; None for the user's code, unless it declares a version."""
    arms: dict[str, list[registry.Plugin]] = defaultdict(list)
    for column in suite.columns:
        every = arms_of(column, suite.explainers)
        plugins = {arm.name: arm for arm in every if not isinstance(arm, Combination)}
        for arm in every:
            parts = arm.parts if isinstance(arm, Combination) else [arm.name]
            arms[arm.name] += [plugins[part] for part in parts]
    return {
        name: identity({"columns": [*map(describe_plugin, plugins)]}) if Keys().of(plugins) else None
        for name, plugins in arms.items()
    }


def placed(table: pd.DataFrame, stored: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The new rows after the reference's, and notes. A study whose cases or baseline differ is not compared."""
    keys, notes = ["study", "seed", "agent"], []
    ours, theirs = (rows[rows["role"] == "baseline"].set_index(keys) for rows in (table, stored))
    theirs = theirs.reindex(ours.index)
    # Training differs a little from one processor to another, but by much less than the margin.
    same = (ours["cases_digest"] == theirs["cases_digest"]) & (
        (ours["log_loss"] - theirs["log_loss"]).abs() <= ours["margin"] / 2
    )
    differing = ours[~same].index.get_level_values("study").unique()
    others = stored[(stored["role"] == "explanation") & ~stored["arm"].isin(table["arm"])]
    apart = others["study"].isin(differing) & (others["status"] == "ok")
    blanked = others.loc[apart, ["study", "task", "data", "model", "seed", "arm", "role", "source"]].drop_duplicates()
    blanked = blanked.assign(
        status="not comparable", reason="The reference's cases or baseline differ from this run's."
    )
    if len(differing):
        notes.append(
            f"On {listing(differing)}, the cases or the baseline differ from the reference's, so its methods are left "
            "out there. Run them too, with --no-reference."
        )
    libraries = stored.attrs["versions"]
    changed = [f"{name} {release}" for name, release in libraries.items() if versions().get(name) != release]
    if changed:
        notes.append(f"The reference was made with other libraries ({', '.join(changed)}).")
    notes.append("The reference's costs were measured on another machine.")
    whole = pd.concat([others[~apart], blanked, table], ignore_index=True)
    order = list(table["study"].unique())
    return whole.sort_values("study", key=lambda studies: studies.map(order.index), kind="stable"), notes
