"""Rules of the layout that import-linter cannot state."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imports(file):
    """Every (module, name) that a file imports, also inside functions and for annotations."""
    package = ".".join(file.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((module, alias.name) for alias in node.names)


def test_no_files_import_each_other_in_a_circle():
    files = sorted(file for kind in ("*.py", "*.pyi") for file in (ROOT / "drysim").rglob(kind))
    names = {
        file: ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for file in files
    }
    graph = {name: set() for name in names.values()}
    for file, importer in names.items():
        for module, name in imports(file):
            imported = f"{module}.{name}" if f"{module}.{name}" in graph else module
            graph[importer] |= {imported} & graph.keys()
    assert "drysim.errors" in graph["drysim.io.toml"]
    TopologicalSorter(graph).prepare()  # Raises with the circle.


def test_tests_import_nothing_from_the_benchmarks_or_the_studies():
    for file in (ROOT / "tests").rglob("*.py"):
        packages = {module.partition(".")[0] for module, _ in imports(file)}
        assert not packages & {"benchmarks", "ml", "vision"}, file
