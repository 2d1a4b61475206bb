{# A SELECT with a row for each group: the keys, n, n_missing and each metric.

   One scan reduces the relation to cells, a row for each pair of labels in a group. The checks that need the whole
   table, `missing` and `invalid` then work on the cells. #}
{% macro evaluate(
  relation, actual="actual", predicted="predicted", by=[], metrics=["accuracy", "precision", "recall", "f1", "mcc"]
) -%}
  {%- do fourfold.validate_options(kwargs, ["missing", "invalid"]) -%}
  {%- set positive, weight, count = kwargs.get("positive"), kwargs.get("weight"), kwargs.get("count") -%}
  {%- set missing, invalid = kwargs.get("missing") or "drop", kwargs.get("invalid") -%}
  {%- set metrics = [metrics] if metrics is string else metrics -%}
  {%- set keys = [] -%}
  {%- for key in ([by] if by is string else by) -%}
    {%- if key | lower in ["n", "n_missing"] + metrics -%}
      {{ fourfold.raise_error("The key " ~ key ~ " is also a column of the result. Rename it.") }}
    {%- endif -%}
    {%- do keys.append(fourfold.quote_column(key)) -%}
  {%- endfor -%}
  {%- set key_items = keys | join(", ") ~ "," if keys else "" -%}
  {%- set row = fourfold.bind_row(predicted, kwargs) -%}
  {%- set has_threshold = row.reaches_threshold is not none -%}
  {%- set cell_items = "fourfold_actual, fourfold_predicted, fourfold_reaches_threshold, fourfold_has_weight" -%}
  {%- set is_complete = "fourfold_is_positive IS NOT NULL AND fourfold_is_predicted_positive IS NOT NULL" -%}
  {%- set counts = fourfold.sum_cells("fourfold_is_positive", "fourfold_is_predicted_positive", "fourfold_weight_sum") -%}
  {%- set cells = {"tp": "fourfold_tp", "fp": "fourfold_fp", "fn": "fourfold_fn", "tn": "fourfold_tn"} -%}
WITH fourfold_cells AS (
  SELECT * FROM (
    SELECT
      {{ key_items }}
      {{ cell_items }},
      SUM({{ "1" if count is none else fourfold.read_row_count(count) }}) AS fourfold_row_count,
      SUM({{ row.weight_sum }}) AS fourfold_weight_sum,
      {%- if weight is not none %}
      MAX({{ row.factors | first }}) AS fourfold_max_weight,
      {%- endif %}
      {%- if count is not none %}
      SUM({{ row.factors | last }}) AS fourfold_count_sum,
      {%- endif %}
      {{ fourfold.assert_checks(row.checks) }} AS fourfold_is_valid_cell
    FROM (
      SELECT
        *,
        {{ fourfold.quote_column(actual) }} AS fourfold_actual,
        {{ fourfold.quote_column(actual if has_threshold else predicted) }} AS fourfold_predicted,
        {{ row.reaches_threshold or "TRUE" }} AS fourfold_reaches_threshold,
        {{ row.weight_sum }} IS NOT NULL AS fourfold_has_weight
      FROM {{ relation }}
    ) AS source_rows
    GROUP BY {{ key_items }} {{ cell_items }}
  ) AS cells
  WHERE fourfold_is_valid_cell
),
fourfold_marked AS (
  {%- if invalid in ["wrong", "missing"] and not has_threshold %}
  {{ fourfold.mark_invalid_cells(positive) }}
  {%- else %}
  SELECT *, FALSE AS fourfold_is_invalid FROM fourfold_cells
  {%- endif %}
),
{{ fourfold.label_cells(actual, predicted, positive, has_threshold, missing, invalid) }}
SELECT
  {{ key_items }}
  fourfold_n AS n,
  fourfold_n_missing AS n_missing
  {%- for metric in metrics %},
  {{ fourfold.score_counts(metric, cells, kwargs) }} AS {{ fourfold.quote_column(metric) }}
  {%- endfor %}
FROM (
  SELECT
    {{ key_items }}
    {%- for name, aggregate in counts.items() %}
    {{ aggregate }} AS fourfold_{{ name }},
    {%- endfor %}
    {{ fourfold.sum_where("fourfold_row_count", is_complete) }} AS fourfold_n,
    {{ fourfold.sum_where("fourfold_row_count", "NOT (" ~ is_complete ~ ")") }} AS fourfold_n_missing,
    {{ fourfold.assert_checks(fourfold.check_group(kwargs, "fourfold_max_weight", "fourfold_count_sum")) }}
      AS fourfold_is_valid_group
  FROM fourfold_labels
  {%- if keys %}
  GROUP BY {{ keys | join(", ") }}
  {%- endif %}
) AS counts
WHERE fourfold_is_valid_group
{%- endmacro %}
