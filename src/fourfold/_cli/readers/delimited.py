"""Builds the scans of CSV and other delimited files. No data row is dropped silently."""

from collections import defaultdict
from collections.abc import Sequence
from string.templatelib import Template

import duckdb

from fourfold._backends.sql import render_sql
from fourfold._cli.readers.files import InputFile, ReadOptions, Scan, escape_paths
from fourfold._cli.readers.layout import Layout, detect_layout
from fourfold._errors import ERROR_PREFIX

_IRREGULAR_ROW = "irregular row"
_FALLBACK_ERRORS = (_IRREGULAR_ROW, "Expected Number of Columns", "state machine")
_TOTALS_PATTERNS = ("totals?", r"grand[\s\pZ_-]+total", "sum")
_STRAY_QUOTE = "a stray quote that merges it with the following rows"
_QUOTING_HINT = (
    "Remove the quote, or pass --quoting none if quotes are ordinary characters, "
    "or --quoting double if this is one multiline field"
)


def build_csv_scans(options: ReadOptions, names: Sequence[str]) -> list[Scan]:
    layouts = {file: detect_layout(options, file, names) for file in options.files}
    has_semicolons = any(layout.delimiter == ";" for layout in layouts.values())
    lenient_sql = " UNION ALL ".join(_build_lenient_query(options, layout, file) for file, layout in layouts.items())
    lenient_scan = Scan(lenient_sql, is_text=True, has_semicolons=has_semicolons)
    if not all(layout.allows_strict_scan for layout in layouts.values()):
        return [lenient_scan]
    files_by_layout = defaultdict(list)
    for file, layout in layouts.items():
        files_by_layout[layout].append(file)
    strict_sql = " UNION ALL ".join(_build_strict_query(layout, files) for layout, files in files_by_layout.items())
    return [Scan(strict_sql, is_text=True, has_semicolons=has_semicolons, needs_fallback=_needs_fallback), lenient_scan]


def _needs_fallback(error: duckdb.Error) -> bool:
    return any(text in str(error) for text in _FALLBACK_ERRORS)


def _build_strict_query(layout: Layout, files: Sequence[InputFile]) -> str:
    """Scan in parallel and parse only the fields that are needed, but fail on any irregular row."""
    first_index = layout.selected_indices[0]
    has_value = " OR ".join(f"f{index} > ' '" for index in layout.selected_indices)
    # A field that starts with a digit skips the regular expression.
    is_total = f"CASE WHEN f0 BETWEEN '0' AND ':' THEN false ELSE {_build_totals_test(*_TOTALS_PATTERNS)} END"
    record = t"concat_ws({layout.delimiter}, {[f"coalesce(f{index}, '')" for index in range(len(layout.header))]:sql})"
    has_delimiter = " OR ".join(render_sql(t"contains(f{index}, {layout.delimiter})") for index in layout.text_indices)
    name = files[0].name if len(files) == 1 else "An input file"
    return render_sql(t"""
        SELECT {_build_select_list(layout):sql}
        FROM read_csv({escape_paths(files)}, {layout.reader_arguments:sql}, header = true, strict_mode = true,
                      columns = {_build_schema(len(layout.header))})
        WHERE CASE WHEN CASE WHEN {has_delimiter or "false":sql} THEN {_build_merged_rows_test(layout, record)} END
                   THEN {_build_row_error(name, record, _STRAY_QUOTE, _QUOTING_HINT)}
                   WHEN ({has_value:sql}) AND f{first_index} IS DISTINCT FROM {layout.header[first_index]}
                        AND NOT {"false" if 0 in layout.selected_indices else is_total:sql} THEN true
                   ELSE error({_IRREGULAR_ROW}) END
    """)


