-- A table macro's columns depend on its arguments, so it builds its query as text, for query().
-- Names and values enter that text only through these two macros.
CREATE OR REPLACE MACRO ff._table_identifier(name) AS
  '"' || replace(name::VARCHAR, '"', '""') || '"';

CREATE OR REPLACE MACRO ff._table_literal(value) AS
  coalesce('''' || replace(value::VARCHAR, '''', '''''') || '''::' || typeof(value), 'NULL');

-- A column of the user's table, or NULL if no name was passed.
CREATE OR REPLACE MACRO ff._table_column(name) AS
  coalesce('source.' || ff._table_identifier(name), 'NULL');

-- One value or a list of values, as a list of text or of floats.
CREATE OR REPLACE MACRO ff._table_optional_list(value) AS
  CASE WHEN ends_with(typeof(value), ']') THEN value::VARCHAR[] WHEN value IS NOT NULL THEN [value::VARCHAR] END;

CREATE OR REPLACE MACRO ff._table_list(value) AS
  coalesce(ff._table_optional_list(value), []);

CREATE OR REPLACE MACRO ff._table_float_list(value) AS
  TRY_CAST(ff._table_list(value) AS DOUBLE[]);

-- The first of each item, in order.
CREATE OR REPLACE MACRO ff._table_distinct(items) AS
  [item FOR item, index IN items IF list_position(items, item) = index];

-- A struct or a map, as a map of text.
CREATE OR REPLACE MACRO ff._table_map(value) AS
  coalesce(TRY_CAST(value AS MAP(VARCHAR, VARCHAR)), MAP {});

CREATE OR REPLACE MACRO ff._table_join(parts) AS
  coalesce(list_aggregate(parts, 'string_agg', ', '), '');

-- One SQL expression for the values of several.
CREATE OR REPLACE MACRO ff._table_pack(parts) AS
  CASE len(parts) WHEN 0 THEN '0' WHEN 1 THEN parts[1] ELSE 'row(' || ff._table_join(parts) || ')' END;

-- The value of several id columns. It is null if any of them is.
CREATE OR REPLACE MACRO ff._table_composite_id(names) AS
  format(
    'CASE WHEN TRUE{} THEN {} END',
    array_to_string([format(' AND {} IS NOT NULL', ff._table_column(name)) FOR name IN names], ''),
    ff._table_pack([ff._table_column(name) FOR name IN names]));

-- A FLOAT is compared with a threshold or a bin edge at its own precision, which a cast to DOUBLE would lose.
CREATE OR REPLACE MACRO ff._table_require_same_precision(items, types) AS
  CASE WHEN list_contains(types, 'FLOAT') AND len(list_distinct(types)) > 1
    THEN error('fourfold: predicted has both FLOAT and other columns. Cast them to one type, or score each separately.')
    ELSE items
  END;

-- Several columns as a row for each.
CREATE OR REPLACE MACRO ff._table_unpivot(names, has_edges) AS
  CASE len(names)
    WHEN 1 THEN ff._table_column(names[1])
    ELSE format(
      CASE WHEN has_edges THEN 'unnest(ff._table_require_same_precision([{0}], [{1}]))' ELSE 'unnest([{0}])' END,
      ff._table_join([ff._table_column(name) FOR name IN names]),
      ff._table_join([format('typeof({})', ff._table_column(name)) FOR name IN names]))
  END;

-- The names of those columns, which sort in the order given.
CREATE OR REPLACE MACRO ff._table_unpivot_names(names) AS
  format('unnest([{0}]::ENUM({0})[])', ff._table_join(['''' || replace(name, '''', '''''') || '''' FOR name IN names]));

-- The text of a function that counts the ascending edges at or below its argument.
CREATE OR REPLACE MACRO ff._table_bucket_function(edges) AS
  invoke(
    lambda tests, block_size: 'lambda value: ' || CASE
      WHEN len(tests) <= block_size THEN array_to_string(list_prepend('0', tests), ' + ')
      ELSE 'CASE ' || array_to_string([
        format('WHEN {} = 1 THEN {} + {}', tests[start + 1], start, array_to_string(tests[start + 1:start + block_size], ' + '))
        FOR start IN list_reverse(range(0, len(tests), block_size))], ' ') || ' ELSE 0 END'
    END,
    [format('(value >= {})::FLOAT', ff._table_literal(edge)) FOR edge IN edges],
    greatest(20, sqrt(len(edges))::BIGINT));

-- The macro for a metric's formula or for its gradient.
CREATE OR REPLACE MACRO ff._table_function_name(metric, suffix) AS
  'ff.' || ff._table_identifier(format('_{}_{}', metric['formula'], suffix));

-- Cuts out each span of a template whose condition fails, and splits the rest at the repeat markers.
CREATE OR REPLACE MACRO ff._table_select_spans(template) AS
  string_split(regexp_replace(template, ff._table_span_pattern(), '', 'gs'), '<*>');

-- Merges the parts of a template, filled for each metric, into one query. Every second part is repeated.
CREATE OR REPLACE MACRO ff._table_expand(parts_by_metric) AS
  invoke(
    lambda lists: list_aggregate([
      CASE WHEN index % 2 = 1 THEN part ELSE ff._table_join([parts[index] FOR parts IN lists]) END
      FOR part, index IN lists[1]], 'string_agg', ''),
    parts_by_metric);

CREATE OR REPLACE MACRO ff._table_suggest_metric(name, metrics) AS
  coalesce(
    ff._table_synonyms()[name],
    list_min([
      (damerau_levenshtein(each_metric['name'], name), each_metric['name'])
      FOR each_metric IN metrics IF damerau_levenshtein(each_metric['name'], name) <= len(name) // 3])[2]);

-- The metadata of each requested metric, with its position and its `id`, which is its name in a template.
CREATE OR REPLACE MACRO ff._table_choose_metrics(names) AS
  invoke(
    lambda known, requested: list_transform(
      [[metric FOR metric IN known IF metric['name'] = name][1] FOR name IN requested],
      lambda metric, position: CASE
        WHEN metric IS NULL THEN error(format(
          'fourfold: There is no metric ''{}''.{} Pass a name from ff.catalog(), or install one of your own.',
          coalesce(requested[position], 'NULL'),
          coalesce(' Did you mean ''' || ff._table_suggest_metric(lower(requested[position]), known) || '''?', '')))
        ELSE struct_insert(metric,
          position := position,
          id := CASE metric['family'] WHEN 'label' THEN 'metric_' || position ELSE metric['formula'] END)
      END),
    list_concat(ff._builtin_metrics(), ff._user_metrics()), names);

-- The user's table with a column for each role. `key` holds the keys, then any model, then any level of totals.
-- With totals, each row is repeated for each prefix of its keys and time.
CREATE OR REPLACE MACRO ff._table_source(data, keys, models, time_name, has_totals, role_items, joins) AS
  format(
    'WITH ff_data AS (FROM query_table({3})) SELECT {0} AS key, {1} AS "time", {2} FROM ff_data AS source{4}{5}',
    ff._table_pack(list_concat(
      [format(CASE WHEN has_totals THEN 'CASE WHEN prefixes.length >= {1} THEN {0} END' ELSE '{0}' END,
        ff._table_column(name), index) FOR name, index IN keys],
      CASE WHEN models IS NOT NULL THEN [ff._table_unpivot_names(models)] END,
      CASE WHEN has_totals THEN ['-prefixes.length'] END)),
    format(
      CASE WHEN has_totals THEN 'CASE WHEN prefixes.length > {1} THEN {0} END' ELSE '{0}' END,
      ff._table_column(time_name), len(keys)),
    role_items,
    ff._table_literal(data),
    joins,
    CASE WHEN has_totals THEN format(', range({}) AS prefixes(length)', len(keys) + (time_name IS NOT NULL)::INTEGER + 1)
    ELSE '' END);

-- The key columns of the result, as (name, SQL) pairs. A list of models is never pooled, so it counts in each level.
CREATE OR REPLACE MACRO ff._table_key_items(keys, has_models, model_output, time_name, has_totals) AS
  invoke(
    lambda parts: list_concat(
      list_zip(keys, parts, true),
      CASE WHEN has_models THEN [('model', parts[len(keys) + 1] || '::VARCHAR')] END,
      CASE WHEN model_output IS NOT NULL THEN [('model', model_output::VARCHAR)] END,
      CASE WHEN time_name IS NOT NULL THEN [(time_name::VARCHAR, 'result.period')] END,
      CASE WHEN has_totals THEN [('level', format('{} - {}', has_models::INTEGER, parts[-1]))] END),
    invoke(
      lambda part_count: CASE part_count
        WHEN 1 THEN ['result.key'] ELSE ['result.key[' || index || ']' FOR index IN generate_series(1, part_count)] END,
      len(keys) + has_models::INTEGER + has_totals::INTEGER));

-- The other columns. A count that is a column already is not repeated as a metric.
CREATE OR REPLACE MACRO ff._table_output_items(variant, metrics) AS
  list_concat(
    [(name, CASE name WHEN 'metric' THEN 'requested.name' ELSE 'result.' || ff._table_identifier(name) END)
      FOR name IN string_split(variant['outputs'], ' ')],
    flatten([
      [(metric['name'] || suffix, ff._table_identifier(metric['id'] || suffix))
        FOR suffix IN string_split(variant['suffixes']::VARCHAR, ' ')]
      FOR metric IN metrics IF (metric['is_count'] AND list_contains(string_split(variant['outputs'], ' '), metric['name'])) IS NOT TRUE]));

CREATE OR REPLACE MACRO ff._table_select_list(items) AS
  invoke(
    lambda pairs: ff._table_join([
      CASE WHEN list_position([lower(other[1]) FOR other IN pairs], lower(pair[1])) = index
        THEN pair[2] || ' AS ' || ff._table_identifier(pair[1])
        ELSE error(format(
          'fourfold: The result would have two columns named ''{}''. Pass each once, or rename the key column.', pair[1]))
      END
      FOR pair, index IN pairs]),
    items);

-- The results for several families of metrics, side by side.
CREATE OR REPLACE MACRO ff._table_join_results(calls) AS
  list_aggregate([
    format(
      CASE index WHEN 1 THEN '{0} AS result'
      ELSE 'LEFT JOIN {0} AS other_{1} ON result.key IS NOT DISTINCT FROM other_{1}.key '
        || 'AND result.period IS NOT DISTINCT FROM other_{1}.period' END,
      call, index)
    FOR call, index IN calls], 'string_agg', ' ');

-- The same, one below the other, for a verb that gives each metric its own rows.
CREATE OR REPLACE MACRO ff._table_stack_results(calls, metrics) AS
  format(
    '(FROM {}) AS result JOIN (VALUES {}) AS requested(id, name, position) ON result.metric = requested.id',
    list_aggregate(calls, 'string_agg', ' UNION ALL BY NAME FROM '),
    ff._table_join([
      format('(''{}'', {}, {})', metric['id'], ff._table_literal(metric['name']), metric['position']) FOR metric IN metrics]));

-- The type of a subquery, in the terms of the input rules. query() takes no subquery, but an overload discards it.
CREATE OR REPLACE MACRO ff._table_type
  (value BOOLEAN) AS 'boolean',
  (value BIGINT) AS 'integer', (value HUGEINT) AS 'integer', (value UHUGEINT) AS 'integer',
  (value FLOAT) AS 'float32', (value DOUBLE) AS 'float',
  (value VARCHAR) AS 'text', (value UUID) AS 'text',
  (value DATE) AS 'time', (value TIMESTAMP) AS 'time', (value TIMESTAMPTZ) AS 'time',
  (value) AS 'other';
