"""Rules of layout that import-linter cannot state. Each check is also shown a fault."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import pytest

PACKAGES = ("type2", "objectives", "learners")
ROOT = Path(__file__).parent.parent
# Underscored, but documented by Python: named tuples, and the call stack.
STANDARD = {"_asdict", "_field_defaults", "_fields", "_make", "_replace", "_getframe"}
STANDARD.add("_current_frames")


def parsed(root, packages):
    modules = {}
    for package in packages:
        for path in sorted((root / package).rglob("*.py")):
            name = ".".join(path.relative_to(root).with_suffix("").parts)
            modules[name.removesuffix(".__init__")] = ast.parse(path.read_text(encoding="utf-8"))
    return modules


def nodes(tree, *kinds):
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def is_private(name):
    return name.startswith("_") and not name.endswith("_") and name not in STANDARD


def is_own(attribute):
    return isinstance(attribute.value, ast.Name) and attribute.value.id in ("self", "cls")


def defined_in(tree):
    functions = {node.name for node in nodes(tree, ast.FunctionDef, ast.ClassDef)}
    variables = {node.id for node in nodes(tree, ast.Name) if isinstance(node.ctx, ast.Store)}
    fields = {
        node.attr
        for node in nodes(tree, ast.Attribute)
        if isinstance(node.ctx, ast.Store) and is_own(node)
    }
    return functions | variables | fields


def private_reaches(modules):
    """Private names that a module uses or imports, and does not define. Inherited ones count."""
    for module, tree in modules.items():
        defined = defined_in(tree)
        for node in nodes(tree, ast.Attribute):
            if is_private(node.attr) and node.attr not in defined:
                yield f"{module}:{node.lineno} {node.attr}"
        for node in nodes(tree, ast.alias):
            if is_private(node.name.rpartition(".")[2]):
                yield f"{module}:{node.lineno} {node.name}"


def budgets_changed(modules):
    """Assignments to a field of a budget. It has methods for that."""
    for module, tree in modules.items():
        for node in nodes(tree, ast.Attribute):
            if isinstance(node.ctx, ast.Store) and ast.unparse(node.value).endswith("budget"):
                yield f"{module}:{node.lineno} {node.attr}"


def class_names_used_twice(modules):
    """A leading underscore does not make another word."""
    homes = defaultdict(list)
    for module, tree in modules.items():
        for node in nodes(tree, ast.ClassDef):
            homes[node.name.lstrip("_")].append(module)
    for name, places in homes.items():
        if len(places) > 1:
            yield f"{name} in {', '.join(places)}"


def imported_by(tree, modules):
    """Imports inside functions count, and so do those for the type checker."""
    for node in nodes(tree, ast.Import):
        yield from (alias.name for alias in node.names)
    for node in nodes(tree, ast.ImportFrom):
        for alias in node.names:
            submodule = f"{node.module}.{alias.name}"
            yield submodule if submodule in modules else node.module


def import_circles(modules):
    graph = {module: set(imported_by(tree, modules)) for module, tree in modules.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield " <- ".join(error.args[1])


def packed_assignments(modules):
    """``a, b = x, y``, unless a value uses one of the targets, as a swap does."""
    for module, tree in modules.items():
        for node in nodes(tree, ast.Assign):
            target, value = node.targets[0], node.value
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                used = {ast.unparse(part) for part in nodes(value, ast.expr)}
                if used.isdisjoint(map(ast.unparse, target.elts)):
                    yield f"{module}:{node.lineno}"


FAULTS = [
    (private_reaches, "def f(x): return x._hidden", "class B:\n def _hidden(self): ..."),
    (private_reaches, "from toy.b import _hidden", "_hidden = 1"),
    (private_reaches, "class A(B):\n def f(self): self._hidden()", ""),
    (private_reaches, "def f(x): x._hidden = 1", ""),
    (budgets_changed, "def f(self): self._budget.spent += 1", ""),
    (class_names_used_twice, "class Edge: ...", "class _Edge: ..."),
    (import_circles, "from toy import b", "def f():\n from toy.a import g"),
    (packed_assignments, "a, b = 1, 2\na, b = b, a", ""),
]
CHECKS = list(dict.fromkeys(check for check, _, _ in FAULTS))


@pytest.fixture(scope="module")
def product():
    return parsed(ROOT, PACKAGES)


@pytest.mark.parametrize("check", CHECKS)
def test_the_packages_have_no(check, product):
    assert list(check(product)) == []


@pytest.mark.parametrize(("check", "first", "second"), FAULTS)
def test_a_fault_is_found(check, first, second, tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "a.py").write_text(first)
    (tmp_path / "toy" / "b.py").write_text(second)
    assert len(list(check(parsed(tmp_path, ["toy"])))) == 1
