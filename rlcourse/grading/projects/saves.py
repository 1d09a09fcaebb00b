"""Finding the statements that save an agent, and telling which of them wrote a file."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from rlcourse.grading.projects.effects import Definitions, Function, last_name, run_at_once

UNKNOWN = "*"
MAX_PATH, MAX_CALLS = 500, 1_000  # The calls are those that are followed from one statement.
_OTHER_FILES = (".gif", ".mp4", ".png", ".jpg", ".pdf", ".html", ".keras", ".h5", ".npy", ".npz", ".csv", ".json")


class Fit(IntEnum):
    """How well a path in the code fits a file that was handed in, from the worst."""

    RENAMED = 0
    MOVED = 1
    POSSIBLE = 2
    NAMED = 3


@dataclass(frozen=True)
class Save:
    path: str  # With UNKNOWN for each part that only running the code would tell.
    variable: str  # The global that holds the agent, or "".

    def fit(self, file: str) -> Fit:
        """`file` is relative to the folder that the code is in."""
        wanted, parts = PurePosixPath(self.path).parts, PurePosixPath(file).parts
        if not all(map(fnmatchcase, reversed(parts), reversed(wanted))):
            return Fit.RENAMED
        if len(wanted) != len(parts):
            return Fit.MOVED
        return Fit.POSSIBLE if UNKNOWN in self.path else Fit.NAMED


def saves_in(statement: ast.AST, texts: dict[str, str], defined: Definitions) -> Iterator[Save]:
    """`texts` holds the globals that are known to be strings or paths."""
    todo: list[tuple[ast.AST, dict[str, str], tuple[str, ...]]] = [(statement, texts, ())]
    followed = 0
    while todo:
        node, known, callers = todo.pop()
        # A name that is set inside a loop or a branch has no one value.
        known = known | dict.fromkeys(assigned_in(node), UNKNOWN)
        for call in (inner for inner in run_at_once(node) if isinstance(inner, ast.Call)):
            path, agent = _written_by(call, known)
            if path and not path.lower().endswith(_OTHER_FILES):
                yield Save(path, agent.id if isinstance(agent, ast.Name) and not callers else "")
            function = defined.get(last_name(call.func))
            if isinstance(function, Function) and function.name not in callers and followed < MAX_CALLS:
                followed += 1
                inside = texts | _arguments(call, function, known)
                todo.append((ast.Module(function.body, []), inside, (*callers, function.name)))


def assigned_in(node: ast.AST) -> set[str]:
    names = (inner for inner in run_at_once(node) if isinstance(inner, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def text_of(node: ast.AST, texts: dict[str, str]) -> str:
    """Work out a string or a path, as far as it can be read from the code."""
    text = UNKNOWN
    match node:
        case ast.Constant(value=str() | int()):
            text = str(node.value).replace("\\", "/")
        case ast.Name():
            text = texts.get(node.id, UNKNOWN)
        case ast.FormattedValue(format_spec=None):
            text = text_of(node.value, texts)
        case ast.JoinedStr():
            text = "".join(text_of(part, texts) for part in node.values)
        case ast.BinOp(op=ast.Div()):
            text = f"{text_of(node.left, texts)}/{text_of(node.right, texts)}"
        case ast.BinOp(op=ast.Add()):
            text = text_of(node.left, texts) + text_of(node.right, texts)
        case ast.Call() if last_name(node.func) in ("Path", "str") or ast.unparse(node.func) == "os.path.join":
            text = "/".join(text_of(part, texts) for part in node.args)
    return text if len(text) <= MAX_PATH else UNKNOWN


def _written_by(call: ast.Call, texts: dict[str, str]) -> tuple[str, ast.expr | None]:
    """Return where a call saves an agent, or "", and the agent."""
    name, keywords = last_name(call.func), {keyword.arg: keyword.value for keyword in call.keywords}
    first = call.args[0] if call.args else None
    if name == "save" and isinstance(call.func, ast.Attribute) and last_name(call.func.value) not in ("np", "numpy"):
        path = call.args[-1] if call.args else keywords.get("path")
        return text_of(path, texts) if path else UNKNOWN, call.func.value
    if name == "train" and "out" in keywords:
        return f"{text_of(keywords['out'], texts)}/agent.zip", first or keywords.get("agent")
    if name == "sweep" and "out" in keywords:
        return f"{text_of(keywords['out'], texts)}/runs/{UNKNOWN}/agent.zip", None
    if name == "resume" and first:
        return f"{text_of(first, texts)}/agent.zip", None
    return "", None


def _arguments(call: ast.Call, function: Function, texts: dict[str, str]) -> dict[str, str]:
    names = [parameter.arg for parameter in function.args.args if parameter.arg != "self"]
    values = dict(zip(reversed(names), reversed(function.args.defaults))) | dict(zip(names, call.args))
    values |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    unknown = dict.fromkeys([*names, *(parameter.arg for parameter in function.args.kwonlyargs)], UNKNOWN)
    return unknown | {name: text_of(value, texts) for name, value in values.items()}
