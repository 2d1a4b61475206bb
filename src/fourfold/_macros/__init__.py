"""The DuckDB macros, which are generated from the metrics and the verbs, and their installation."""
