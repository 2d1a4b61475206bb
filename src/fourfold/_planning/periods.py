"""`time` and `every`: calendar periods."""

from typing import get_args

from fourfold._inputs.columns import InputColumn
from fourfold._inputs.options import check_choice
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import Expr, case_when, make_node
from fourfold._ir.functions import typeof
from fourfold._planning.options import Period


def check_period_options(has_time: Expr, every: Expr) -> list[Check]:
    return [
        build_check(
            has_time == every.is_null(),
            "time and every require each other. Pass both, as in time='scored_at', every='week'.",
        ),
        check_choice(every, "every", Period),
    ]


def check_time_type(time: InputColumn, every: Expr, *, is_date: Expr) -> list[Check]:
    return [
        build_check(
            typeof(time.values) != "time",
            *("time column ", time.quoted_name, " contains no dates: its type is ", typeof(time.values)),
            ". Cast it to a date or timestamp.",
        ),
        build_check(
            is_date & (every == "hour"),
            *("time column ", time.quoted_name, " contains dates, which have no hours. Pass every='day' or longer."),
        ),
    ]


def truncate_time(time: Expr, every: Expr, offset: Expr | None = None) -> Expr:
    """Return the start of the period of `time`, or of the period that is `offset` after it."""

    def truncate_to(unit: str) -> Expr:
        # Where clocks change at midnight a day starts at 01:00, and the days after it do not.
        return make_node(
            "truncate", time if offset is None else make_node("shift", time, offset, value=unit), value=unit
        )

    return case_when([(every == unit, truncate_to(unit)) for unit in get_args(Period.__value__)])
