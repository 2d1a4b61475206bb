"""Converts text columns to labels. The columns get one type, inferred from their distinct values."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, product
from unicodedata import normalize

from fourfold._cli.messages import print_note
from fourfold._cli.readers.files import ReadOptions
from fourfold._cli.readers.type_inference import SAMPLE_ROW_COUNT, Role, SourceColumn, infer_column, parse_label
from fourfold._errors import InputError

MAX_DISTINCT_LABELS = 500_000
MAX_CASE_BRANCHES = 8

# A list, set or tuple as Python, NumPy, JSON, SQL or R prints it; but not [CLS], (none) or the interval (0, 1].
_LIST = re.compile(r"""(?s)\[([-+.\d\s]*|\s*['"].*|.*,.*)\]|\{(\s*|\s*['"].*|.*,.*)\}|c?\(\s*['"].*\)|c\(.*,.*\)""")

type LabelsByColumn = Mapping[str, Collection[str]]


def infer_labels(options: ReadOptions, columns: Sequence[SourceColumn]) -> dict[str, str]:
    """Return the SQL for each label column of a text file."""
    labels_by_cell = {column.name: _fetch_labels(column) for column in columns}
    labels = {name: [label for label in mapping.values() if label] for name, mapping in labels_by_cell.items()}
    invalid_labels = _find_invalid_labels(options, columns, labels)
    valid = {name: [label for label in values if label not in invalid_labels] for name, values in labels.items()}
    # Fractions are scores, for which the verb asks for a threshold.
    classes = {name: values for name, values in valid.items() if _infer_type(values) != "DOUBLE"}
    _reject_mixed_columns({name: labels[name] for name in classes})

    types = {name: _infer_type(values) for name, values in classes.items()}
    kept_labels = {*options.keep_labels, *(label for label in options.named_labels if parse_label(label) is None)}
    has_kept_label = not kept_labels.isdisjoint(chain(*classes.values()))
    convert: Callable[[str], object] = parse_label
    if has_kept_label or "VARCHAR" in (*types.values(), _infer_type(options.named_labels)):
        _check_words_among_numbers(options, columns, classes)
        aliases = _resolve_text_labels(options, classes, is_strict=True)
        types, convert = dict.fromkeys(classes, "VARCHAR"), lambda label: aliases.get(label, label)
    elif invalid_labels:
        # The classes stay numbers, and the verb applies --invalid to a number that is none of them.
        values = map(parse_label, chain(options.named_labels, *classes.values()))
        sentinel = min([0, *(value for value in values if isinstance(value, int))]) - 1
        types = dict.fromkeys(classes, "BIGINT")
        convert = lambda label: sentinel if label in invalid_labels else parse_label(label)  # noqa: E731

    def build_sql(column: SourceColumn) -> str:
        if column.name not in classes:
            return infer_column(replace(column, role=Role.NUMBER))
        mapping = {cell: convert(label) if label else None for cell, label in labels_by_cell[column.name].items()}
        return _build_lookup(column, mapping, types[column.name])

    return {column.name: build_sql(column) for column in columns}


def merge_typed_labels(options: ReadOptions, columns: Sequence[SourceColumn]) -> dict[str, str]:
    """Return the SQL for the text columns of a typed file, if any labels are merged. They stay text, untrimmed."""
    labels = {column.name: _fetch_distinct_cells(column) for column in columns}
    invalid_labels = _find_invalid_labels(options, columns, labels)
    valid = {name: [label for label in values if label not in invalid_labels] for name, values in labels.items()}
    aliases = _resolve_text_labels(options, valid, is_strict=False)
    return {
        column.name: _build_lookup(column, {cell: aliases.get(cell, cell) for cell in labels[column.name]}, "VARCHAR")
        for column in columns
        if aliases
    }


def find_lookalikes(texts: Iterable[str]) -> list[list[str]]:
    """Return the groups of texts that differ only in case, width, padding, a final period or number format."""
    return _group_duplicates(texts, _get_lookalike_key)


def _fetch_distinct_cells(column: SourceColumn) -> list[str]:
    query = f"SELECT DISTINCT {column.cell} AS text FROM {column.inference_source} WHERE text IS NOT NULL"
    limit = SAMPLE_ROW_COUNT if column.is_sampled else MAX_DISTINCT_LABELS
    cells = sorted(text for (text,) in column.options.connection.sql(query).limit(limit).fetchall())
    needs_all_cells = column.scan.is_text or column.options.lookalikes != "keep"
    if len(cells) == limit and needs_all_cells and _infer_type(cells) != "DOUBLE":
        raise InputError(
            f"Column {column.name!r} has {limit:,} or more distinct values, as ids do. Pass a column of classes."
        )
    return cells


def _fetch_labels(column: SourceColumn) -> dict[str, str]:
    """Map each distinct cell to its trimmed and normalized text."""
    return {cell: normalize("NFC", cell.strip("\0").strip()) for cell in _fetch_distinct_cells(column)}


def _infer_type(labels: Iterable[str]) -> str:
    types = {type(value) for value in map(parse_label, labels) if value is not None}
    if str in types:
        return "VARCHAR"
    return "DOUBLE" if float in types else "BOOLEAN" if types == {bool} else "BIGINT"


def _find_words(labels: Iterable[str]) -> list[str]:
    return [label for label in labels if isinstance(parse_label(label), str) and not label.isdigit()]


def _find_invalid_labels(options: ReadOptions, columns: Sequence[SourceColumn], labels: LabelsByColumn) -> set[str]:
    """Return the predicted words that --invalid discards and that resemble no class. They need no other check."""
    actual = next((column for column in columns if column.role is Role.ACTUAL), None)
    if actual is None or options.invalid not in ("wrong", "missing"):
        return set()
    class_keys = set(map(_get_lookalike_key, [*labels[actual.name], *options.named_labels]))
    return {word for word in _find_words(chain(*labels.values())) if _get_lookalike_key(word) not in class_keys}


def _reject_mixed_columns(labels: LabelsByColumn) -> None:
    """Reject a column of words beside a column of numbers, since no label could match."""
    present = {name: [label for label in values if parse_label(label) is not None] for name, values in labels.items()}
    text_names = [name for name, values in present.items() if values and _find_words(values) == values]
    numeric_names = [name for name, values in present.items() if values and _infer_type(values) != "VARCHAR"]
    for name, other_name in product(text_names, numeric_names):
        raise InputError(
            f"Column {name!r} contains text, such as {present[name][0]!r}, but {other_name!r} contains numbers or "
            "Booleans. Use the same labels in both, or pass --threshold for scores."
        )


def _check_words_among_numbers(options: ReadOptions, columns: Sequence[SourceColumn], labels: LabelsByColumn) -> None:
    """One word turns every label into text, and the verb would no longer recognize 0/1 labels."""

    def is_binary(values: Iterable[str]) -> bool:
        return {parse_label(label) for label in values if label} - {None} == {0, 1}

    actual = next((column for column in columns if column.role is Role.ACTUAL), None)
    for name, values in labels.items():
        words = _find_words(values)
        if not words or all(label in words or parse_label(label) is None for label in values):
            continue
        is_unhandled = options.invalid is None and not options.named_labels
        if (
            actual
            and is_unhandled
            and is_binary(labels.get(actual.name, ()))
            and is_binary(_fetch_labels(actual.disable_sampling()).values())
        ):
            raise InputError(
                f"Column {name!r} contains {words[0]!r}, but {actual.name!r} contains only 0/1 or Booleans. "
                "Pass --invalid wrong, --invalid missing or --invalid keep."
            )
        print_note(f"Column {name!r} contains {words[0]!r} among numbers or Booleans, so its labels are text.")


def _resolve_text_labels(options: ReadOptions, labels: LabelsByColumn, *, is_strict: bool) -> dict[str, str]:
    """Validate text labels, and map each alias to the label that replaces it, preferably one named in a flag."""
    declared_labels = {*options.named_labels, *options.keep_labels}
    for name, values in labels.items():
        for label in values:
            if label not in declared_labels:
                _reject_non_class(name, label)
    if options.lookalikes == "keep":
        return {}
    classes = set(chain(*labels.values()))
    get_key = _get_lookalike_key if options.lookalikes == "merge" else _get_value_key
    aliases = {
        label: next((named for named in options.named_labels if named in group), group[0])
        for group in _group_duplicates(classes.union(options.named_labels), get_key)
        for label in group
    }
    for first, second, *_ in find_lookalikes(aliases.get(label, label) for label in classes)[:1]:
        message = (
            f"The labels {first!r} and {second!r} look alike. "
            "Pass --lookalikes merge if they are one class, or --lookalikes keep if they are two."
        )
        if is_strict:
            raise InputError(message)
        print_note(message)
    return aliases


def _reject_non_class(column_name: str, label: str) -> None:
    text = label.strip()
    # Lowercase "none" is a common class, and no common program writes it for null.
    if not text or (parse_label(text) is None and text != "none"):
        raise InputError(
            f"Column {column_name!r} contains {label!r} among text labels. "
            f"Pass --null {text!r} if it means missing, or --keep-label {label!r} if it is a class."
        )
    if _LIST.fullmatch(text):
        raise InputError(
            f"Column {column_name!r} contains the list {label[:100]!r}; expected one label per row, since multilabel "
            "input is not supported. Score one column per class, or pass it to --keep-label if it is a single class."
        )


def _get_value_key(text: str) -> object:
    """Return a key that is equal for 1, 1.0 and True. Fractions stay text, since 1.1 and 1.10 may be two codes."""
    value = parse_label(text)
    return value if isinstance(value, int) else text


def _get_lookalike_key(text: str) -> object:
    folded = normalize("NFKC", text).strip().casefold().removesuffix(".") or text
    # A spreadsheet saves the code 007 as 7.
    return _get_value_key(folded.lstrip("0") or "0" if folded.isdecimal() else folded)


def _group_duplicates(texts: Iterable[str], get_key: Callable[[str], object]) -> list[list[str]]:
    """Return the groups of texts with equal keys. Each starts with its shortest text, preferring lowercase ASCII."""
    groups = defaultdict(list)
    for text in sorted(set(texts), key=lambda text: (len(text), not text.isascii(), text.swapcase())):
        groups[get_key(text)].append(text)
    return [group for group in groups.values() if len(group) > 1]


def _build_lookup(column: SourceColumn, labels_by_cell: Mapping[str, object], data_type: str) -> str:
    """Return SQL that looks each cell up, by CASE or by an enum's hash table. That is faster than parsing it."""
    connection, cell = column.options.connection, column.cell
    keys, values = f"cells_{column.index}", f"labels_{column.index}"
    connection.execute(f"SET VARIABLE {keys} = ?::VARCHAR[]", [list(labels_by_cell)])
    connection.execute(f"SET VARIABLE {values} = ?::{data_type}[]", [list(labels_by_cell.values())])
    if 0 < len(labels_by_cell) <= MAX_CASE_BRANCHES:
        branches = (
            f"WHEN getvariable('{keys}')[{position}] THEN getvariable('{values}')[{position}]"
            for position in range(1, len(labels_by_cell) + 1)
        )
        label = f"CASE {cell} {' '.join(branches)} END"
    else:
        connection.execute(f"CREATE OR REPLACE TYPE {keys} AS ENUM (SELECT unnest(getvariable('{keys}')))")
        label = f"getvariable('{values}')[enum_code(try_cast({cell} AS {keys}))::BIGINT + 1]"
    return column.add_mismatch_check(label, f"{cell} IS NOT NULL AND NOT list_contains(getvariable('{keys}'), {cell})")
