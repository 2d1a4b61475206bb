"""Turn a function that builds a plan into a verb that runs on any table."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping, Sized
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from types import UnionType
from typing import Any, Concatenate, Protocol, TypeAliasType, Union, cast, overload

from fourfold._backends import registry
from fourfold._errors import InputError
from fourfold._ir.plan import Plan
from fourfold._metrics.base import Metric
from fourfold._planning.options import MAX_LIST_LENGTH
from fourfold._planning.source import SourceSchema


class Verb[**Options](Protocol):
    @overload
    def __call__(self, data: registry.SqlTable, *args: Options.args, **kwargs: Options.kwargs) -> str: ...
    @overload
    def __call__[Frame](self, data: Frame, *args: Options.args, **kwargs: Options.kwargs) -> Frame: ...


def verb[**Options](build_plan: Callable[Concatenate[SourceSchema, Options], Plan]) -> Verb[Options]:
    @lru_cache(maxsize=128)
    def get_plan(source: SourceSchema, arguments: _CachedArguments) -> Plan:
        return build_plan(source, *arguments.positional, **arguments.named)

    @wraps(build_plan)
    def run_verb(data: object, *args: Any, **kwargs: Any) -> object:
        backend = registry.select_backend(data)
        schema = backend.get_schema(data)
        source = SourceSchema(None if schema is None else tuple(schema.items()), backend.CAPABILITIES)
        positional, named = _to_builtin(args), _to_builtin(kwargs)
        arguments = _CachedArguments(_make_cache_key([positional, named]), positional, named)
        return backend.run_plan(get_plan(source, arguments), data)

    run_verb.__signature__ = _build_public_signature(build_plan)  # type: ignore[attr-defined]
    return cast(Verb[Options], run_verb)


def _build_public_signature(build_plan: Callable[..., Plan]) -> inspect.Signature:
    """Return the signature for `help`: a verb takes and returns a table, and shows no internal alias."""
    data, *options = inspect.signature(build_plan).parameters.values()
    options = [option.replace(annotation=_expand_aliases(option.annotation)) for option in options]
    tables = "DataFrame | LazyFrame | Table | DuckDBPyRelation"
    data = data.replace(annotation=f"{tables} | SqlTable")
    return inspect.Signature([data, *options], return_annotation=f"{tables} | str")


def _expand_aliases(annotation: Any) -> Any:
    if isinstance(annotation, TypeAliasType):
        return _expand_aliases(annotation.__value__)
    return Union[*map(_expand_aliases, annotation.__args__)] if isinstance(annotation, UnionType) else annotation


@dataclass(frozen=True)
class _CachedArguments:
    key: Hashable
    positional: Any = field(compare=False)
    named: Any = field(compare=False)


def _to_builtin(value: Any) -> Any:
    """Convert arrays, series and their scalars to lists and Python's scalars."""
    if isinstance(value, Mapping):
        return {key if isinstance(key, tuple) else _to_builtin(key): _to_builtin(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        if isinstance(value, Sized) and len(value) > MAX_LIST_LENGTH:
            raise InputError(
                f"An argument has {len(value):,} items, and the limit for a list is {MAX_LIST_LENGTH:,}. "
                "If it is a column, add it to data and pass its name."
            )
        return [_to_builtin(item) for item in value]
    return value.item() if type(value).__module__ == "numpy" else value


def _make_cache_key(value: Any) -> Hashable:
    """Return a key that distinguishes 1, True and 1.0."""
    if isinstance(value, dict):
        return dict, tuple((_make_cache_key(key), _make_cache_key(item)) for key, item in value.items())
    if isinstance(value, list):
        return list, tuple(map(_make_cache_key, value))
    return value if isinstance(value, Metric) else repr(value)
