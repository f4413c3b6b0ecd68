"""What each package offers, and who may use what. The layers themselves are `lint-imports`' to check."""

import ast
import pkgutil
import re
from collections import Counter
from importlib import import_module
from inspect import signature
from pathlib import Path
from types import ModuleType

import pytest

import simevals
from simevals.api import settings
from simevals.core import View
from simevals.plugins.study import Study, Sweep

ROOT = Path(__file__).parents[2]
LAYERS = [module.name for module in pkgutil.iter_modules(simevals.__path__, "simevals.") if module.ispkg]
# Every name that the docs and the example plugin of commit 44eb12e show.
RELEASED = {
    "simevals": """
        Agent Attribution Context Counterfactuals Curves Domain Episode Highlight Metric NamedValues PixelMaps Result
        Rules Sets SimEvalsError Task bench compare evaluate explain explains export get_agent get_explainer get_task
        load plan run write_report
    """,
    "simevals.learning.split": "Split",
    "simevals.testing": "check_agent check_explainer check_task",
}


def core_imports(folder):
    """The file, the module and the name of each import from `simevals`. A whole module's name is None."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                found = [(node.module or "", alias.name) for alias in node.names]
            elif isinstance(node, ast.Import):
                found = [(alias.name, None) for alias in node.names]
            else:
                continue
            yield from ((path.name, module, name) for module, name in found if module.split(".")[0] == "simevals")


@pytest.mark.parametrize("name", ["simevals", *LAYERS])
def test_each_package_states_an_interface_that_loads(name):
    package = import_module(name)
    assert package.__doc__ and package.__all__
    assert all(hasattr(package, offered) for offered in package.__all__)
    for stub in Path(package.__file__).parent.glob("__init__.pyi"):
        # Type checkers go by the stub's list, and Python by its imports.
        assert sorted(ast.literal_eval(ast.parse(stub.read_bytes()).body[-1].value)) == sorted(package.__all__)


@pytest.mark.parametrize("pack", ["tasks", "explainers", "agents"])
def test_the_packs_import_only_interfaces(pack):
    imports = list(core_imports(pack))
    strays = [
        (file, module, name)
        for file, module, name in imports
        if module not in ("simevals", *LAYERS) or name not in import_module(module).__all__
    ]
    assert imports and strays == []


def test_the_core_never_goes_round_its_layers_by_the_public_names():
    assert [file for file, module, _ in core_imports("simevals") if module == "simevals"] == []


def test_released_names_work_and_no_module_hides_one():
    for layer in LAYERS:
        import_module(layer)
    for module, names in RELEASED.items():
        for name in names.split():
            assert not isinstance(getattr(import_module(module), name), ModuleType)
    modules = {module.name for module in pkgutil.iter_modules(simevals.__path__)}
    assert not modules & set(simevals.__all__)


def test_typed_settings_are_those_of_a_study():
    assert settings.StudySettings.__optional_keys__ == set(Study.model_fields)
    assert settings.ViewSettings.__optional_keys__ == set(View.model_fields)
    assert settings.SweepSettings.__optional_keys__ == set(Sweep.model_fields)
    keywords_of_run = set(signature(simevals.run).parameters) - {"study", "settings"} | set(Study.model_fields)
    assert settings.EvaluateSettings.__optional_keys__ == keywords_of_run - {"task", "explainers"}


def test_no_name_stands_for_two_classes():
    folders = ["simevals", "tasks/simevals_tasks", "explainers/simevals_explainers", "agents/simevals_agents"]
    sources = [path.read_text("utf-8") for folder in folders for path in (ROOT / folder).rglob("*.py")]
    names = Counter(name for source in sources for name in re.findall(r"^class ([A-Z]\w*)", source, re.MULTILINE))
    assert names["Plan"] == 1
    assert [name for name, count in names.items() if count > 1] == []