def _build_lenient_query(options: ReadOptions, layout: Layout, file: InputFile) -> str:
    """Skip title rows, blank rows and repeated headers. Reject a row with the wrong number of fields."""
    field_count, delimiter = len(layout.header), layout.delimiter
    last_index = max(index for index, name in enumerate(layout.header) if name.strip())
    is_header = " AND ".join(
        render_sql(t"trim(f{index}) = {layout.header[index].strip()}") for index in layout.selected_indices
    )
    record = t"replace(line, chr(1), {delimiter})"
    # Without strict mode an unterminated quote is no error, so any full row inside a field is suspect.
    embedded_row = rf"[\r\n]([^\r\n\x01{delimiter}]*[{delimiter}]){{{min(last_index, 100)}}}"
    has_stray_quote = t"regexp_matches(line, {embedded_row}) OR {_build_merged_rows_test(layout, record)}"

    def build_error(problem: str, hint: str) -> Template:
        return _build_row_error(file.name, record, problem, hint)

    # `nullstr` never occurs, so a null is an absent field. One extra column detects excess fields.
    query = rt"""
        SELECT {_build_select_list(layout):sql}
        FROM (SELECT *, concat_ws(chr(1), *COLUMNS(*)) AS line
              FROM read_csv({escape_paths([file])}, {layout.reader_arguments:sql}, header = false, strict_mode = false,
                            columns = {_build_schema(field_count + 1)}, null_padding = true, parallel = false,
                            nullstr = chr(1))
              OFFSET {layout.title_row_count + 1})
        WHERE CASE WHEN regexp_full_match(line, '[\s\x01]*') OR {is_header:sql} THEN false
                   WHEN {options.quoting is None} AND ({has_stray_quote})
                   THEN {build_error(_STRAY_QUOTE, _QUOTING_HINT)}
                   WHEN f{last_index} IS NULL THEN {build_error("too few fields", "Complete or remove the row")}
                   WHEN trim(f{field_count}) <> ''
                   THEN {build_error("too many fields", "Quote each field that contains the delimiter")}
                   ELSE true END
    """
    if 0 not in layout.selected_indices:
        # A word that also occurs in an earlier row is a value of the column.
        is_total = " OR ".join(
            f"({test} AND sum({test}::INTEGER) OVER (ROWS UNBOUNDED PRECEDING) = 1)"
            for test in map(_build_totals_test, _TOTALS_PATTERNS)
        )
        message = f"{ERROR_PREFIX}The last row of {file.name} is a total, not a prediction. Remove it."
        query += (
            t"QUALIFY CASE WHEN ({is_total:sql}) AND lead(line) OVER () IS NULL THEN error({message}) ELSE true END"
        )
    return render_sql(query)


def _build_merged_rows_test(layout: Layout, record: Template) -> Template:
    """Test whether `record` spans several lines, each of which is a complete row if quotes are ignored."""
    delimiter = layout.delimiter
    any_field = rf"[^\r\n{delimiter}]*"
    selected_field = any_field if layout.allows_padding else rf"([^\s{delimiter}]{any_field})?"
    row = f"[{delimiter}]".join(
        selected_field if index in layout.selected_indices else any_field for index in range(len(layout.header))
    )
    return t"regexp_full_match({record}, {rf'{row}([\r\n]+{row})+'})"


def _build_row_error(file_name: str, record: Template, problem: str, hint: str) -> Template:
    prefix = f"{ERROR_PREFIX}{file_name} has a row with {problem}: "
    return t"error({prefix} || to_json(left({record}, 100)) || {f'. {hint}.'})"


def _build_totals_test(*patterns: str) -> str:
    return rf"coalesce(regexp_full_match(f0, '(?i)[\s\pZ]*({'|'.join(patterns)})[\s\pZ:]*'), false)"


def _build_schema(field_count: int) -> dict[str, str]:
    return {f"f{index}": "VARCHAR" for index in range(field_count)}


def _build_select_list(layout: Layout) -> list[str]:
    return [f"f{field_index} AS c{index}" for index, field_index in enumerate(layout.selected_indices)]
