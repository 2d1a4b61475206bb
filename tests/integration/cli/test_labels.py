"""Labels and null values are interpreted alike in every file format."""

import json

import duckdb
import polars as pl
import pytest
from support.command import get_error_message, get_json_rows, run_cli, write_file


@pytest.fixture(params=["csv", "jsonl", "parquet", "duckdb"])
def write_table(request, tmp_path):
    def write_table(name="predictions", **columns):
        frame, path = pl.DataFrame(columns), tmp_path / f"{name}.{request.param}"
        if request.param == "duckdb":
            with duckdb.connect(path) as connection:
                connection.from_arrow(frame.to_arrow()).create("predictions")
        else:
            {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[request.param](path)
        return path

    return write_table


def evaluate(source, metric, flags=""):
    (row,) = get_json_rows("evaluate", source, f"--metric {metric} {flags}")
    return row[metric], row["n"]


class TestEqualValues:
    def test_numbers_and_booleans_in_one_column(self, tmp_path):
        path = write_file(tmp_path, "actual,predicted\n1,True\nTrue,1.0\n0,FALSE\nfalse,1\n")
        assert evaluate(path, "precision") == evaluate(path, "precision", "--positive true") == (2 / 3, 4)

    @pytest.mark.parametrize("write_table", ["csv", "jsonl", "parquet"], indirect=True)
    def test_numbers_and_booleans_across_files(self, write_table, tmp_path):
        write_table("a", actual=[1, 0], predicted=[1, 1])
        write_table("b", actual=[True, False], predicted=[True, False])
        assert evaluate(tmp_path, "precision") == (2 / 3, 4)

    def test_beside_a_text_label(self, write_table):
        path = write_table(actual=["1", "1", "0", "other"], predicted=["1.0", "True", "false", "other"])
        assert evaluate(path, "accuracy") == (1, 4)

    def test_any_form_may_name_the_class(self, tmp_path):
        path = write_file(tmp_path, "actual,predicted\n1,1.0\nother,other\n")
        assert evaluate(path, "tp", "--positive 1.0") == evaluate(path, "tp", "--positive true") == (1, 2)

    def test_codes_stay_distinct(self, tmp_path):
        path = write_file(tmp_path, "actual,predicted\n1.1,1.10\nV1,V1\n01,1\n")
        assert evaluate(path, "accuracy", "--lookalikes keep") == (1 / 3, 3)
        assert evaluate(path, "accuracy", "--lookalikes merge") == (2 / 3, 3)
        path = write_file(tmp_path, "actual,predicted\n250.0,250.00\nV1,V1\n")
        assert evaluate(path, "accuracy", "--lookalikes keep") == (0.5, 2)


class TestNullMarkers:
    def test_marker_among_text_labels_requires_a_flag(self, write_table):
        path = write_table(actual=["spam", "NA", "ham"], predicted=["spam", "spam", "ham"])
        assert "--null 'NA' if it means missing, or --keep-label 'NA'" in get_error_message("report", path)
        assert evaluate(path, "precision", "--positive spam --null NA") == (1, 2)
        assert evaluate(path, "precision", "--positive spam --keep-label NA") == (0.5, 3)

    @pytest.mark.parametrize("marker", ["NULL", "None", "nan", "#N/A"])
    def test_other_markers(self, tmp_path, marker):
        path = write_file(tmp_path, f"actual,predicted\nspam,{marker}\nham,ham\n")
        assert f"--null '{marker}'" in get_error_message("confusion-matrix", path)

    @pytest.mark.parametrize("write_table", ["parquet"], indirect=True)
    def test_empty_string_in_a_typed_file(self, write_table):
        path = write_table(actual=["spam", "", "ham"], predicted=["spam", "spam", "ham"])
        assert "--null ''" in get_error_message("report", path)
        assert evaluate(path, "precision", "--positive spam --null ''") == (1, 2)

    def test_named_class_and_lowercase_none_need_no_flag(self, tmp_path):
        path = write_file(tmp_path, "actual,predicted\nNA,NA\nnone,NA\n")
        assert evaluate(path, "precision", "--positive NA") == (0.5, 2)

    def test_null_flag_applies_to_every_column_and_type(self, write_table):
        path = write_table(
            actual=[1, -100, 0, 1, 1], score=[0.9, 0.8, 0.1, -100.0, 0.7], group=[-100, -100, -100, -100, 7]
        )
        rows = get_json_rows("evaluate", path, "--score score --threshold 0.5 --by group --null -100")
        assert [(row["group"], row["n"], row["accuracy"]) for row in rows] == [(7, 1, 1), (None, 2, 1)]

    def test_enum_column(self, tmp_path):
        path = tmp_path / "enum.duckdb"
        with duckdb.connect(path) as connection:
            labels = "unnest(['a', 'NA'])::ENUM('a', 'NA')"
            connection.execute(f"CREATE TABLE t AS SELECT {labels} AS actual, actual AS predicted")
        assert "--null 'NA'" in get_error_message("report", path)
        assert evaluate(path, "accuracy", "--null NA") == (1, 1)


class TestLists:
    def test_list_as_text_is_rejected(self, write_table):
        path = write_table(actual=["['a', 'b']", "['a']"], predicted=["['b', 'a']", "['a']"])
        assert "multilabel" in get_error_message("evaluate", path, "--metric accuracy")

    @pytest.mark.parametrize("label", ['["a"]', "[]", "[1 0 1]", "[a, b]", "{a,b}", "('a',)", 'c("a", "b")'])
    def test_other_list_syntax(self, tmp_path, label):
        path = write_file(tmp_path, json.dumps({"actual": "a", "predicted": label}))
        assert "multilabel" in get_error_message("report", path)

    def test_bracketed_classes_are_accepted(self, tmp_path):
        labels = ["[CLS]", "(none)", "(10,20]", "[0,10]"]
        path = write_file(tmp_path, pl.DataFrame({"actual": labels, "predicted": labels}).write_csv())
        assert evaluate(path, "accuracy", "--keep-label [0,10]") == (1, 4)


class TestInvalidPredictions:
    TEXT = "actual,predicted\nyes,yes\nno,no\nno,I refuse\nno,ERROR 500\n"
    NUMBERS = "actual,predicted\n1,1\n0,0\n0,I refuse\n0,i refuse.\n"

    @pytest.mark.parametrize(
        ("verb", "flags"),
        [("evaluate", ""), ("report", ""), ("confusion-matrix", ""), ("check", "--min f1=0.9"), ("html", "")],
    )
    def test_error_names_flags(self, tmp_path, verb, flags):
        message = get_error_message(verb, write_file(tmp_path, self.TEXT), f"--positive yes {flags}")
        assert "--invalid wrong, missing or keep" in message

    def test_word_beside_binary_numbers_is_named(self, tmp_path):
        message = get_error_message("evaluate", write_file(tmp_path, self.NUMBERS), "--metric accuracy")
        assert "'I refuse'" in message
        assert "--invalid wrong" in message

    @pytest.mark.parametrize(
        ("table", "flags"),
        [(TEXT, "--positive yes"), (NUMBERS, ""), (NUMBERS.replace("1", "True").replace("0", "False"), "")],
        ids=["text", "numbers", "booleans"],
    )
    def test_wrong_and_missing(self, tmp_path, table, flags):
        path = write_file(tmp_path, table)
        assert evaluate(path, "accuracy", f"{flags} --invalid wrong") == (0.5, 4)
        assert evaluate(path, "accuracy", f"{flags} --invalid missing") == (1, 2)

    def test_lookalikes_are_resolved_first(self, tmp_path):
        path = write_file(tmp_path, self.TEXT + "yes,Yes\n")
        flags = "--positive yes --invalid wrong"
        assert "--lookalikes" in get_error_message("evaluate", path, flags)
        assert evaluate(path, "accuracy", f"{flags} --lookalikes merge") == (3 / 5, 5)
        assert evaluate(path, "accuracy", f"{flags} --lookalikes keep") == (2 / 5, 5)

    def test_confusion_matrix_lists_wrong_predictions_unchanged(self, tmp_path):
        path = write_file(tmp_path, "actual,predicted\n1,1\n0,0\n0,I refuse\n")
        rows = get_json_rows("confusion-matrix", path, "--invalid wrong")
        assert {row["predicted"] for row in rows} == {"0", "1", "I refuse"}

    def test_check_fails(self, tmp_path):
        for policy in ("wrong", "missing"):
            result = run_cli("check", write_file(tmp_path, self.NUMBERS), f"--min accuracy=0.9 --invalid {policy}")
            assert "accuracy is 0.5" in result.stderr
