"""What a plan knows about the user's table."""

import reprlib
from dataclasses import dataclass
from functools import cached_property

from fourfold._errors import InputError, build_unknown_name_error
from fourfold._ir.capabilities import Capabilities
from fourfold._ir.expr import Expr
from fourfold._ir.functions import column
from fourfold._ir.ops import DataType


@dataclass(frozen=True)
class SourceSchema:
    columns: tuple[tuple[str, DataType], ...] | None  # None if only the engine knows them
    capabilities: Capabilities

    @cached_property
    def _dtypes(self) -> dict[str, DataType]:
        return dict(self.columns or ())

    def get_column(self, name: object, option: str) -> Expr:
        if not isinstance(name, str):
            raise InputError(f"{option} takes the name of a column of data, as text, not {reprlib.repr(name)}.")
        if self.columns is None:
            return column(name)
        if name not in self._dtypes:
            raise build_unknown_name_error(f"{option} column", name, self._dtypes)
        return column(name, self._dtypes[name])
