"""The expression tree.

Expressions are interned, so equal terms are identical. Constants fold as a tree is built, so a rule for options and
types that only the engine knows disappears where Python knows them.
"""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from fourfold._errors import InputError
from fourfold._ir.ops import CONSTANT_EVALUATORS, REPORTED_TYPES, DataType, Op, infer_result_type

type Constant = bool | int | float | str | None
type IntoExpr = Expr | Constant


class Expr:
    """A value for each row or group. Formulas receive these in place of `tp`, `fp`, `fn` and `tn`."""

    __slots__ = ("__weakref__", "args", "depth", "dtype", "op", "size", "value")

    def __init__(self, op: Op, args: tuple[Expr, ...], value: Any, dtype: DataType | None) -> None:
        self.op, self.args, self.value, self.dtype = op, args, value, dtype
        self.size: int = 1 + sum(arg.size for arg in args)
        self.depth: int = 1 + max((arg.depth for arg in args), default=0)

    def __add__(self, other: IntoExpr) -> Expr:
        return make_node("add", self, other)

    def __radd__(self, other: IntoExpr) -> Expr:
        return make_node("add", other, self)

    def __sub__(self, other: IntoExpr) -> Expr:
        return make_node("sub", self, other)

    def __rsub__(self, other: IntoExpr) -> Expr:
        return make_node("sub", other, self)

    def __mul__(self, other: IntoExpr) -> Expr:
        return make_node("mul", self, other)

    def __rmul__(self, other: IntoExpr) -> Expr:
        return make_node("mul", other, self)

    def __truediv__(self, other: IntoExpr) -> Expr:
        return make_node("div", make_node("to_float", self), make_node("to_float", other))

    def __rtruediv__(self, other: IntoExpr) -> Expr:
        return literal(other) / self

    def __pow__(self, other: IntoExpr) -> Expr:
        """Return the power; null where it is undefined or overflows."""
        base, power = make_node("to_float", self), literal(other)
        if is_constant(power, 0.5):
            return base.sqrt()
        result = make_node("pow", base, power)
        if is_constant(power, 1, 2, 3, 4):
            return result
        is_integer = make_node("to_float", power) == make_node("floor", make_node("to_float", power))
        is_defined = (base > 0) | ((base < 0) & is_integer) | ((base == 0) & (power >= 0))
        log_magnitude = when(base == 0, 0.0, power * abs(base).log())
        return when(is_defined, _clamp_exponent(log_magnitude, result))

    def __rpow__(self, other: IntoExpr) -> Expr:
        return literal(other) ** self

    def __neg__(self) -> Expr:
        return 0 - self

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return make_node("abs", self)

    def sqrt(self) -> Expr:
        """Return the square root; null below 0."""
        root = make_node("sqrt", self)
        return root if _is_non_negative(self) else when(self >= 0, root)

    def log(self) -> Expr:
        """Return the natural logarithm; null at or below 0."""
        return when(self > 0, make_node("ln", self))

    def exp(self) -> Expr:
        """Return the exponential; null where it overflows."""
        return _clamp_exponent(self, make_node("exp", self))

    def __eq__(self, other: IntoExpr) -> Expr:  # type: ignore[override]
        return make_node("eq", self, other)

    def __ne__(self, other: IntoExpr) -> Expr:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: IntoExpr) -> Expr:
        return make_node("lt", self, other)

    def __le__(self, other: IntoExpr) -> Expr:
        return make_node("le", self, other)

    def __gt__(self, other: IntoExpr) -> Expr:
        return make_node("lt", other, self)

    def __ge__(self, other: IntoExpr) -> Expr:
        return make_node("le", other, self)

    def __and__(self, other: IntoExpr) -> Expr:
        return make_node("and", self, other)

    def __or__(self, other: IntoExpr) -> Expr:
        return make_node("or", self, other)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Expr:
        return make_node("not", self)

    def is_null(self) -> Expr:
        return make_node("is_null", self)

    def alias(self, name: str) -> Expr:
        """Return the same value, to be computed once in a column with a name derived from `name`."""
        return make_node("alias", self, value=name)

    def __bool__(self) -> NoReturn:
        raise InputError(
            "A formula receives symbols, not numbers, so `if`, `min`, `max` and `math` cannot work on them. "
            "Use ff.when, ff.least, ff.greatest, `** 0.5`, `.log()` or `.exp()`; x / 0 is null by itself."
        )

    __float__ = __bool__
    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return _intern, (self.op, self.args, self.value, self.dtype)

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args or [self.value]))})"


