"""Each variant of a file gives the same result, or an error that names the cause."""

import csv
import gzip
import io
import json
import lzma
import os
import re
import unicodedata
import zipfile

import duckdb
import pytest
from support.command import get_error_message, get_json_rows, run_cli, spawn_cli, write_file

from fourfold._cli.readers.type_inference import SAMPLE_ROW_COUNT

CLEAN = """\
id,region,scored_at,actual,score,amount
1,Zürich,2024-01-15,1,0.9,1234.5
2,NA,2024-02-03,0,0.6,2.25
3,NA,2024-02-28,1,0.125,1.5
4,NA,2024-02-04,1,0.75,4
"""
FLAGS = "--predicted score --threshold 0.5 --weight amount --metric recall"
FLAGS += " --by region --time scored_at --every month"
EXPECTED = [
    {"region": "NA", "scored_at": "2024-02-01", "n": 3, "n_missing": 0, "recall": 4 / 5.5},
    {"region": "Zürich", "scored_at": "2024-01-01", "n": 1, "n_missing": 0, "recall": 1.0},
]
HEADER, *LINES = CLEAN.splitlines()


def evaluate_file(source, flags="", stdin=None):
    rows = get_json_rows("evaluate", source, f"{FLAGS} {flags}", stdin)
    return [row | {"scored_at": row["scored_at"][:10]} for row in rows]


def reformat_dates(template):
    return re.sub(r"(\d{4})-(\d\d)-(\d\d)", template, CLEAN)


