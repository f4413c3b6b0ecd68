"""Every public name explains its arguments and has an example, and every example runs."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simevals
import simevals.testing

PUBLIC = {name: getattr(package, name) for package in (simevals, simevals.testing) for name in package.__all__}
ROOT = Path(simevals.__file__).parents[1]
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in (ROOT / "simevals").rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


def arguments_of(public):
    """A class's inherited fields are described by the class that declares them."""
    if inspect.ismodule(public):
        return []
    arguments = list(inspect.signature(public).parameters)
    if inspect.isclass(public):
        return [name for name in arguments if name in inspect.get_annotations(public)]
    return arguments


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_its_arguments_and_an_example(name):
    docstring = PUBLIC[name].__doc__ or ""
    assert doctest.DocTestParser().get_examples(docstring), "it has no example"
    prose = docstring.partition(">>>")[0]
    headings = " ".join(re.findall(r"^ +([\w*, ]+):", prose, re.MULTILINE))
    described = {*re.findall(r"\w+", headings), *re.findall(r"`(\w+)`", prose)}
    assert [argument for argument in arguments_of(PUBLIC[name]) if argument not in described] == []


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module):
    imports = {"simevals": simevals, "np": np, "pd": pd}
    outcome = doctest.testmod(importlib.import_module(module), extraglobs=imports, optionflags=doctest.ELLIPSIS)
    assert outcome.attempted > 0 and outcome.failed == 0
