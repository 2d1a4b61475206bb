"""Formulas in mathematical notation, for the catalog."""

from fourfold._ir.expr import NULL, Expr

_COMPARISONS = {"eq": ("=", 0), "lt": ("<", 0), "le": ("<=", 0)}
_OPERATORS = {**_COMPARISONS, "add": ("+", 1), "sub": ("-", 1), "mul": ("*", 2), "div": ("/", 2), "pow": ("^", 3)}


def format_formula(expr: Expr, outer_precedence: int = 0) -> str:
    if expr.op in _OPERATORS:
        symbol, precedence = _OPERATORS[expr.op]
        left, right = expr.args
        text = (
            f"{format_formula(left, precedence + (left.op == 'div'))} {symbol} {format_formula(right, precedence + 1)}"
        )
        return f"({text})" if precedence < outer_precedence else text
    if expr.op == "case" and len(expr.args) == 3 and expr.args[1].op in ("sqrt", "ln") and expr.args[2] is NULL:
        return format_formula(expr.args[1])  # without its domain check
    if expr.args:
        return f"{expr.op}({', '.join(map(format_formula, expr.args))})"
    if expr.value is None:
        return "null"
    return f"{expr.value:g}" if expr.op == "literal" else str(expr.value)
