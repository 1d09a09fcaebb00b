"""Reading from a student's code, without running it, what a statement calls and what it changes."""

import ast
from collections.abc import Iterator, Mapping

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definitions = Mapping[str, Function | ast.ClassDef]  # By name, methods among them.

_CHANGING_METHODS = {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear", "fill"}


def definitions_in(node: ast.AST) -> Definitions:
    return {inner.name: inner for inner in ast.walk(node) if isinstance(inner, Function | ast.ClassDef)}


def run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but leave out functions and classes, which do nothing until they are called."""
    if not isinstance(node, Function | ast.ClassDef):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from run_at_once(child)


def last_name(node: ast.AST) -> str:
    """Return "train" for both `train` and `rl.train`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def reached(node: ast.AST, defined: Definitions) -> Definitions:
    """Return the functions and classes that a statement names, those that they name, and so on."""
    found: dict[str, Function | ast.ClassDef] = {}
    todo = list(run_at_once(node))
    while todo:
        name = last_name(todo.pop())
        if name in defined and name not in found:
            found[name] = defined[name]
            todo += ast.walk(defined[name])
    return found


def changed_by(node: ast.AST, defined: Definitions, imported: set[str]) -> set[str]:
    """Return the globals that a statement changes in place, or through the functions that it calls."""
    changed = {name for inner in run_at_once(node) for name in _changed_in_place(inner, imported)}
    for definition in reached(node, defined).values():
        inside = list(ast.walk(definition))
        declared = {name for inner in inside if isinstance(inner, ast.Global) for name in inner.names}
        assigned = {inner.id for inner in inside if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store)}
        local = (assigned | {inner.arg for inner in inside if isinstance(inner, ast.arg)}) - declared
        changed |= declared & assigned
        changed |= {name for inner in inside for name in _changed_in_place(inner, imported)} - local
    return changed


def _changed_in_place(node: ast.AST, imported: set[str]) -> set[str]:
    target: ast.expr
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        target = node
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        target = node.value.func
        if not isinstance(target, ast.Attribute) or target.attr not in _CHANGING_METHODS:
            return set()
    else:
        return set()
    attribute = ""
    while isinstance(target, ast.Attribute | ast.Subscript):
        attribute, target = last_name(target), target.value
    root = last_name(target)
    # `settings.CELLS = 4` changes a global of that module.
    return {root, attribute} if root in imported else {root}
