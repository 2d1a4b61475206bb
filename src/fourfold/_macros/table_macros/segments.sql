-- The features of ff.segments. Each is a list of the names of its columns; several make an intersection.
CREATE OR REPLACE MACRO ff._table_feature_members(features) AS
  CASE WHEN typeof(features) LIKE '%][]' THEN features::VARCHAR[][] ELSE [[name] FOR name IN ff._table_list(features)] END;

-- The segment that is the reference of each feature: under the feature's own name, or under that of each column.
CREATE OR REPLACE MACRO ff._table_feature_references(members, mapping, separator) AS
  [coalesce(
    mapping[array_to_string(names, separator)],
    CASE WHEN list_has_all(map_keys(mapping), names) THEN array_to_string([mapping[name] FOR name IN names], separator) END)
  FOR names IN members];

-- The interval of a column between fixed edges. An edge takes the precision of the column.
CREATE OR REPLACE MACRO ff._table_cut_at_edges(name, edges) AS
  CASE WHEN edges <> list_sort(list_distinct(edges)) OR len(edges) = 0
    THEN error(format('fourfold: bins of ''{}'' must be a number of bins, or edges in ascending order.', name))
  ELSE format(
    'CASE WHEN NOT isnan({0}) THEN ({1})[1 + (CASE WHEN typeof({0}) = ''FLOAT'' '
      || 'THEN invoke({2}, {0}) ELSE invoke({3}, {0}) END)::BIGINT] END',
    ff._table_column(name),
    ff._table_literal(invoke(
      lambda texts: [format('[{}, {})', text, texts[index + 1]) FOR text, index IN texts[:-2]],
      [regexp_replace(edge::VARCHAR, '\.0$', '') FOR edge IN list_concat(['-inf'::DOUBLE], edges, ['inf'::DOUBLE])])),
    ff._table_bucket_function(edges::FLOAT[]),
    ff._table_bucket_function(edges))
  END;

-- A join for each column that is cut at quantiles, to the interval of each of its values.
CREATE OR REPLACE MACRO ff._table_quantile_joins(bins, count_name) AS
  array_to_string([
    format(
      ' LEFT JOIN (WITH ff_values AS (SELECT {0} AS value, coalesce({1}, 1)::BIGINT AS row_count FROM ff_data AS source) '
        || 'FROM ff._table_quantile_bins(''ff_values'', {2}, {3})) AS bins_{4} ON {0} = bins_{4}.value',
      ff._table_column(entry['key']), ff._table_column(count_name), ff._table_bin_count(entry['key'], entry['value']),
      ff._table_literal(entry['key']), index)
    FOR entry, index IN map_entries(bins) IF entry['value'] NOT LIKE '[%'], '');

CREATE OR REPLACE MACRO ff._table_feature_struct(members, bins) AS
  'row(' || ff._table_join([
    'row(' || ff._table_join([
      CASE
        WHEN bins[name] IS NULL THEN ff._table_column(name)
        WHEN bins[name] LIKE '[%' THEN ff._table_cut_at_edges(name, [edge FOR edge IN bins[name]::DOUBLE[] IF NOT isinf(edge)])
        ELSE format('bins_{}.segment', list_position(map_keys(bins), name))
      END FOR name IN names]) || ')'
    FOR names IN members]) || ')';

-- The text of a function of that struct and a feature's index: its segment, and the value and the name of its
-- first floating-point column.
CREATE OR REPLACE MACRO ff._table_segment_function(members, separator) AS
  'lambda features, feature_index: CASE feature_index ' || array_to_string([
    format(
      'WHEN {3} THEN {{''segment'': {0}, ''number'': coalesce({1}), ''name'': ({2})[list_position([value IS NULL FOR value IN [{1}]], false)]}}',
      array_to_string([
        format(
          CASE len(names) WHEN 1 THEN '{}' ELSE 'coalesce({}, ''null'')' END,
          format('ff._table_format_value(features[{}][{}])', index, member))
        FOR member IN generate_series(1, len(names))], ' || ' || ff._table_literal(separator) || ' || '),
      ff._table_join([format('ff._table_float_value(features[{}][{}])', index, member) FOR member IN generate_series(1, len(names))]),
      ff._table_literal(names),
      index - 1)
    FOR names, index IN members], ' ') || ' END';
