"""A module imports only from its own layer, or from those before it."""

import ast
from pathlib import Path

import robsm

LAYERS = {
    "base": "_checks _jit _parallel",
    "medians": "weiszfeld medians tukey other_medians",
    "models": "terms models sampling custom",
    "loss": "gmom forms loss",
    "solver": "descent homotopy working_set solver",
    "estimator": "estimator families",
    "theory": "breakdown bias concentration guarantee tuning",
    "practice": (
        "repair groups screening problem scoring significance selection refit inputs fit stability"
    ),
    "edge": (
        "style layout plots datasets simulation evaluation peers experiments tables outputs cli "
        "_apidoc"
    ),
}
LEVEL = {module: i for i, modules in enumerate(LAYERS.values()) for module in modules.split()}


def test_imports_go_one_way():
    for path in Path(robsm.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and (
                node.level or node.module.startswith("robsm.")
            ):
                pair = path.stem, node.module.removeprefix("robsm.")
                assert LEVEL[pair[0]] >= LEVEL[pair[1]] or pair == ("fit", "plots"), (
                    pair
                )  # fit.plot()


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(robsm, name).__doc__ for name in robsm.__all__)
