"""The shape of the source tree, which is read here and never imported."""

import ast
import tomllib
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
IMPORT_NAMES = {folder: name for name, folder in SETUP["package-dir"].items()}
LAYERS = ["tracker", "sequences", "eval", "scripts"]  # each may import those before it
MOST_FILES = 16  # "about fifteen", not counting __init__.py


def module_name(file):
    layer, *rest = file.relative_to(ROOT).with_suffix("").parts
    return ".".join([IMPORT_NAMES[layer], *rest]).removesuffix(".__init__")


FILES = {module_name(file): file for layer in LAYERS for file in sorted((ROOT / layer).rglob("*.py"))}
TREES = {name: ast.parse(file.read_text(encoding="utf-8")) for name, file in FILES.items()}


def imported_names(tree):
    """Imports inside functions and for type checking count too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            dotted = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in dotted)


IMPORTS = {name: set(imported_names(tree)) for name, tree in TREES.items()}


def layer_of(module):
    return LAYERS.index(FILES[module].relative_to(ROOT).parts[0])


def test_every_import_of_ours_names_a_module():
    ours = {name for names in IMPORTS.values() for name in names if name.partition(".")[0] == "sketchtrack"}
    assert len(ours) > 100 and sorted(ours - FILES.keys()) == []


def test_imports_go_one_way():
    pairs = [(module, name) for module, names in IMPORTS.items() for name in names & FILES.keys()]
    assert [(module, name) for module, name in pairs if layer_of(name) > layer_of(module)] == []


def test_there_is_no_import_cycle():
    graph = {module: names & FILES.keys() for module, names in IMPORTS.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(FILES)  # a CycleError names the modules


def test_shipped_code_imports_no_test_tool():
    tools = {"unittest", "mock", "pytest", "hypothesis"}
    assert [module for module, names in IMPORTS.items() if tools & {name.partition(".")[0] for name in names}] == []


def test_there_is_one_process_pool():
    def makes_a_pool(tree):
        called = [ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)]
        return any(name.rpartition(".")[2] in ("ProcessPoolExecutor", "Pool") for name in called)

    assert [module for module, tree in TREES.items() if makes_a_pool(tree)] == ["sketchtrack.eval.running.workers"]


def test_no_class_name_means_two_things():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


@pytest.mark.parametrize("top", [*LAYERS, "tests"])
def test_no_folder_is_crowded(top):
    sources = (file for file in (ROOT / top).rglob("*") if file.suffix in (".py", ".js") and file.stem != "__init__")
    counts = Counter(file.parent.relative_to(ROOT).as_posix() for file in sources)
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}


def test_every_package_goes_into_the_wheel():
    assert sorted(SETUP["packages"]) == sorted({module_name(file.with_name("__init__.py")) for file in FILES.values()})
