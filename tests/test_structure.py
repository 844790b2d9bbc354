"""The shape that docs/architecture.md describes."""

import ast
import graphlib
import re
import subprocess
import sys

from tests.programs import ROOT

PACKAGE = ROOT / "src/loga_pl"


def imports():
    """Each module's imports of the others, late and type-only ones included."""
    files = {
        ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): file
        for file in PACKAGE.rglob("*.py")
    }
    found = {}
    for name, file in files.items():
        named = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("loga_pl"):
                for alias in node.names:
                    whole = f"{node.module}.{alias.name}".removeprefix("loga_pl.")
                    named.add(whole if whole in files else whole.rpartition(".")[0])
        found[name] = named & files.keys()
    return found


def test_no_files_import_each_other_even_by_way_of_others():
    graphlib.TopologicalSorter(imports()).prepare()


def test_imports_point_only_upward_in_the_architectures_table():
    order = re.findall(r"^\| `(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert set(order) == {init.parent.name for init in PACKAGE.glob("*/__init__.py")}
    level = {name: i for i, name in enumerate(order)}
    for name, named in imports().items():
        if (own := level.get(name.partition(".")[0])) is not None:
            assert [n for n in named if level.get(n.partition(".")[0], 0) > own] == [], name


def test_only_the_data_module_names_the_frontier_outside_exploration():
    knowing = {n for n, named in imports().items() if any(".frontier" in each for each in named)}
    assert {name for name in knowing if not name.startswith("exploration")} == {"training.data"}


def test_actors_and_explorers_need_no_torch():
    code = "import sys, loga_pl.envs.worker, loga_pl.exploration; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
