"""Metrics of scores read the score column, never a column of predicted labels by default."""

import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score
from support.command import EXAMPLE_CSV, get_error_message, get_json_rows, get_stdout, run_cli, write_file

ROWS = pl.read_csv(EXAMPLE_CSV)
TABLE = (
    "id,model,actual,predicted,score\n1,a,1,1,0.9\n2,a,1,0,0.4\n3,a,0,1,0.2\n1,b,1,1,0.3\n2,b,1,1,0.8\n3,b,0,0,0.5\n"
)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_roc_auc_reads_the_score_column(tmp_path, suffix):
    path = tmp_path / f"predictions.{suffix}"
    getattr(ROWS, f"write_{suffix}")(path)
    (row,) = get_json_rows("evaluate", path, "--metric roc_auc")
    assert row["roc_auc"] == pytest.approx(roc_auc_score(ROWS["actual"], ROWS["score"]))


@pytest.mark.parametrize(
    ("verb", "flags"),
    [
        ("evaluate", "--threshold 0.35 --metric f1"),
        ("check", "--min roc_auc=0.7"),
        ("confusion-matrix", "--threshold 0.35"),
        ("report", "--threshold 0.35 --metric f1"),
        ("curve", ""),
        ("best-threshold", ""),
        ("calibration", ""),
        ("compare", "--model model --id id --baseline a --metric roc_auc"),
        ("segments", "--feature model --min-rows 1 --metric roc_auc"),
    ],
)
def test_every_subcommand_defaults_to_the_score_column(tmp_path, verb, flags):
    path = write_file(tmp_path, TABLE)
    assert get_json_rows(verb, path, flags) == get_json_rows(verb, path, f"{flags} --predicted score")


def test_without_a_score_column_a_flag_is_required(tmp_path):
    path = write_file(tmp_path, TABLE.replace("score", "p"))
    assert "Pass --predicted or --score" in get_error_message("evaluate", path, "--metric roc_auc")
    for flag, expected in {"--score p": 0.75, "--predicted predicted": 0.625}.items():
        assert get_json_rows("evaluate", path, f"--metric roc_auc {flag}")[0]["roc_auc"] == expected


def test_fractions_in_predicted_take_precedence(tmp_path):
    path = write_file(tmp_path, "actual;predicted;score\n1;0,9;0\n0;0,1;1\n")
    assert get_json_rows("evaluate", path, "--metric roc_auc")[0]["roc_auc"] == 1


def test_label_and_score_metrics_read_their_own_columns():
    rows = get_json_rows("evaluate", EXAMPLE_CSV, "--by region --metric roc_auc --metric f1 --ci 0.9")
    assert list(rows[0])[:7] == ["region", "n", "n_missing", "roc_auc", "roc_auc_low", "roc_auc_high", "f1"]
    assert [row["region"] for row in rows] == sorted(set(ROWS["region"]))
    for row in rows:
        group = ROWS.filter(region=row["region"])
        assert row["roc_auc"] == pytest.approx(roc_auc_score(group["actual"], group["score"]))
        assert row["f1"] == pytest.approx(f1_score(group["actual"], group["predicted"]))


def test_check_combines_label_and_score_limits(tmp_path):
    result = run_cli("check", write_file(tmp_path, TABLE), "--min roc_auc=0.75 --min accuracy=0.7")
    assert result.exit_code == 1
    assert [line.split()[2] for line in result.stderr.splitlines() if "Failed" in line] == ["accuracy"]


def test_columns_with_different_row_counts_are_not_combined(tmp_path):
    path = write_file(tmp_path, TABLE.replace("0.4", ""))
    assert "no common n" in get_error_message("evaluate", path, "--metric roc_auc --metric f1")


def test_unused_score_flag_is_rejected():
    assert "--score is unused" in get_error_message("evaluate", EXAMPLE_CSV, "--score score")


def test_dialect_requires_a_flag():
    assert "--score" in get_error_message("curve", "t", "--dialect duckdb")
    assert get_stdout("curve", "t", "--dialect duckdb --score p") == get_stdout(
        "curve", "t", "--dialect duckdb --predicted p"
    )
