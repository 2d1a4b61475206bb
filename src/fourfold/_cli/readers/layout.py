"""Detects the delimiter and header of a delimited file. The header is the row that contains the requested names.

DuckDB's sniffer is not used, because it skips the rows that do not match the dialect that it detects.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from fourfold._backends.sql import render_sql
from fourfold._cli.messages import print_note
from fourfold._cli.readers.files import InputFile, ReadOptions, escape_paths, find_column_indices, normalize_name
from fourfold._errors import InputError

HEAD_LINE_COUNT = 2_000
SNIFFED_LINE_COUNT = 200
MAX_TITLE_LINES = 100

_NUMBER_OR_DATE = re.compile(r"[-+0-9.,:/ eE]+")


@dataclass(frozen=True)
class Layout:
    reader_arguments: str
    delimiter: str
    header: tuple[str, ...]
    selected_indices: tuple[int, ...]
    text_indices: tuple[int, ...]  # the columns in which a strict scan looks for stray quotes
    title_row_count: int
    allows_padding: bool  # false if a delimiter followed by a space indicates prose
    allows_strict_scan: bool


def detect_layout(options: ReadOptions, file: InputFile, names: Sequence[str]) -> Layout:
    arguments = t"""auto_detect = false, hive_partitioning = false, comment = '', ignore_errors = false,
                    compression = {file.compression}, encoding = {options.encoding}"""
    query = t"""FROM read_csv({escape_paths([file])}, {arguments}, header = false, delim = '', quote = '', escape = '',
                              strict_mode = false, columns = {{line: 'VARCHAR'}}) LIMIT {HEAD_LINE_COUNT}"""
    head = options.connection.sql(render_sql(query)).fetchall()
    lines = [f"{line}\n" for (line,) in head if line]
    if not lines:
        raise InputError(f"{file.name} is blank. Pass a file with a header and rows.")

    normalized_names = set(map(normalize_name, names))
    delimiter = _detect_delimiter(lines, normalized_names)
    quote = "" if options.quoting == "none" else '"'
    csv.field_size_limit(sum(map(len, lines)))
    rows = list(csv.reader(lines, delimiter=delimiter, quotechar=quote or None, skipinitialspace=delimiter != " "))
    header_index, header = max(
        enumerate(rows[:MAX_TITLE_LINES]),
        key=lambda item: (len(normalized_names.intersection(map(normalize_name, item[1]))), len(item[1])),
    )
    # The line limit may have truncated the last row.
    data_rows = rows[header_index + 1 : -1 if len(head) == HEAD_LINE_COUNT else None]
    has_row_names = _has_row_names(header, data_rows) and (delimiter != "," or lines[header_index].startswith('"'))
    if has_row_names:
        header = ["", *header]
    selected_indices = find_column_indices(names, header, file)
    if has_row_names:
        print_note(f"{file.name} has one more field in each row than in its header. The first is read as a row name.")
    _check_title_rows(file, rows[:header_index], len(header))
    return Layout(
        render_sql(t"{arguments}, delim = {delimiter}, quote = {quote}, escape = {quote}"),
        delimiter,
        tuple(header),
        selected_indices,
        () if options.quoting else _find_text_indices(data_rows, len(header)),
        header_index,
        allows_padding=delimiter != "," or ", " in lines[header_index],
        # A strict scan detects the line ending from the first line, and returns no rows if that is misleading.
        allows_strict_scan=header_index == 0 and head[0][0] is not None and "\n" not in "".join(header),
    )


def _detect_delimiter(lines: Sequence[str], normalized_names: set[str]) -> str:
    """Return a delimiter that occurs in the header. By its rows alone, a TSV file may look comma-separated."""
    name_counts = {
        line: sum(name in normalize_name(line) for name in normalized_names) for line in lines[:MAX_TITLE_LINES]
    }
    header_lines = "".join(line for line, count in name_counts.items() if count == max(name_counts.values()))
    candidates = [delimiter for delimiter in ",;\t|" if delimiter in header_lines] or [" "]  # R's default is a space
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv  # slow to import

    dialect = clevercsv.Sniffer().sniff("".join(lines[:SNIFFED_LINE_COUNT]), delimiters=candidates)
    return (dialect and dialect.delimiter) or candidates[0]


def _has_row_names(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Return whether each row starts with a unique field that has no header, as R's write.table writes it."""
    return (
        all(len(row) == len(header) + 1 for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and any(row[-1].strip() for row in rows)  # or else the extra field is a trailing delimiter
    )


def _find_text_indices(rows: Sequence[Sequence[str]], field_count: int) -> tuple[int, ...]:
    """Return the columns that contain anything but numbers and dates. Scanning the others would double the time."""
    columns = enumerate(zip_longest(*rows, fillvalue=""))
    numeric_indices = {index for index, cells in columns if all(cells) and _NUMBER_OR_DATE.fullmatch("".join(cells))}
    return tuple(index for index in range(field_count) if index not in numeric_indices)


def _check_title_rows(file: InputFile, rows: Sequence[Sequence[str]], field_count: int) -> None:
    # In a file of two columns, one full row is probably a title that contains the delimiter.
    if sum(len(row) == field_count and all(row) for row in rows) > (field_count == 2):
        raise InputError(f"{file.name} has data rows above its header. Move the header to the first line.")
    if rows:
        print_note(f"{file.name} has {len(rows)} line(s) of text above its header. They were skipped.")
