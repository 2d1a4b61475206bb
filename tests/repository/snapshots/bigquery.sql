WITH project_1 AS (
  SELECT
    DATETIME_TRUNC(CAST(t.`scored_at` AS DATETIME), ISOWEEK) AS `period`,
    t.`actual` AS `actual`,
    t.`score` AS `predicted`
  FROM `analytics`.`predictions` AS t
),
project_2 AS (
  SELECT
    `period`,
    `predicted`,
    `actual` AS `raw_actual`,
    CASE WHEN FALSE THEN 0.699999988079071e0 ELSE 0.7e0 END <= CASE
      WHEN IS_NAN(SAFE_CAST(`predicted` AS FLOAT64)) THEN NULL
      ELSE SAFE_CAST(`predicted` AS FLOAT64)
    END AS `reaches_threshold_1`
  FROM project_1
),
aggregate_3 AS (
  SELECT
    `period`,
    `raw_actual`,
    `reaches_threshold_1`,
    COUNT(*) AS `row_count`,
    CASE
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(BOOL)') THEN 'boolean'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(INT64)') THEN 'integer'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(FLOAT64|(BIG)?NUMERIC)') THEN 'float'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(STRING)') THEN 'text'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(DATE|TIMESTAMP)') THEN 'time'
      ELSE 'other'
    END AS `column_typeof`
  FROM project_2
  GROUP BY `period`, `raw_actual`, `reaches_threshold_1`
),
project_4 AS (
  SELECT
    `period`,
    `raw_actual`,
    `reaches_threshold_1`,
    `row_count`,
    COALESCE(SAFE_CAST(CAST(`raw_actual` AS STRING) AS FLOAT64), SAFE_CAST(`raw_actual` AS INT64)) AS `raw_actual_as_float`
  FROM aggregate_3
  WHERE IF(('fourfold: ' || CASE
    WHEN `column_typeof` = 'text' OR `column_typeof` = 'time' OR `column_typeof` = 'other'
      THEN 'score column \'score\' has type ' || `column_typeof` || '; expected numbers. Cast it to a number.'
  END) IS NULL, TRUE, ERROR('fourfold: ' || CASE
    WHEN `column_typeof` = 'text' OR `column_typeof` = 'time' OR `column_typeof` = 'other'
      THEN 'score column \'score\' has type ' || `column_typeof` || '; expected numbers. Cast it to a number.'
  END))
),
project_5 AS (
  SELECT
    `period`,
    `raw_actual`,
    `reaches_threshold_1`,
    `row_count`,
    CASE
      WHEN REGEXP_CONTAINS(TYPEOF(`raw_actual`), '^(STRING)') OR `raw_actual` IS NOT NULL AND NOT (TYPEOF(`raw_actual`) = 'FLOAT64' AND LOWER(CAST(`raw_actual` AS STRING)) = 'nan') AND NOT COALESCE(`raw_actual_as_float` = 0 OR `raw_actual_as_float` = 1, FALSE)
        THEN COALESCE(CAST(`raw_actual` AS STRING), '')
    END AS `invalid_value`
  FROM project_4
),
project_6 AS (
  SELECT
    `period`,
    `row_count`,
    SAFE_CAST(`raw_actual` AS INT64) = 1 AS `is_positive`,
    `reaches_threshold_1` AS `is_predicted_positive`
  FROM project_5
  WHERE IF(('fourfold: ' || CASE
    WHEN `invalid_value` IS NOT NULL
      THEN 'column \'actual\' contains ' || ('\'' || `invalid_value` || '\'') || '; expected a Boolean or the number 0 or 1. Pass positive to name the positive class.'
  END) IS NULL, TRUE, ERROR('fourfold: ' || CASE
    WHEN `invalid_value` IS NOT NULL
      THEN 'column \'actual\' contains ' || ('\'' || `invalid_value` || '\'') || '; expected a Boolean or the number 0 or 1. Pass positive to name the positive class.'
  END))
),
aggregate_7 AS (
  SELECT
    `period`,
    CAST(COALESCE(SUM(`row_count`), 0) AS INT64) AS `all_rows`,
    CAST(COALESCE(SUM(CASE WHEN `is_positive` AND `is_predicted_positive` THEN `row_count` END), 0) AS INT64) AS `tp`,
    CAST(COALESCE(SUM(CASE WHEN NOT `is_positive` AND `is_predicted_positive` THEN `row_count` END), 0) AS INT64) AS `fp`,
    CAST(COALESCE(SUM(CASE WHEN `is_positive` AND NOT `is_predicted_positive` THEN `row_count` END), 0) AS INT64) AS `fn`,
    CAST(COALESCE(SUM(CASE WHEN NOT `is_positive` AND NOT `is_predicted_positive` THEN `row_count` END), 0) AS INT64) AS `tn`
  FROM project_6
  GROUP BY `period`
),
values_8 AS (
  SELECT 0 AS `lag`
  UNION ALL SELECT 1 AS `lag`
),
join_9 AS (
  SELECT l.`period`, l.`all_rows`, l.`tp`, l.`fp`, l.`fn`, l.`tn`, r.`lag`
  FROM aggregate_7 AS l
  CROSS JOIN values_8 AS r
),
project_10 AS (
  SELECT
    `all_rows`,
    `tp`,
    `fp`,
    `fn`,
    `tn`,
    `lag`,
    DATETIME_TRUNC(CAST(DATETIME_ADD(`period`, INTERVAL `lag` week) AS DATETIME), ISOWEEK) AS `period_2`
  FROM join_9
  WHERE `lag` = 0 OR `period` < DATETIME_TRUNC(CAST(DATETIME_ADD(`period`, INTERVAL `lag` week) AS DATETIME), ISOWEEK)
),
project_11 AS (
  SELECT
    `all_rows`,
    `tp`,
    `fp`,
    `fn`,
    `tn`,
    `period_2`,
    MIN(`lag`) OVER (PARTITION BY TO_JSON_STRING(`period_2`)) AS `term`
  FROM project_10
),
project_12 AS (
  SELECT `period_2` AS `period`, `all_rows`, `tp`, `fp`, `fn`, `tn`
  FROM project_11
  WHERE `term` = 0
),
aggregate_13 AS (
  SELECT
    `period`,
    CAST(COALESCE(SUM(`all_rows`), 0) AS INT64) AS `all_rows`,
    CAST(COALESCE(SUM(`tp`), 0) AS INT64) AS `tp`,
    CAST(COALESCE(SUM(`fp`), 0) AS INT64) AS `fp`,
    CAST(COALESCE(SUM(`fn`), 0) AS INT64) AS `fn`,
    CAST(COALESCE(SUM(`tn`), 0) AS INT64) AS `tn`
  FROM project_12
  GROUP BY `period`
),
project_14 AS (
  SELECT
    `period`,
    `tp` + `fp` + (`fn` + `tn`) AS `n`,
    `all_rows` - (`tp` + `fp` + (`fn` + `tn`)) AS `n_missing`,
    2 * CAST(`tp` AS FLOAT64) / NULLIF(2 * CAST(`tp` AS FLOAT64) + CAST(`fp` AS FLOAT64) + CAST(`fn` AS FLOAT64), 0) AS `m1_f1_value`
  FROM aggregate_13
),
project_15 AS (
  SELECT
    *,
    SAFE_CAST(`actual` AS INT64) = 1 AS `is_positive`,
    `actual` IS NOT NULL AND NOT (TYPEOF(`actual`) = 'FLOAT64' AND LOWER(CAST(`actual` AS STRING)) = 'nan') AND (`predicted` IS NOT NULL AND NOT (TYPEOF(`predicted`) = 'FLOAT64' AND LOWER(CAST(`predicted` AS STRING)) = 'nan')) AS `is_complete`
  FROM project_1
),
values_16 AS (
  SELECT 0 AS `lag`
  UNION ALL SELECT 1 AS `lag`
),
join_17 AS (
  SELECT l.`period`, l.`actual`, l.`predicted`, l.`is_positive`, l.`is_complete`, r.`lag`
  FROM project_15 AS l
  CROSS JOIN values_16 AS r
),
project_18 AS (
  SELECT
    `actual`,
    `predicted`,
    `is_positive`,
    `is_complete`,
    `lag`,
    DATETIME_TRUNC(CAST(DATETIME_ADD(`period`, INTERVAL `lag` week) AS DATETIME), ISOWEEK) AS `period_2`
  FROM join_17
  WHERE `lag` = 0 OR `period` < DATETIME_TRUNC(CAST(DATETIME_ADD(`period`, INTERVAL `lag` week) AS DATETIME), ISOWEEK)
),
project_19 AS (
  SELECT
    `actual`,
    `predicted`,
    `is_positive`,
    `is_complete`,
    `period_2`,
    MIN(`lag`) OVER (PARTITION BY TO_JSON_STRING(`period_2`)) AS `term`
  FROM project_18
),
filter_20 AS (
  SELECT *
  FROM project_19
  WHERE `term` = 0
),
project_21 AS (
  SELECT `period_2` AS `period`, `actual`, `predicted`, `is_positive`, `is_complete`
  FROM filter_20
),
project_22 AS (
  SELECT `predicted` AS `score`, `is_positive`, `period`
  FROM project_21
  WHERE `is_complete`
),
aggregate_23 AS (
  SELECT
    `period`,
    `score`,
    CAST(COALESCE(SUM(CASE WHEN `is_positive` THEN 1 ELSE 0 END), 0) AS INT64) AS `tp`,
    CAST(COALESCE(SUM(CASE WHEN `is_positive` THEN 0 ELSE 1 END), 0) AS INT64) AS `fp`
  FROM project_22
  GROUP BY `period`, `score`
),
project_24 AS (
  SELECT
    `period`,
    `tp`,
    `fp`,
    CAST(SUM(`tp`) OVER (PARTITION BY TO_JSON_STRING(`period`) ORDER BY `score` DESC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS INT64) AS `tp_2`,
    CAST(SUM(`fp`) OVER (PARTITION BY TO_JSON_STRING(`period`) ORDER BY `score` DESC NULLS LAST ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS INT64) AS `fp_2`
  FROM aggregate_23
),
project_25 AS (
  SELECT
    `period`,
    `tp_2` AS `tp`,
    `fp_2` AS `fp`,
    `tp_2` - `tp` AS `tp_above`,
    `fp_2` - `fp` AS `fp_above`
  FROM project_24
),
aggregate_26 AS (
  SELECT
    `period`,
    MAX(`tp`) AS `max`,
    MAX(`fp`) AS `max_2`,
    COALESCE(SUM(CAST(`tp` - `tp_above` AS FLOAT64) * (CAST(`fp` AS FLOAT64) + CAST(`fp_above` AS FLOAT64))), 0) AS `sum`
  FROM project_25
  GROUP BY `period`
),
project_27 AS (
  SELECT `period`
  FROM project_21
  WHERE NOT `is_complete`
),
aggregate_28 AS (
  SELECT `period`
  FROM project_27
  GROUP BY `period`
),
union_29 AS (
  SELECT
    `period`,
    1 - `sum` / NULLIF(2 * CAST(`max` AS FLOAT64) * CAST(`max_2` AS FLOAT64), 0) AS `m2_roc_auc`
  FROM aggregate_26
  UNION ALL
  SELECT `period`, NULL AS `m2_roc_auc`
  FROM aggregate_28
),
aggregate_30 AS (
  SELECT `period`, MAX(`m2_roc_auc`) AS `m2_roc_auc_value`
  FROM union_29
  GROUP BY `period`
),
project_31 AS (
  SELECT
    `actual`,
    `predicted`,
    CASE
      WHEN IS_NAN(COALESCE(SAFE_CAST(CAST(`actual` AS STRING) AS FLOAT64), SAFE_CAST(`actual` AS INT64))) THEN NULL
      ELSE COALESCE(SAFE_CAST(CAST(`actual` AS STRING) AS FLOAT64), SAFE_CAST(`actual` AS INT64))
    END AS `label_number`
  FROM filter_20
),
aggregate_32 AS (
  SELECT
    COUNT(*) AS `all_rows`,
    CASE
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(BOOL)') THEN 'boolean'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(INT64)') THEN 'integer'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(FLOAT64|(BIG)?NUMERIC)') THEN 'float'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(STRING)') THEN 'text'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`predicted`)), '^(DATE|TIMESTAMP)') THEN 'time'
      ELSE 'other'
    END AS `column_typeof`,
    CASE
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`actual`)), '^(BOOL)') THEN 'boolean'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`actual`)), '^(INT64)') THEN 'integer'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`actual`)), '^(FLOAT64|(BIG)?NUMERIC)') THEN 'float'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`actual`)), '^(STRING)') THEN 'text'
      WHEN REGEXP_CONTAINS(TYPEOF(ANY_VALUE(`actual`)), '^(DATE|TIMESTAMP)') THEN 'time'
      ELSE 'other'
    END AS `column_typeof_2`,
    MAX(CASE
      WHEN `label_number` <> FLOOR(`label_number`) OR ABS(`label_number`) > 9e+18 THEN `label_number`
    END) AS `fraction`,
    MAX(CASE WHEN `label_number` < 0 OR `label_number` > 1 THEN `label_number` END) AS `invalid_value`
  FROM project_31
),
project_33 AS (
  SELECT `all_rows`
  FROM aggregate_32
  WHERE IF(('fourfold: ' || COALESCE(
    CASE
      WHEN `column_typeof` = 'text' OR `column_typeof` = 'time' OR `column_typeof` = 'other'
        THEN 'score column \'score\' has type ' || `column_typeof` || '; expected numbers. Cast it to a number.'
    END,
    CASE
      WHEN `column_typeof_2` = 'time' OR `column_typeof_2` = 'other'
        THEN 'column \'actual\' does not contain labels. Pass a column of Booleans, integers or text, with one label in each row.'
    END,
    CASE
      WHEN (`column_typeof_2` = 'float32' OR `column_typeof_2` = 'float') AND `fraction` IS NOT NULL
        THEN 'column \'actual\' contains ' || CAST(`fraction` AS STRING) || ', which is not a label. If it is a score, pass it as predicted with a threshold, such as threshold=0.5.'
    END,
    CASE
      WHEN `column_typeof_2` = 'text'
        THEN 'column \'actual\' contains text; expected 0 or 1. Pass positive to name the positive class.'
    END,
    CASE
      WHEN `column_typeof_2` <> 'boolean' AND `column_typeof_2` <> 'text' AND `invalid_value` IS NOT NULL
        THEN 'column \'actual\' contains ' || COALESCE(CAST(SAFE_CAST(`invalid_value` AS INT64) AS STRING), CAST(`invalid_value` AS STRING)) || '; expected 0 or 1. Pass positive to name the positive class.'
    END
  )) IS NULL, TRUE, ERROR('fourfold: ' || COALESCE(
    CASE
      WHEN `column_typeof` = 'text' OR `column_typeof` = 'time' OR `column_typeof` = 'other'
        THEN 'score column \'score\' has type ' || `column_typeof` || '; expected numbers. Cast it to a number.'
    END,
    CASE
      WHEN `column_typeof_2` = 'time' OR `column_typeof_2` = 'other'
        THEN 'column \'actual\' does not contain labels. Pass a column of Booleans, integers or text, with one label in each row.'
    END,
    CASE
      WHEN (`column_typeof_2` = 'float32' OR `column_typeof_2` = 'float') AND `fraction` IS NOT NULL
        THEN 'column \'actual\' contains ' || CAST(`fraction` AS STRING) || ', which is not a label. If it is a score, pass it as predicted with a threshold, such as threshold=0.5.'
    END,
    CASE
      WHEN `column_typeof_2` = 'text'
        THEN 'column \'actual\' contains text; expected 0 or 1. Pass positive to name the positive class.'
    END,
    CASE
      WHEN `column_typeof_2` <> 'boolean' AND `column_typeof_2` <> 'text' AND `invalid_value` IS NOT NULL
        THEN 'column \'actual\' contains ' || COALESCE(CAST(SAFE_CAST(`invalid_value` AS INT64) AS STRING), CAST(`invalid_value` AS STRING)) || '; expected 0 or 1. Pass positive to name the positive class.'
    END
  )))
),
join_34 AS (
  SELECT l.`period`, l.`m2_roc_auc_value`, r.`all_rows`
  FROM aggregate_30 AS l
  CROSS JOIN project_33 AS r
),
project_35 AS (
  SELECT `period`, `m2_roc_auc_value`
  FROM join_34
),
join_36 AS (
  SELECT l.`period`, l.`n`, l.`n_missing`, l.`m1_f1_value`, r.`m2_roc_auc_value`
  FROM project_14 AS l
  LEFT JOIN project_35 AS r ON TO_JSON_STRING(l.`period`) = TO_JSON_STRING(r.`period`)
)
SELECT
  `period` AS `scored_at`,
  `n`,
  `n_missing`,
  `m1_f1_value` AS `f1`,
  `m2_roc_auc_value` AS `roc_auc`
