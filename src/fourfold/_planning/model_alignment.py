"""Put a model's prediction beside the baseline's, whether the table is wide or long."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fourfold._errors import InputError, build_unknown_name_error
from fourfold._inputs.columns import any_row, check_numeric, is_present
from fourfold._ir.checks import build_check
from fourfold._ir.expr import Expr, IntoExpr, when
from fourfold._ir.functions import any_of, coalesce, concat, count, max_of, min_of, over, to_text
from fourfold._ir.relation import Relation
from fourfold._planning.binding import bind_class_probabilities
from fourfold._planning.check_placement import place_on_groups
from fourfold._planning.query import CLUSTER, MODEL, PERIOD, BoundQuery, rebind_arguments
from fourfold._planning.table_checks import matches_value


@dataclass(frozen=True, eq=False)
class AlignedModels:
    """Two queries on the same rows."""

    query: BoundQuery  # its models are the challengers
    baseline: BoundQuery  # has one model

    def bind_classes(self, classes: Sequence[object]) -> AlignedModels:
        """Read the models of each query as the probabilities of `classes`."""
        query, baseline = (bind_class_probabilities(each, classes) for each in (self.query, self.baseline))
        checks = [check_numeric(column, "probability") for column in baseline.probabilities.values()]
        return AlignedModels(replace(query, extra_checks=(*query.extra_checks, *checks)), baseline)


def select_baseline(names: Sequence[str], baseline: object) -> tuple[str, list[str]]:
    """Return the name of the baseline among the models of a wide table, and the names of the others."""
    if len(names) < 2:
        raise InputError(
            "compare needs two or more models. Pass predicted=['baseline', 'challenger'] or, for a long table, "
            "model, id and baseline."
        )
    name = names[0] if baseline is None else baseline
    if not isinstance(name, str) or name not in names:
        raise build_unknown_name_error("baseline among the models in predicted called", name, names)
    return name, [other for other in names if other != name]


def align_wide_models(query: BoundQuery, baseline: object) -> AlignedModels:
    models = {str(arguments.predicted.name): arguments for arguments in query.models}
    baseline_name, names = select_baseline(list(models), baseline)
    query = replace(query, models=tuple(models[name] for name in names), model_names=tuple(names))
    query = query.unpivot_models(baseline_predicted=models[baseline_name].predicted.values)
    arguments = rebind_arguments(models[baseline_name], query.rows, "baseline_")
    return AlignedModels(query, replace(query, models=(arguments,)))


def align_wide_probabilities(
    query: BoundQuery, models: Mapping[str, Mapping[object, str]], baseline: object
) -> dict[str, AlignedModels]:
    """Return each challenger beside the baseline. The models of `query` are all the columns in `models`."""
    baseline_name, names = select_baseline(list(models), baseline)
    classes = list(models[baseline_name])
    columns = {arguments.predicted.name: arguments for arguments in query.models}
    key_names = {key: name for key, name in query.key_names.items() if key != MODEL}

    def select_model(name: str) -> BoundQuery:
        if set(models[name]) != set(classes):
            raise InputError(
                f"predicted lists the classes {list(models[name])} for {name!r}, but {classes} for {baseline_name!r}. "
                "Pass the same classes for each model."
            )
        arguments = tuple(columns[models[name][label]] for label in classes)
        return replace(query, key_names=key_names, models=arguments, model_names=())

    return {
        name: AlignedModels(select_model(name), select_model(baseline_name)).bind_classes(classes) for name in names
    }


def align_long_models(query: BoundQuery, model: IntoExpr, ids: Mapping[str, IntoExpr], baseline: Expr) -> AlignedModels:
    """Pair each id of a group with each model of that group.

    The rows have the column MODEL, and `ids` has the user's name of each id column. The models of `query` are the
    columns of one prediction.
    """
    rows, keys = query.rows, [key for key in query.keys if key != MODEL]
    row_keys, is_baseline = [*keys, *ids], matches_value(rows[MODEL], baseline)
    predictions = [name for name in rows.references if name.startswith("predicted")]
    per_model = [*predictions, *(["threshold"] if "threshold" in rows.references else [])]
    per_id = [name for name in ("actual", "weight", "count", CLUSTER) if name in rows.references]

    cases = rows.aggregate([*row_keys, *per_id])
    same_id, has_label = cases.get_columns(row_keys), when(is_present(cases["actual"]), 1, 0)
    cases = cases.filter(has_label == over("max", has_label, same_id))  # another model's row may supply the label
    conflict = build_check(
        over("sum", has_label, same_id) > 1,
        *("id '", _format_id(cases, ids), f"' has different values of {' or '.join(per_id)} in different rows. "),
        *("Correct column ", query.models[0].actual.quoted_name),
        " and the others, or pass an id that identifies one case.",
    )
    baseline_rows = rows.filter(is_baseline).select(row_keys, **{f"baseline_{name}": rows[name] for name in per_model})
    models = _list_models(rows, keys, model, ids, baseline)
    paired = (
        cases.apply_checks([conflict])
        .join(baseline_rows, row_keys, "left")
        .join(models.filter(~matches_value(models[MODEL], baseline)), keys)
        .join(rows.select([*row_keys, MODEL, *per_model]), [*row_keys, MODEL], "left")
    )

    names = {**query.key_names, MODEL: "model"}
    key_names = {key: names[key] for key in sorted([*keys, MODEL], key=lambda key: key == PERIOD)}

    def select_model(prefix: str) -> BoundQuery:
        arguments = tuple(
            replace(rebind_arguments(each, paired, prefix), predicted=each.predicted.with_values(paired[prefix + name]))
            for each, name in zip(query.models, predictions, strict=True)
        )
        return replace(query, rows=paired, key_names=key_names, models=arguments, model_names=())

    return AlignedModels(select_model(""), select_model("baseline_"))


def _list_models(
    rows: Relation, keys: Sequence[str], model: IntoExpr, ids: Mapping[str, IntoExpr], baseline: Expr
) -> Relation:
    """Return the models of each group, and check that each has an id at most once."""
    counts = rows.aggregate([*keys, MODEL, *ids], occurrences=count())
    repeated_id = max_of(when(counts["occurrences"] > 1, _format_id(counts, ids)))
    id_names = _join_text(" and ", (concat("'", name, "'") for name in ids.values()))
    example = min_of(to_text(counts[MODEL]))
    checks = [
        build_check(
            ~repeated_id.is_null(),
            *("id column ", id_names, " contains '", repeated_id, "' more than once for one model. "),
            "Pass as id a list of columns that together identify a case.",
            scope="table",  # an engine may drop the baseline's groups before it checks them
        ),
        build_check(
            any_row(any_of(counts[name].is_null() for name in ids)),
            *("id column ", id_names, " contains a null. Filter out those rows."),
            scope="table",
        ),
        build_check(
            ~any_row(matches_value(counts[MODEL], baseline)) & ~example.is_null(),
            *("baseline is '", baseline, "', which does not occur in column '", model, "'. "),
            *("Pass one of its values, such as '", example, "'."),
            scope="table",
        ),
    ]
    return counts.aggregate([*keys, MODEL], place_on_groups(checks, counts, [*keys, MODEL]))


def _format_id(table: Relation, ids: Iterable[str]) -> Expr:
    return _join_text(", ", (coalesce(to_text(table[name]), "null") for name in ids))


def _join_text(separator: str, texts: Iterable[Expr]) -> Expr:
    return concat(*[part for text in texts for part in (separator, text)][1:])
