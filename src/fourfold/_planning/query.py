"""A verb's arguments, bound to the user's table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fourfold._errors import InputError
from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import InputColumn, any_row, is_present
from fourfold._inputs.options import ScoringOptions
from fourfold._inputs.task import Task
from fourfold._ir.capabilities import SQL_CAPABILITIES, Capabilities
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import NULL, Expr, literal
from fourfold._ir.functions import select_by_index
from fourfold._ir.passes.cse import NameGenerator
from fourfold._ir.plan import Plan
from fourfold._ir.relation import Relation
from fourfold._planning.label_set import NO_LABELS, LabelSet
from fourfold._stats.inference import Inference

# Keys that a plan adds to the user's own.
MODEL, PERIOD = "model", "period"
CLUSTER = "cluster"

# Up to this many columns of predictions each get a plan, which is faster on many rows than unpivoting them.
MAX_SEPARATE_MODELS = 8


@dataclass(frozen=True, eq=False)
class BoundQuery:
    rows: Relation
    key_names: Mapping[str, str]  # the name of each key in the result, in order; may include MODEL and PERIOD
    models: tuple[MetricArguments, ...]
    model_names: tuple[str, ...] = ()  # if `predicted` is a list; the key MODEL is then an index into this
    missing: Expr = literal("drop")  # noqa: RUF009 (immutable)
    invalid: Expr = NULL
    labels: LabelSet = NO_LABELS
    probabilities: Mapping[Expr, InputColumn] = field(default_factory=dict)  # by class
    task: Task | None = None  # if it is decided before the metrics are known
    capabilities: Capabilities = SQL_CAPABILITIES
    inference: Inference | None = None  # if the result has intervals or tests
    cluster_name: str | Expr = ""  # the user's name of the column CLUSTER, if `rows` has it
    extra_checks: tuple[Check, ...] = ()  # on `rows`

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self.key_names)

    @property
    def row_keys(self) -> tuple[str, ...]:
        """The keys that are columns of `rows`: all but MODEL, while each model has its own column."""
        return tuple(key for key in self.key_names if key in self.rows.references)

    @property
    def cluster_keys(self) -> tuple[str, ...]:
        return get_cluster_keys(self.rows)

    @property
    def checks(self) -> list[Check]:
        """The checks on the columns of `rows` that belong to no model."""
        if not self.cluster_keys:
            return list(self.extra_checks)
        has_cluster = build_check(
            any_row(~is_present(self.rows[CLUSTER])),
            *("cluster column '", self.cluster_name, "' contains a null; expected a cluster for every row. "),
            "Give each such row its own value, or filter out those rows.",
        )
        return [*self.extra_checks, has_cluster]

    @property
    def has_model_columns(self) -> bool:
        return self.keys != self.row_keys

    @property
    def model_keys(self) -> tuple[str, ...]:
        """The keys of `rows` that identify a column of predictions, and so the scope of a table check."""
        return (MODEL,) if self.model_names and not self.has_model_columns else ()

    @property
    def scoring(self) -> ScoringOptions:
        return self.models[0].scoring

    def with_average(self, average: Expr) -> BoundQuery:
        scoring = replace(self.scoring, average=average)
        return replace(self, models=tuple(replace(arguments, scoring=scoring) for arguments in self.models))

    def union_models(self, tables: Sequence[Relation]) -> Relation:
        """Combine one relation for each of `models`."""
        if not self.has_model_columns:
            return tables[0]
        first, *others = (table.with_columns(**{MODEL: index}) for index, table in enumerate(tables))
        return first.union(*others)

    def unpivot_models(self, **extra_columns: Expr) -> BoundQuery:
        """Return an equivalent query with one model and the key MODEL, if there are many columns of one known type."""
        columns = [arguments.predicted.values for arguments in self.models]
        dtypes = {values.dtype for values in columns}
        if len(columns) <= MAX_SEPARATE_MODELS or len(dtypes) > 1 or None in dtypes:
            return replace(self, rows=self.rows.with_columns(**extra_columns)) if extra_columns else self
        kept = [name for name in self.rows.references if not name.startswith("predicted_")]
        rows = self.rows.with_columns(**extra_columns).unpivot([*kept, *extra_columns], columns)
        rows = rows.select([*kept, *extra_columns], **{MODEL: rows["position"]}, predicted=rows["value"])
        predicted = InputColumn(rows["predicted"], select_by_index(rows[MODEL], self.model_names))
        return replace(self, rows=rows, models=(replace(rebind_arguments(self.models[0], rows), predicted=predicted),))

    def build_result(self, table: Relation, columns: Iterable[tuple[str, Expr]], then_by: Sequence[Expr] = ()) -> Plan:
        """Return the verb's plan: the keys under the user's names, then `columns`, sorted by the keys and `then_by`."""
        keys = {key: table[key] for key in self.keys}
        if self.model_names:
            keys[MODEL] = select_by_index(table[MODEL], self.model_names)
        outputs = [*((self.key_names[key], value) for key, value in keys.items()), *columns]
        self._require_distinct_names([name for name, _ in outputs])
        order = [*table.get_columns(self.keys), *then_by]
        internal_names: dict[Expr, str] = {}
        generator = NameGenerator()
        for name, value in [*outputs, *(("sort_key", value) for value in order)]:
            if value not in internal_names:
                internal_names[value] = generator.generate_name(name)
        result = table.select([], **{name: value for value, name in internal_names.items()})
        sort_keys = [internal_names[value] for value in dict.fromkeys(order)]
        return result.build_plan(sort_keys, {name: internal_names[value] for name, value in outputs})

    def _require_distinct_names(self, names: list[str]) -> None:
        seen = set()
        for name in names:
            if (normalized := name if self.capabilities.case_sensitive_names else name.casefold()) in seen:
                raise InputError(
                    f"The result would have two columns named {name!r}. Rename the key column or the metric first."
                )
            seen.add(normalized)


def get_cluster_keys(table: Relation) -> tuple[str, ...]:
    return (CLUSTER,) if CLUSTER in table.references else ()


def rebind_arguments(arguments: MetricArguments, rows: Relation, prefix: str = "") -> MetricArguments:
    """Point each role at its column in `rows`, if it has one. A column with `prefix` takes precedence."""

    def rebind_column(role: str) -> InputColumn:
        original: InputColumn = getattr(arguments, role)
        return original.with_values(rows.references.get(prefix + role, rows.references.get(role, original.values)))

    roles = ("actual", "predicted", "threshold", "weight", "count")
    return MetricArguments(**{role: rebind_column(role) for role in roles}, scoring=arguments.scoring)
