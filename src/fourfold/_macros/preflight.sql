-- Each transaction below starts by raising this message, if there is one, so that it changes nothing.
SET VARIABLE fourfold_conflict = (
  WITH macros AS (
    SELECT DISTINCT database_name, function_name, coalesce(comment, '') AS comment
    FROM duckdb_functions()
    WHERE lower(database_name) = 'ff' OR (database_name = current_database() AND lower(schema_name) = 'ff')
  ),
  manifests AS (FROM macros WHERE starts_with(comment, '$format_prefix')),
  objects AS (
    SELECT database_name, schema_name, table_name AS name FROM duckdb_tables()
    UNION ALL SELECT database_name, schema_name, view_name FROM duckdb_views() WHERE NOT internal
    UNION ALL SELECT database_name, schema_name, type_name FROM duckdb_types() WHERE NOT internal
    UNION ALL SELECT database_name, schema_name, sequence_name FROM duckdb_sequences()
  ),
  conflicts(message) AS (
    SELECT 'The name ff is taken by the file ' || path || '. Use ff.install, or rename it.'
    FROM duckdb_databases() WHERE lower(database_name) = 'ff' AND path IS NOT NULL
    UNION ALL
    SELECT 'The name ff is taken by your macro ff.' || function_name || '. Use ff.install, or rename it.'
    FROM macros ANTI JOIN manifests
      ON macros.function_name = manifests.function_name
      OR contains(manifests.comment, left(md5(macros.function_name || macros.comment), 8))
    UNION ALL
    SELECT 'A later version of fourfold installed the macros. Use the script of that version.'
    FROM manifests WHERE TRY_CAST(split_part(comment, ' ', 3) AS INTEGER) > $format
    UNION ALL
$conflicts
  )
  SELECT 'fourfold: ' || min(message) FROM conflicts
);