_INTERNED: WeakValueDictionary[tuple[Any, ...], Expr] = WeakValueDictionary()


def _intern(op: Op, args: tuple[Expr, ...], value: Any, dtype: DataType | None) -> Expr:
    key = (op, value, dtype, *map(id, args))
    existing = _INTERNED.get(key)
    return _INTERNED.setdefault(key, Expr(op, args, value, dtype)) if existing is None else existing


def make_leaf(op: Op, value: Any, dtype: DataType | None) -> Expr:
    return _intern(op, (), value, dtype)


def literal(value: IntoExpr) -> Expr:
    if isinstance(value, Expr):
        return value
    if value is None:
        return make_leaf("literal", None, "null")
    if isinstance(value, bool):
        return make_leaf("literal", value, "boolean")
    if isinstance(value, str):
        return make_leaf("literal", str.__str__(value), "text")
    if isinstance(value, numbers.Integral):
        return make_leaf("literal", int(value), "integer")
    if isinstance(value, numbers.Real):
        return make_leaf("literal", float(value), "float")
    raise InputError(f"Expected a number, text or a boolean, but got {value!r}.")


NULL, TRUE, FALSE = literal(None), literal(True), literal(False)


def make_node(op: Op, *operands: IntoExpr, value: Any = None) -> Expr:
    args = tuple(map(literal, operands))
    dtype = infer_result_type(op, [arg.dtype for arg in args], value)
    folded = _fold(op, args, dtype)
    if folded is None:
        return _intern(op, args, value, dtype)
    needs_widening = op != "case" and dtype == "float" and folded.dtype == "integer"
    return make_node("to_float", folded) if needs_widening else folded


def when(condition: IntoExpr, then: IntoExpr, otherwise: IntoExpr = None) -> Expr:
    """Return `then` where `condition` is true, `otherwise` where it is false or null."""
    return make_node("case", condition, then, otherwise)


def case_when(branches: list[tuple[IntoExpr, IntoExpr]], otherwise: IntoExpr = None) -> Expr:
    return make_node("case", *(part for branch in branches for part in branch), otherwise)


def is_constant(expr: Expr, *values: Constant) -> bool:
    return expr.op == "literal" and expr.value in values


def _clamp_exponent(log_magnitude: Expr, value: Expr) -> Expr:
    """Some engines raise an error where a float overflows or underflows, and others return infinity."""
    return case_when([(log_magnitude < -708, 0.0), (log_magnitude < 709, value)])


def _is_non_negative(expr: Expr) -> bool:
    """Return whether `expr` combines only variables, which are counts, by sums, products and quotients."""
    return all(part.op in ("add", "mul", "div", "sum", "variable") or part is TRUE for part in walk(expr))


def _fold(op: Op, args: tuple[Expr, ...], dtype: DataType | None) -> Expr | None:
    """Return a simpler expression for the operation, or None."""
    if not args:
        return None
    first, last = args[0], args[-1]
    if op in CONSTANT_EVALUATORS:
        if any(is_constant(arg, None) for arg in args):
            return make_leaf("literal", None, dtype)
        if all(arg.op == "literal" for arg in args):
            try:
                return literal(CONSTANT_EVALUATORS[op](*(arg.value for arg in args)))
            except ArithmeticError, ValueError:
                return make_leaf("literal", None, dtype)
    match op:
        case "add" | "sub" if is_constant(last, 0):
            return first
        case "add" if is_constant(first, 0):
            return last
        case "mul" | "div" | "pow" if is_constant(last, 1):
            return first
        case "mul" if is_constant(first, 1):
            return last
        case "and" | "or":
            absorbing = literal(op == "or")
            if first is absorbing or is_constant(last, op == "and") or first is last:
                return first
            if last is absorbing or is_constant(first, op == "and"):
                return last
        case "not" if first.op == "not":
            return first.args[0]
        case "is_null" if first.op == "literal":
            return literal(first.value is None)
        case "is_nan" if first.dtype not in (None, "float", "float32"):
            return FALSE
        case "typeof" | "column_typeof" if first.dtype is not None:
            return literal(REPORTED_TYPES.get(first.dtype, first.dtype))
        case "to_text" | "to_float" | "to_integer" if first.dtype == dtype:
            return first
        case "cast_to_float" if first.dtype is not None:
            return make_node("to_float", first)
        case "alias" if not first.args or first.op == "alias":
            return first
        case "assert_true" if is_constant(first, None):
            return TRUE
        case "count" if is_constant(first, False, None):
            return literal(0)
        case "sum" if is_constant(first, 0, None) or is_constant(last, False, None):
            return literal(0)
        case "sum" if first is literal(1):
            return make_node("count", last)
        case "min" | "max" if first.op == "literal":
            return first
        case "coalesce":
            return _fold_coalesce(args, dtype)
        case "case":
            return _fold_case(args, dtype)
    return None


