{# Fails for each group whose metric is below `floor` or null, and once if the model has no rows. #}
{% test metric_at_least(model, metric, floor, actual="actual", predicted="predicted", by=[], missing="wrong") %}
{%- set score = "scores." ~ fourfold.quote_column(metric) -%}
SELECT scores.*
FROM (SELECT 1 AS one) AS single_row
LEFT JOIN (
{{ fourfold.evaluate(model, actual, predicted, by, [metric], missing=missing, **kwargs) }}
) AS scores ON 1 = 1
WHERE {{ score }} IS NULL OR {{ score }} < {{ fourfold.format_number(floor) }}
{% endtest %}
