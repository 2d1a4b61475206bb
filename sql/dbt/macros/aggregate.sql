{# Combines the generated rules and formulas, as LabelMetric.build_untyped_aggregate does in Python. #}

{% macro validate_options(options, extra_names=[]) %}
  {% set names = ["positive", "threshold", "weight", "count", "zero_division"] + extra_names %}
  {% set names = names + fourfold.get_parameter_names() %}
  {% for name in options if name not in names %}
    {{ fourfold.raise_error("There is no option " ~ name ~ ". Pass one of: " ~ names | join(", ") ~ ".") }}
  {% endfor %}
  {% for name, choices in dict(fourfold.get_choices(), zero_division=[0, 1]).items() %}
    {% if options.get(name) not in [none] + choices %}
      {{ fourfold.raise_error(name ~ " cannot be " ~ options[name] ~ ". Pass one of: " ~ choices | join(", ") ~ ".") }}
    {% endif %}
  {% endfor %}
  {% set positive = options.get("positive") %}
  {% if positive is number and positive != positive | int %}
    {{ fourfold.raise_error(
      "positive has the value " ~ positive ~ ", which is not a label. To binarize scores, pass threshold."
    ) }}
  {% endif %}
{% endmacro %}

{# The SQL for a row's score, weight and count, and the aggregates that check them. #}
{% macro bind_row(predicted, options) %}
  {% set threshold, weight, count = options.get("threshold"), options.get("weight"), options.get("count") %}
  {% set row = {"reaches_threshold": none, "factors": [], "checks": []} %}
  {% if threshold is not none %}
    {% set edge = fourfold.quote_column(threshold) if threshold is string else fourfold.format_number(threshold) %}
    {% do row.update(reaches_threshold=fourfold.reaches_threshold(predicted, edge)) %}
    {% do row.checks.append(fourfold.check_numeric(predicted)) %}
  {% endif %}
  {% if threshold is string %}
    {% do row.checks.append(fourfold.check_numeric(threshold)) %}
  {% endif %}
  {% if weight is not none %}
    {% do row.factors.append(fourfold.read_weight(weight)) %}
    {% do row.checks.append(fourfold.check_weight_rows(weight)) %}
  {% endif %}
  {% if count is not none %}
    {% do row.factors.append(fourfold.read_weight(count)) %}
    {% do row.checks.append(fourfold.check_count_rows(count)) %}
  {% endif %}
  {% do row.update(weight_sum=row.factors | join(" * ") or "1") %}
  {{ return(row) }}
{% endmacro %}

{# `weight_sql` has the group's maximum weight, and `count_sql` has its total count. #}
{% macro check_group(options, weight_sql, count_sql) %}
  {% set weight, count = options.get("weight"), options.get("count") %}
  {{ return(
    ([] if weight is none else [fourfold.check_weight_group(weight, weight_sql)])
    + ([] if count is none else [fourfold.check_count_group(count, count_sql)])
  ) }}
{% endmacro %}

{# SQL that raises the first violation among `checks`, and is otherwise true. #}
{% macro assert_checks(checks) %}
  {% set message = "'fourfold: ' || COALESCE(" ~ checks | join(",\n") ~ ", NULL)" %}
  {{ return(fourfold.fill_template("assert_true", message) if checks else "TRUE") }}
{% endmacro %}

{% macro sum_where(value, condition) -%}
  COALESCE(SUM(CASE WHEN {{ condition }} THEN {{ value }} END), 0)
{%- endmacro %}

{% macro sum_cells(is_positive, is_predicted_positive, weight_sum) %}
  {{ return({
    "tp": fourfold.sum_where(weight_sum, is_positive ~ " AND " ~ is_predicted_positive),
    "fp": fourfold.sum_where(weight_sum, "NOT " ~ is_positive ~ " AND " ~ is_predicted_positive),
    "fn": fourfold.sum_where(weight_sum, is_positive ~ " AND NOT " ~ is_predicted_positive),
    "tn": fourfold.sum_where(weight_sum, "NOT " ~ is_positive ~ " AND NOT " ~ is_predicted_positive),
  }) }}
{% endmacro %}

{% macro score_counts(metric, counts, options) %}
  {% set cells = [] %}
  {% for cell in ["tp", "fp", "fn", "tn"] %}
    {% do cells.append(fourfold.fill_template("to_float:decimal", counts[cell])) %}
  {% endfor %}
  {% set value = fourfold.build_formula(metric, cells[0], cells[1], cells[2], cells[3], options) %}
  {% set fill_value = options.get("zero_division") %}
  {{ return(value if fill_value is none else "COALESCE(" ~ value ~ ", " ~ fourfold.format_number(fill_value) ~ ")") }}
{% endmacro %}

{% macro build_aggregate(metric, actual, predicted, options) %}
  {% do fourfold.validate_options(options) %}
  {% set positive = options.get("positive") %}
  {% set row = fourfold.bind_row(predicted, options) %}
  {% set label_columns = [actual] if row.reaches_threshold else [actual, predicted] %}
  {% set checks = [] %}
  {% for name in label_columns %}
    {% do checks.append(fourfold.check_labels(name, positive)) %}
  {% endfor %}
  {% do checks.extend(row.checks + fourfold.check_group(options, row.factors | first, row.factors | last)) %}
  {% if positive is string %}
    {% do checks.append(fourfold.check_positive_spelling(actual, label_columns | last, positive)) %}
  {% endif %}
  {% set is_predicted_positive = row.reaches_threshold or fourfold.is_positive(predicted, positive) %}
  {% set counts = fourfold.sum_cells(fourfold.is_positive(actual, positive), is_predicted_positive, row.weight_sum) %}
  {% set value = fourfold.score_counts(metric, counts, options) %}
  {{ return("CASE WHEN " ~ fourfold.assert_checks(checks) ~ "\nTHEN " ~ value ~ " END") }}
{% endmacro %}
