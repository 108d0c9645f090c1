"""The faults that `benchmarks.mutation` plants: small changes to a module's syntax tree, made in memory only."""

from __future__ import annotations

import ast
import copy
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

OPERATORS: dict[type, type] = {
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq,
    ast.And: ast.Or, ast.Or: ast.And, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd,
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult,
}  # fmt: skip
_PAIRS = [("min", "max"), ("minimum", "maximum"), ("fmin", "fmax"), ("any", "all"), ("floor", "ceil")]
OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}
STATUSES = ("pass", "fail", "crash", "timeout", "error", "xpass", "xfail", "unsupported", "unchecked")
SCALE = 4
# Types, messages and what runs only at import.
_LEFT_FIELDS = ("annotation", "returns", "decorator_list", "defaults", "kw_defaults", "targets", "target", "slice")
_LEFT_NODES = (ast.JoinedStr, ast.Assert, ast.Raise)


class Mutant(NamedTuple):
    key: str
    """Function, old code and new code; it holds no line number, so that it survives edits elsewhere."""
    scope: str
    """The function; empty for a module's constant."""
    lines: frozenset[int]
    top: ast.stmt
    """The statement of the module that holds `old`."""
    old: Any
    new: Any


def mutants(source: str, only: Sequence[str] = ()) -> Iterator[Mutant]:
    """Every fault in the functions and constants of a module, or in those named."""
    seen: Counter[str] = Counter()
    for top in ast.parse(source).body:
        for name, scope, body in _scopes(top):
            if only and name not in only:
                continue
            for old, parent, line in (site for each in body for site in _sites(each, each, each.lineno)):
                lines = frozenset([line, *range(old.lineno, old.end_lineno + 1)])
                is_leaf = _is_number(old) or isinstance(old, ast.Constant | ast.Name)
                context = f" in {_short(parent)}" if is_leaf and parent is not old else ""
                for new in _replacements(old):
                    key = f"{name}: {_short(old)} -> {_short(new)}{context}"
                    seen[key] += 1
                    yield Mutant(key if seen[key] == 1 else f"{key} #{seen[key]}", scope, lines, top, old, new)


def _scopes(top: ast.stmt) -> Iterator[tuple[str, str, list[Any]]]:
    if isinstance(top, ast.Assign) and isinstance(name := top.targets[0], ast.Name):
        yield name.id, "", [top.value]
    for each in top.body if isinstance(top, ast.ClassDef) else [top]:
        if isinstance(each, ast.FunctionDef):
            yield each.name, each.name, each.body


def _sites(node: Any, parent: Any, line: int) -> Iterator[tuple[Any, Any, int]]:
    """Each node, with its parent and the first line of its statement. Conditions of branches are marked."""
    line = node.lineno if isinstance(node, ast.stmt) else line
    if isinstance(node, ast.stmt | ast.expr):
        yield node, parent, line
    if isinstance(node, _LEFT_NODES) or _is_number(node):
        return
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _LEFT_FIELDS:
                vars(child)["is_condition"] = field in ("test", "ifs") and not isinstance(node, ast.While)
                yield from _sites(child, node, line)


def _is_number(node: ast.AST) -> bool:
    """A literal, or arithmetic on literals such as 2.0**-46."""
    if isinstance(node, ast.BinOp):
        return _is_number(node.left) and _is_number(node.right)
    if isinstance(node, ast.UnaryOp):
        return _is_number(node.operand)
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def _replacements(node: Any) -> Iterator[Any]:
    if getattr(node, "is_condition", False):
        yield from (ast.Constant(True), ast.Constant(False))
    match node:
        case ast.expr() if _is_number(node):
            number = eval(ast.unparse(node))
            smaller = number / SCALE if isinstance(number, float) else int(number / SCALE)
            yield from map(ast.Constant, (number * SCALE, smaller) if number else (number + 1,))
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=str(value)) if value in STATUSES:
            yield ast.Constant("fail" if value == "pass" else "pass")
        case ast.Compare(ops=operators):
            for at, operator in enumerate(operators):
                if other := OPERATORS.get(type(operator)):
                    yield _but(node, ops=[*operators[:at], other(), *operators[at + 1 :]])
        case ast.BoolOp(op=operator, values=values):
            yield _but(node, op=OPERATORS[type(operator)]())
            for at in range(len(values)):
                rest = values[:at] + values[at + 1 :]
                yield _but(node, values=rest) if len(rest) > 1 else rest[0]
        case ast.BinOp(op=operator) if type(operator) in OPERATORS:
            yield _but(node, op=OPERATORS[type(operator)]())
            if isinstance(operator, ast.BitAnd | ast.BitOr | ast.Add):
                yield from (node.left, node.right)
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Call(func=ast.Name(id="abs") | ast.Attribute(attr="abs"), args=[operand]):
            yield operand
        case ast.Name(id=name) if name in OPPOSITES:
            yield _but(node, id=OPPOSITES[name])
        case ast.Attribute(attr=name) if name in OPPOSITES:
            yield _but(node, attr=OPPOSITES[name])
        case ast.AugAssign() | ast.Expr(value=ast.Call()) | ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
            yield ast.Pass()


def _but(node: ast.AST, **fields: Any) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _short(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0]
    return text if len(text) <= 80 else f"{text[:45]} ... {text[-30:]}"


def plant(mutant: Mutant, module: ModuleType, functions: Sequence[FunctionType]) -> None:
    """Change a loaded module, whose live functions are given, for the rest of this process."""

    class Swap(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            if node is not mutant.old:
                return self.generic_visit(node)
            # The old code stays in a dead branch, so that closures keep their variables.
            if isinstance(node, ast.stmt):
                return ast.copy_location(ast.If(ast.Constant(False), [node], [mutant.new]), node)
            return ast.copy_location(ast.IfExp(ast.Constant(False), node, mutant.new), node)

    tree = ast.fix_missing_locations(ast.Module([Swap().visit(mutant.top)], []))
    code = compile(tree, str(module.__file__), "exec")
    if mutant.scope:
        codes = {(each.co_qualname, each.co_firstlineno): each for each in _nested(code)}
        for function in functions:
            if new := codes.get((function.__code__.co_qualname, function.__code__.co_firstlineno)):
                function.__code__ = new
        return
    name = mutant.key.partition(":")[0]
    old = getattr(module, name)
    exec(code, vars(module))
    for other in list(sys.modules.values()):
        if other and other.__name__.startswith("vxcheck") and vars(other).get(name) is old:
            setattr(other, name, getattr(module, name))


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)