def _fold_coalesce(args: tuple[Expr, ...], dtype: DataType | None) -> Expr:
    remaining = list(dict.fromkeys(arg for arg in args if not is_constant(arg, None)))
    end = next((index + 1 for index, arg in enumerate(remaining) if arg.op == "literal"), len(remaining))
    if end > 1:
        return _intern("coalesce", tuple(remaining[:end]), None, dtype)
    return remaining[0] if remaining else make_leaf("literal", None, dtype)


def _fold_case(args: tuple[Expr, ...], dtype: DataType | None) -> Expr:
    remaining, otherwise = [], args[-1]
    for condition, value in zip(args[:-1:2], args[1::2], strict=True):
        if condition is TRUE:
            otherwise = value
            break
        if condition.op != "literal":
            remaining += [condition, value]
    while remaining and (
        remaining[-1] is otherwise or (is_constant(remaining[-1], None) and is_constant(otherwise, None))
    ):
        del remaining[-2:]
    if not remaining:
        return make_leaf("literal", None, dtype) if otherwise is NULL else otherwise
    remaining.append(otherwise)
    return _intern("case", tuple(remaining), None, infer_result_type("case", [arg.dtype for arg in remaining], None))


def walk(*roots: Expr, stop: Callable[[Expr], bool] = lambda _: False) -> Iterator[Expr]:
    """Yield each distinct node once, parents first. Skip the arguments of a node for which `stop` is true."""
    seen, pending = set(), list(reversed(roots))
    while pending:
        if (expr := pending.pop()) not in seen:
            seen.add(expr)
            yield expr
            if not stop(expr):
                pending += reversed(expr.args)


def flatten_operands(expr: Expr, op: Op) -> list[Expr]:
    """Return the operands of a chain such as a OR b OR c."""
    return [term for arg in expr.args for term in flatten_operands(arg, op)] if expr.op == op else [expr]


def find_columns(exprs: Iterable[Expr]) -> set[str]:
    return {part.value for part in walk(*exprs) if part.op == "column"}


def make_rewriter(replace: Callable[[Expr, Callable[[Expr], Expr]], Expr | None]) -> Callable[[Expr], Expr]:
    """Return a memoized top-down rewriter. `replace(node, rewrite)` returns a new node, or None to recurse."""
    memo: dict[Expr, Expr] = {}

    def rewrite(expr: Expr) -> Expr:
        if expr not in memo:
            new = replace(expr, rewrite)
            memo[expr] = rebuild_node(expr, rewrite) if new is None else new
        return memo[expr]

    return rewrite


def rebuild_node(expr: Expr, rewrite: Callable[[Expr], Expr]) -> Expr:
    args = [rewrite(arg) for arg in expr.args]
    unchanged = all(new is old for new, old in zip(args, expr.args, strict=True))
    return expr if unchanged else make_node(expr.op, *args, value=expr.value)


def bind_variables(expr: Expr, values: Mapping[str, IntoExpr]) -> Expr:
    """Substitute `values` for the free variables of the same names."""

    def replace(part: Expr, _: object) -> Expr | None:
        if part.op == "lambda":
            free = {name: value for name, value in values.items() if name not in part.value}
            return make_node("lambda", bind_variables(part.args[0], free), value=part.value)
        if part.op != "variable" or part.value not in values:
            return None
        return make_node("to_float", values[part.value]) if part.dtype == "float" else literal(values[part.value])

    return make_rewriter(replace)(expr)