def rewrite_rows(transform=lambda row: row, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(map(transform, csv.reader(CLEAN.splitlines())))
    return text.getvalue()


def build_zip(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return content.getvalue()


def add_row_names(**dialect):
    """Format the table as R's write.table does: the header has no field for the row names."""
    return rewrite_rows(lambda row: row if row[0] == "id" else [f"r{row[0]}", *row], **dialect)


def get_counts(source, flags=""):
    return {(row["actual"], row["predicted"]): row["count"] for row in get_json_rows("confusion-matrix", source, flags)}


GERMAN = CLEAN.replace(",", ";").replace(".", ",")
EQUIVALENT_FILES = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "bom and quotes": "\ufeff" + rewrite_rows(lambda row: row[::-1], quoting=csv.QUOTE_ALL),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line endings": CLEAN.replace("\n", "\r\n", 2),
    "no last line ending": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "title": "Predictions, as of March\n\n" + CLEAN,
    "title and crlf": ('"A title\non two lines"\r\n\r\n') + CLEAN.replace("\n", "\r\n"),
    "padded title": "Export,,,,,\n,,,,,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "blank rows": CLEAN.replace("\n2,", "\n,,,,,\n   \n2,") + ",,,,,\n",
    "header twice": "\n".join([HEADER, *LINES[:2], HEADER, *LINES[2:]]),
    "header on two lines": rewrite_rows(lambda row: [row[0].replace("id", "row\nid"), *row[1:]]),
    "header in words": CLEAN.replace(HEADER, "ID,Region ,Scored At,ACTUAL,Score,Amount"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "line break in another column": rewrite_rows(lambda row: [*row, "note" if row[0] == "id" else "a,\nb"]),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "labels with a point": re.sub(r",([01]),0", r",\1.0,0", CLEAN),
    "booleans": CLEAN.replace(",1,0", ",TRUE,0").replace(",0,0", ",False,0"),
    "day first": reformat_dates(r"\3/\2/\1"),
    "month first": reformat_dates(r"\2/\3/\1"),
    "two-digit years": reformat_dates(r"\3/\2/24"),
    "dotted dates with times": reformat_dates(r"\3.\2.\1 14:30"),
    "year first": reformat_dates(r"\1/\2/\3"),
    "month names": reformat_dates(r"\3 \2 \1").replace(" 01 ", " Jan ").replace(" 02 ", " February "),
    "times": reformat_dates(r"\g<0>T10:00:00"),
    "offsets": reformat_dates(r"\g<0>T10:00:00+02:00"),
    "R row names": add_row_names(delimiter=" ", quoting=csv.QUOTE_ALL),
    "R row names with commas": add_row_names(quoting=csv.QUOTE_ALL),
    "R row names with tabs": add_row_names(delimiter="\t"),
    "trailing delimiter in rows only": CLEAN.replace(",", "\t").replace("\n", "\t\n").replace("amount\t", "amount"),
    "more commas than tabs": rewrite_rows(lambda row: [*row, "v" if row[0] == "id" else "0," * 20], delimiter="\t"),
    "comma in a header": GERMAN.replace("id;", "id, internal;"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_equivalent_files_give_the_same_result(tmp_path, name):
    assert evaluate_file(write_file(tmp_path, EQUIVALENT_FILES[name])) == EXPECTED


AMBIGUOUS_FILES = {
    "latin-1": (CLEAN.encode("latin-1"), "--encoding latin-1"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding utf-16"),
    "ambiguous dates": (reformat_dates(r"01/\2/\1"), "--date-format %d/%m/%Y"),
    "ambiguous marks": (
        GERMAN.replace("1234,5", "1.234").replace("2,25", "2").replace("1,5", "1.500").replace(";4\n", ";4.000\n"),
        "--decimal comma",
    ),
}


@pytest.mark.parametrize("name", AMBIGUOUS_FILES)
def test_ambiguous_file_names_the_flag_that_resolves_it(tmp_path, name):
    content, flag = AMBIGUOUS_FILES[name]
    path = write_file(tmp_path, content)
    assert flag.split()[0] in get_error_message("evaluate", path, FLAGS)
    assert evaluate_file(path, flag) == EXPECTED


INVALID_FILES = {
    "empty": ("", "is empty"),
    "blank": ("\n\n", "is blank"),
    "short row": (CLEAN + "5,NA,2024-02", "too few fields"),
    "long row": (CLEAN.replace("Zürich", "Zürich, CH"), "too many fields"),
    "unterminated quote": (CLEAN.replace("2.25", '"2.25'), "quote"),
    "unterminated quote under a title": ("Title\n" + CLEAN.replace("2.25", '"2.25'), "stray quote"),
    "sorted with its header": ("\n".join([*LINES[:2], HEADER, *LINES[2:]]), "above its header"),
    "total": (CLEAN + "Total,,,3,2.375,1242.25\n", "is a total"),
    "total in a large file": (CLEAN + f"{LINES[1]}\n" * 9000 + '"Total",,,3,2.375,1242.25\r\n,,,,,\n', "is a total"),
    "total in a compressed file": (
        gzip.compress((CLEAN + f"{LINES[1]}\n" * 70_000 + "Grand total:,,,3,2.375,1242.25\n").encode()),
        "is a total",
    ),
    "total of subtotals": (CLEAN + "Total,,,3,2.375,1242.25\n" * 2 + "\tGrand\u00a0Total,,,6,4.75,1\n", "is a total"),
    "total in a medium file": (CLEAN + f"{LINES[1]}\n" * 1500 + "Total,,,3,2.375,1242.25", "is a total"),
    "word for a number": (CLEAN.replace("0.6", "#DIV/0!"), "'#DIV/0!' in data row 2"),
    "no such day": (CLEAN.replace("02-28", "02-30"), "'2024-02-30' in data row 3"),
    "serial dates": (reformat_dates("45306"), "expected a date"),
    "column twice": (CLEAN.replace("id,", "score,"), "2 columns named 'score'"),
    "misspelled column": (CLEAN.replace("region", "regoin"), "Did you mean 'regoin'"),
    "zip archive": (build_zip("predictions.csv"), "unsupported format 'Zip archive"),
    "spreadsheet": (build_zip("[Content_Types].xml", "_rels/.rels", "xl/workbook.xml"), "'Microsoft Excel"),
    "xz": (lzma.compress(CLEAN.encode()), "unsupported format 'XZ"),
    "extra field in every row": (CLEAN.replace("\n", ",5\n").replace("amount,5", "amount"), "too many fields"),
    "truncated parquet": (b"PAR1 and so on", "predictions.csv"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_file_is_rejected_with_its_cause(tmp_path, name):
    content, cause = INVALID_FILES[name]
    assert cause in get_error_message("evaluate", write_file(tmp_path, content), FLAGS)


@pytest.mark.parametrize("end", ["total,1,1\n" * 2, '"a note\nTotal,"",1",1,1\n'], ids=["repeated", "in a text"])
def test_data_row_that_resembles_a_total_is_scored(tmp_path, end):
    (row,) = get_json_rows("evaluate", write_file(tmp_path, "id,actual,predicted\n" + "a,1,1\n" * 20_000 + end))
    assert row["n"] > 20_000


@pytest.mark.parametrize("name", ["p.parquet", "p.jsonl", "p.json.gz", "p.csv.zst", "p.tsv"])
def test_formats_by_name_and_on_standard_input(tmp_path, name):
    path = tmp_path / name
    duckdb.execute(f"COPY (FROM '{write_file(tmp_path, CLEAN)}') TO '{path}'")
    assert evaluate_file(path) == EXPECTED
    if name != "p.json.gz":
        assert evaluate_file("-", stdin=path.read_bytes()) == EXPECTED


def test_a_json_array_with_numbers_as_text(tmp_path):
    assert (
        evaluate_file(write_file(tmp_path, json.dumps(list(csv.DictReader(CLEAN.splitlines())), indent=1), "p.JSON"))
        == EXPECTED
    )


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/stdin")
def test_named_pipe():
    process = spawn_cli("evaluate", "/dev/stdin", f"{FLAGS} --format json", stdin=-1)
    assert [row["n"] for row in json.loads(process.communicate(CLEAN.encode())[0])] == [3, 1]


def test_several_files_may_differ_in_layout(tmp_path):
    first = write_file(tmp_path, "\n".join([HEADER, *LINES[:2]]), "parts/a.csv")
    second = write_file(
        tmp_path, "\n".join(";".join(line.split(",")[::-1]) for line in [HEADER, *LINES[2:]]), "parts/b.csv"
    )
    write_file(tmp_path, "", "parts/_SUCCESS")
    assert (
        evaluate_file(tmp_path / "parts" / "*.csv")
        == evaluate_file(tmp_path / "parts")
        == evaluate_file(first, str(second))
        == EXPECTED
    )


def test_file_name_with_glob_syntax_is_literal(tmp_path):
    write_file(tmp_path, "wrong", "run1 it's.csv")
    assert evaluate_file(write_file(tmp_path, CLEAN, "run[1] it's.csv")) == EXPECTED


def test_partitioned_parquet(tmp_path):
    duckdb.execute(
        f"COPY (FROM '{write_file(tmp_path, CLEAN)}') TO '{tmp_path}/p' (FORMAT parquet, PARTITION_BY region)"
    )
    assert evaluate_file(tmp_path / "p") == EXPECTED


def test_database_is_opened_read_only(tmp_path):
    path = tmp_path / "warehouse.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(f"CREATE SCHEMA ml; CREATE TABLE ml.\"it's\" AS FROM '{write_file(tmp_path, CLEAN)}'")
    assert evaluate_file(path) == EXPECTED
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE other (x INT)")
    before = path.read_bytes()
    assert "--table" in get_error_message("evaluate", path, FLAGS)
    assert "Did you mean 'other'" in get_error_message("evaluate", path, "--table othre")
    assert evaluate_file(path, '--table "ml.it\'s"') == EXPECTED
    assert path.read_bytes() == before


def test_text_labels_and_keys_are_not_normalized(tmp_path):
    path = write_file(tmp_path, "version,actual,predicted\n1.1,007,7\n1.10,NA,NA\n")
    assert "'7' and '007' look alike" in get_error_message("confusion-matrix", path, "--keep-label NA")
    assert get_counts(path, "--keep-label NA --lookalikes keep") == {("007", "7"): 1, ("NA", "NA"): 1}
    assert [
        row["version"]
        for row in get_json_rows(
            "evaluate", path, "--by version --positive 007 --keep-label NA --invalid keep --lookalikes keep"
        )
    ] == [
        "1.1",
        "1.10",
    ]


def test_integer_keys_sort_numerically(tmp_path):
    path = write_file(tmp_path, "fold,actual,predicted\n10,1,1\n9,1,1\n,1,0\n")
    assert [row["fold"] for row in get_json_rows("evaluate", path, "--by fold")] == [9, 10, None]


def test_missing_values_are_counted(tmp_path):
    numbers = write_file(tmp_path, "id,actual,predicted\n1,1,1\n2,0,NA\n3,,\n4,1,\n")
    assert [(row["n"], row["n_missing"]) for row in get_json_rows("evaluate", numbers)] == [(1, 3)]
    text = write_file(tmp_path, "actual,predicted\ncat,cat\ncat,NA\n")
    assert get_counts(text, "--null NA") == {("cat", "cat"): 1, ("cat", None): 1}


@pytest.mark.parametrize("lookalike", ["Spam", "spam.", "\uff53\uff50\uff41\uff4d"])
def test_lookalike_labels_require_a_flag(tmp_path, lookalike):
    path = write_file(tmp_path, f"actual,predicted\nspam,{lookalike}\nham,ham\n")
    assert "--lookalikes" in get_error_message("confusion-matrix", path)
    assert get_counts(path, "--lookalikes merge") == {("spam", "spam"): 1, ("ham", "ham"): 1}
    assert get_counts(path, "--lookalikes keep") == {("spam", lookalike): 1, ("ham", "ham"): 1}


def test_lookalikes_in_typed_files_and_in_keys_are_noted(tmp_path):
    path = tmp_path / "p.parquet"
    duckdb.execute(
        f"COPY (FROM VALUES ('East', 'a', 'A'), ('east', 'a', 'a') t(region, actual, predicted)) TO '{path}'"
    )
    result = run_cli("evaluate", path, "--by region --metric accuracy")
    assert result.exit_code == 0
    assert "'a' and 'A' look alike" in result.stderr
    assert "'east' and 'East' look alike" in result.stderr
    assert get_counts(path, "--lookalikes merge") == {("a", "a"): 2}


def test_text_beside_numeric_labels_is_rejected(tmp_path):
    assert "contains text" in get_error_message(
        "evaluate", write_file(tmp_path, "actual,predicted\nyes,1\nyes,0\n"), "--metric accuracy"
    )


def test_word_among_numeric_labels_prints_a_note(tmp_path):
    assert "'#REF!'" in run_cli("report", write_file(tmp_path, "actual,predicted\n1,1\n2,2\n2,#REF!\n")).stderr


class TestLongFiles:
    """Values that first occur after the sample."""

    ROW_COUNT = SAMPLE_ROW_COUNT + 1_000

    def write_long_file(self, directory, row, last_row):
        return write_file(directory, "key,actual,predicted\n" + f"{row}\n" * self.ROW_COUNT + f"{last_row}\n")

    @pytest.mark.parametrize(("last_row", "label"), [("2", 2), ("other", "other"), ("02", "02")])
    def test_a_new_label(self, tmp_path, last_row, label):
        one = type(label)(1)
        assert get_counts(self.write_long_file(tmp_path, "a,1,1", f"a,1,{last_row}")) == {
            (one, one): self.ROW_COUNT,
            (one, label): 1,
        }

    def test_positive_label_after_the_sample(self, tmp_path):
        (row,) = get_json_rows(
            "evaluate", self.write_long_file(tmp_path, "a,1,1", "a,rare,rare"), "--positive rare --metric tp"
        )
        assert row["tp"] == 1

    def test_lookalike_label(self, tmp_path):
        assert "look alike" in get_error_message("report", self.write_long_file(tmp_path, "a,spam,ham", "a,Spam,ham"))

    def test_a_new_label_among_many(self, tmp_path):
        path = write_file(tmp_path, "actual,predicted\n" + "".join(f"c{i // 1000},c0\n" for i in range(self.ROW_COUNT)))
        assert get_counts(path) == {(f"c{i}", "c0"): 1000 for i in range(self.ROW_COUNT // 1000)}

    def test_id_column_is_rejected_as_labels(self, tmp_path):
        path = write_file(tmp_path, "actual,predicted\n" + "".join(f"{i},1\n" for i in range(self.ROW_COUNT)))
        assert "as ids do" in get_error_message("report", path)

    def test_key_type_changes_to_text(self, tmp_path):
        assert [
            row["key"]
            for row in get_json_rows("evaluate", self.write_long_file(tmp_path, "7,1,1", "007,1,1"), "--by key")
        ] == [
            "007",
            "7",
        ]

    def test_score_type_changes_to_float(self, tmp_path):
        path = self.write_long_file(tmp_path, "a,1,1", "a,1,0.4")
        assert get_counts(path, "--predicted predicted --threshold 0.3") == {(True, True): self.ROW_COUNT + 1}
        assert "threshold" in get_error_message("evaluate", path)

    def test_a_word_among_scores(self, tmp_path):
        assert f"'high' in data row {self.ROW_COUNT + 1}" in get_error_message(
            "curve", self.write_long_file(tmp_path, "a,1,0.5", "a,1,high")
        )

    def test_date_that_disambiguates_day_and_month(self, tmp_path):
        rows = get_json_rows(
            "evaluate", self.write_long_file(tmp_path, "01/02/2024,1,1", "01/13/2024,1,1"), "--time key --every month"
        )
        assert [(row["key"][:7], row["n"]) for row in rows] == [("2024-01", self.ROW_COUNT + 1)]

    def test_irregular_rows(self, tmp_path):
        assert get_counts(self.write_long_file(tmp_path, "a,1,1", ",,\r\n  \nb,0,0")) == {
            (1, 1): self.ROW_COUNT,
            (0, 0): 1,
        }
        assert "too many fields" in get_error_message("evaluate", self.write_long_file(tmp_path, "a,1,1", "a,b,1,1"))

    def test_stray_quotes(self, tmp_path):
        assert "stray quote" in get_error_message("evaluate", self.write_long_file(tmp_path, "a,1,1", '"a,0,1\nb",1,1'))


class TestStrayQuotes:
    """In a file written without quoting, one text starts with a quote and a later one ends with it."""

    @pytest.mark.parametrize(
        ("delimiter", "newline", "text_index", "closing_row", "title"),
        [
            ("\t", "\n", 0, 4, ""),
            ("\t", "\n", 0, 2, ""),
            ("\t", "\r\n", 1, 2, ""),
            ("\t", "\r", 2, 4, ""),
            (",", "\n", 2, 2, ""),
            ("|", "\n", 1, 2, "Title"),
        ],
    )
    def test_rows_are_not_merged(self, tmp_path, delimiter, newline, text_index, closing_row, title):
        rows = [["actual", "predicted"], *([str(label), "1"] for label in (1, 0, 0, 0, 1, 1))]
        texts = {0: "text", 2: '"opened', closing_row + 1: 'closed"'}
        for index, row in enumerate(rows):
            row.insert(text_index, texts.get(index, "plain text"))
        path = write_file(tmp_path, newline.join([title] * bool(title) + [delimiter.join(row) for row in rows]))
        assert "--quoting none" in get_error_message("check", path, "--min accuracy=0.99")
        assert get_counts(path, "--quoting none") == {(0, 1): 3, (1, 1): 3}

    def test_unterminated_quote_in_a_numeric_column(self, tmp_path):
        path = write_file(tmp_path, "Title\nactual,predicted,id\n" + "1,1,5\n" * 2000 + '1,1,"6\n0,1,7\n')
        assert "stray quote" in get_error_message("evaluate", path)

    def test_multiline_prose_is_one_field(self, tmp_path):
        path = write_file(tmp_path, 'text,actual,predicted\n"Hi, Ann, hello\nBye",1,1\n"a\nb, c, d\ne",0,1\n')
        assert get_counts(path) == {(0, 1): 1, (1, 1): 1}

    def test_quoting_double_accepts_a_field_that_resembles_rows(self, tmp_path):
        path = write_file(tmp_path, 'text,actual,predicted\n"a,b,c\nd",1,1\n')
        assert "--quoting double" in get_error_message("evaluate", path)
        assert get_counts(path, "--quoting double") == {(1, 1): 1}
