"""Simulated participants who read an exported study's private files."""

import json

import pandas as pd


def screens_of(folder):
    return pd.DataFrame(json.loads((folder / "private/key.json").read_text())["screens"]).set_index("screen")


def steps_of(folder):
    return (
        pd.read_csv(folder / "private/assignment.csv").drop(columns=["arm", "kind"]).join(screens_of(folder), "screen")
    )


def simulated_responses(folder, people, rng, accuracy=lambda steps: 0.7):
    """As the site would deliver them, for a study with two answers. Everyone passes the attention checks."""
    steps = steps_of(folder).query("slot <= @people")
    right = (rng.random(len(steps)) < accuracy(steps)) | (steps.kind == "check")
    return steps[["screen"]].assign(
        participant="p" + steps.slot.astype(str),
        started="2030-01-01T10:00:00Z",
        choice=steps.truth.where(right, 3 - steps.truth),
        seconds=5.0,
    )