FROM join_36
ORDER BY join_36.`period` NULLS LAST;

SELECT CASE
  WHEN IF(('fourfold: ' || COALESCE(
    CASE
      WHEN MAX(CASE
        WHEN `actual` IS NOT NULL AND NOT (TYPEOF(`actual`) = 'FLOAT64' AND LOWER(CAST(`actual` AS STRING)) = 'nan') AND NOT (REGEXP_CONTAINS(TYPEOF(`actual`), '^(STRING)'))
          THEN COALESCE(CAST(`actual` AS STRING), '')
      END) IS NOT NULL
        THEN 'column \'actual\' contains ' || ('\'' || MAX(CASE
          WHEN `actual` IS NOT NULL AND NOT (TYPEOF(`actual`) = 'FLOAT64' AND LOWER(CAST(`actual` AS STRING)) = 'nan') AND NOT (REGEXP_CONTAINS(TYPEOF(`actual`), '^(STRING)'))
            THEN COALESCE(CAST(`actual` AS STRING), '')
        END) || '\'') || '; expected text, the type of positive. Pass a positive of the column\'s type.'
    END,
    CASE
      WHEN MAX(CASE
        WHEN `predicted` IS NOT NULL AND NOT (TYPEOF(`predicted`) = 'FLOAT64' AND LOWER(CAST(`predicted` AS STRING)) = 'nan') AND NOT (REGEXP_CONTAINS(TYPEOF(`predicted`), '^(STRING)'))
          THEN COALESCE(CAST(`predicted` AS STRING), '')
      END) IS NOT NULL
        THEN 'column \'predicted\' contains ' || ('\'' || MAX(CASE
          WHEN `predicted` IS NOT NULL AND NOT (TYPEOF(`predicted`) = 'FLOAT64' AND LOWER(CAST(`predicted` AS STRING)) = 'nan') AND NOT (REGEXP_CONTAINS(TYPEOF(`predicted`), '^(STRING)'))
            THEN COALESCE(CAST(`predicted` AS STRING), '')
        END) || '\'') || '; expected text, the type of positive. Pass a positive of the column\'s type. For scores, pass threshold.'
    END,
    CASE
      WHEN COUNT(CASE WHEN CAST(`actual` AS STRING) = 'it\'s' OR CAST(`predicted` AS STRING) = 'it\'s' THEN 1 END) = 0 AND COALESCE(
        MAX(CASE
          WHEN LOWER(REPLACE(CAST(`actual` AS STRING), ' ', '')) = LOWER(REPLACE('it\'s', ' ', ''))
            THEN CAST(`actual` AS STRING)
        END),
        MAX(CASE
          WHEN LOWER(REPLACE(CAST(`predicted` AS STRING), ' ', '')) = LOWER(REPLACE('it\'s', ' ', ''))
            THEN CAST(`predicted` AS STRING)
        END)
      ) IS NOT NULL
        THEN 'positive is \'it\'s\', which does not occur, but the label \'' || COALESCE(
          MAX(CASE
            WHEN LOWER(REPLACE(CAST(`actual` AS STRING), ' ', '')) = LOWER(REPLACE('it\'s', ' ', ''))
              THEN CAST(`actual` AS STRING)
          END),
          MAX(CASE
            WHEN LOWER(REPLACE(CAST(`predicted` AS STRING), ' ', '')) = LOWER(REPLACE('it\'s', ' ', ''))
              THEN CAST(`predicted` AS STRING)
          END)
        ) || '\' does. Pass positive with the case and spaces that it has in the data.'
    END
  )) IS NULL, TRUE, ERROR('fourfold: ' || COALESCE(
    CASE
      WHEN MAX(CASE
        WHEN `actual` IS NOT NULL AND NOT (TYPEOF(`actual`) = 'FLOAT64' AND LOWER(CAST(`actual` AS STRING)) = 'nan') AND NOT (REGEXP_CONTAINS(TYPEOF(`actual`), '^(STRING)'))
          THEN COALESCE(CAST(`actual` AS STRING), '')
      END) IS NOT NULL
        THEN 'column \'actual\' contains ' || ('\'' || MAX(CASE
          WHEN `actual` IS NOT NULL AND NOT (TYPEOF(`actual`) = 'FLOAT64' AND LOWER(CAST(`actual` AS STRING)) = 'nan') AND NOT (REGEXP_CONTAINS(TYPEOF(`actual`), '^(STRING)'))
            THEN COALESCE(CAST(`actual` AS STRING), '')
        END) || '\'') || '; expected text, the type of positive. Pass a positive of the column\'s type.'
    END,
    CASE
      WHEN MAX(CASE
        WHEN `predicted` IS NOT NULL AND NOT (TYPEOF(`predicted`) = 'FLOAT64' AND LOWER(CAST(`predicted` AS STRING)) = 'nan') AND NOT (REGEXP_CONTAINS(TYPEOF(`predicted`), '^(STRING)'))
          THEN COALESCE(CAST(`predicted` AS STRING), '')
      END) IS NOT NULL
        THEN 'column \'predicted\' contains ' || ('\'' || MAX(CASE
          WHEN `predicted` IS NOT NULL AND NOT (TYPEOF(`predicted`) = 'FLOAT64' AND LOWER(CAST(`predicted` AS STRING)) = 'nan') AND NOT (REGEXP_CONTAINS(TYPEOF(`predicted`), '^(STRING)'))
            THEN COALESCE(CAST(`predicted` AS STRING), '')
        END) || '\'') || '; expected text, the type of positive. Pass a positive of the column\'s type. For scores, pass threshold.'
    END,
    CASE
      WHEN COUNT(CASE WHEN CAST(`actual` AS STRING) = 'it\'s' OR CAST(`predicted` AS STRING) = 'it\'s' THEN 1 END) = 0 AND COALESCE(
        MAX(CASE
          WHEN LOWER(REPLACE(CAST(`actual` AS STRING), ' ', '')) = LOWER(REPLACE('it\'s', ' ', ''))
            THEN CAST(`actual` AS STRING)
        END),
        MAX(CASE
          WHEN LOWER(REPLACE(CAST(`predicted` AS STRING), ' ', '')) = LOWER(REPLACE('it\'s', ' ', ''))
            THEN CAST(`predicted` AS STRING)
        END)
      ) IS NOT NULL
        THEN 'positive is \'it\'s\', which does not occur, but the label \'' || COALESCE(
          MAX(CASE
            WHEN LOWER(REPLACE(CAST(`actual` AS STRING), ' ', '')) = LOWER(REPLACE('it\'s', ' ', ''))
              THEN CAST(`actual` AS STRING)
          END),
          MAX(CASE
            WHEN LOWER(REPLACE(CAST(`predicted` AS STRING), ' ', '')) = LOWER(REPLACE('it\'s', ' ', ''))
              THEN CAST(`predicted` AS STRING)
          END)
        ) || '\' does. Pass positive with the case and spaces that it has in the data.'
    END
  )))
    THEN CAST(COUNT(CASE WHEN CAST(`actual` AS STRING) = 'it\'s' AND CAST(`predicted` AS STRING) = 'it\'s' THEN 1 END) AS FLOAT64) / NULLIF(CAST(COUNT(CASE WHEN CAST(`actual` AS STRING) = 'it\'s' AND CAST(`predicted` AS STRING) = 'it\'s' THEN 1 END) AS FLOAT64) + CAST(COUNT(CASE
      WHEN CAST(`actual` AS STRING) = 'it\'s' AND NOT (CAST(`predicted` AS STRING) = 'it\'s') THEN 1
    END) AS FLOAT64), 0)
END
FROM predictions;
