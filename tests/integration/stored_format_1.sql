-- What commit efb61ef stored for ff.f1, a user's metric `cost` and three renamed metrics, with the private macros that
-- those call. Never regenerate this file: it stands for the databases that users already have.
CREATE SCHEMA ff;
CREATE OR REPLACE MACRO ff._is_null(x) AS
  typeof([x]) SIMILAR TO '("?NULL"?)\[]';
COMMENT ON MACRO ff._is_null IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._is_boolean(x) AS
  typeof([x]) SIMILAR TO '(BOOLEAN)\[]';
COMMENT ON MACRO ff._is_boolean IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._is_text(x) AS
  typeof([x]) SIMILAR TO '(VARCHAR|UUID|ENUM.*\))\[]';
COMMENT ON MACRO ff._is_text IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._is_text_or_integer(x) AS
  typeof([x]) SIMILAR TO '(U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|VARCHAR|UUID|ENUM.*\))\[]';
COMMENT ON MACRO ff._is_text_or_integer IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._is_float32(x) AS
  typeof([x]) SIMILAR TO '(FLOAT)\[]';
COMMENT ON MACRO ff._is_float32 IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._is_fractional(x) AS
  typeof([x]) SIMILAR TO '(FLOAT|DOUBLE|DECIMAL.*\))\[]';
COMMENT ON MACRO ff._is_fractional IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._is_number_or_boolean(x) AS
  typeof([x]) SIMILAR TO '(BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|DECIMAL.*\))\[]';
COMMENT ON MACRO ff._is_number_or_boolean IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._is_no_label(x) AS
  typeof([x]) NOT SIMILAR TO '(BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|DECIMAL.*\)|VARCHAR|UUID|ENUM.*\)|"?NULL"?)\[]';
COMMENT ON MACRO ff._is_no_label IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._is_no_number(x) AS
  typeof([x]) NOT SIMILAR TO '(BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|DECIMAL.*\)|"?NULL"?)\[]';
COMMENT ON MACRO ff._is_no_number IS 'fourfold format 1';
-- The type in a word, for messages.
CREATE OR REPLACE MACRO ff._kind(x) AS
  CASE
    WHEN TYPEOF(x) SIMILAR TO 'BOOLEAN' THEN 'boolean'
    WHEN TYPEOF(x) SIMILAR TO 'U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)' THEN 'integer'
    WHEN TYPEOF(x) SIMILAR TO 'FLOAT' THEN 'float32'
    WHEN TYPEOF(x) SIMILAR TO 'DOUBLE|DECIMAL.*\)' THEN 'float'
    WHEN TYPEOF(x) SIMILAR TO 'VARCHAR|UUID|ENUM.*\)' THEN 'text'
    WHEN TYPEOF(x) SIMILAR TO 'DATE|TIMESTAMP[\w ]*' THEN 'time'
    WHEN TYPEOF(x) SIMILAR TO '"?NULL"?' THEN 'null'
    ELSE 'other'
  END;
COMMENT ON MACRO ff._kind IS 'fourfold format 1';
-- Of any type.
CREATE OR REPLACE MACRO ff._is_nan(x) AS
  (TYPEOF(x) IN ('FLOAT', 'DOUBLE') AND ISNAN(TRY_CAST(x AS DOUBLE)));
COMMENT ON MACRO ff._is_nan IS 'fourfold format 1';
-- A threshold as a float32 score would hold it.
CREATE OR REPLACE MACRO ff._float32(x) AS
  CAST(COALESCE(TRY_CAST(x AS REAL), x) AS DOUBLE);
COMMENT ON MACRO ff._float32 IS 'fourfold format 1';
-- A column's name, for messages.
CREATE OR REPLACE MACRO ff._name(x) AS
  alias(count(x))[7:-2];
COMMENT ON MACRO ff._name IS 'fourfold format 1';
-- True, unless there is a problem to raise.
CREATE OR REPLACE MACRO ff._check(x) AS
  COALESCE(ERROR('fourfold: ' || x), TRUE);
COMMENT ON MACRO ff._check IS 'fourfold format 1';
-- True, 1 and 1.0 are one class.
CREATE OR REPLACE MACRO ff._class_label(x) AS
  COALESCE(
    CASE
      WHEN ff._is_text_or_integer(x) THEN CAST(x AS VARCHAR)
      ELSE CAST(TRY_CAST(x AS BIGINT) AS VARCHAR)
    END,
    CAST(x AS VARCHAR)
  );
COMMENT ON MACRO ff._class_label IS 'fourfold format 1';
-- NaN is missing.
CREATE OR REPLACE MACRO ff._number(x) AS
  CASE WHEN ff._is_nan(x) THEN NULL ELSE TRY_CAST(x AS DOUBLE) END;
COMMENT ON MACRO ff._number IS 'fourfold format 1';
-- DuckDB has no user-defined aggregates, so counts per class and per score are worked out on lists.
-- Three things shape these macros:
--   * A macro repeats an argument wherever it names it. invoke(lambda x: ..., value) computes it once.
--   * Each level of lambdas doubles the time to plan, so they are chained rather than nested.
--   * A lambda only ever indexes an outer list: a slice would copy all of it for each element.
CREATE OR REPLACE MACRO ff._sum(amounts) AS
  coalesce(list_aggregate(amounts, 'sum'), 0);
COMMENT ON MACRO ff._sum IS 'fourfold format 1';
-- Entries with a `key`, as a list for each key.
CREATE OR REPLACE MACRO ff._grouped(entries) AS
  invoke(
    lambda sorted: invoke(
      lambda ends: [[sorted[i] FOR i IN range(coalesce(ends[run - 1], 0) + 1, e + 1)] FOR e, run IN ends],
      [i FOR e, i IN sorted IF e['key'] IS DISTINCT FROM sorted[i + 1]['key']]),
    list_sort(entries));
COMMENT ON MACRO ff._grouped IS 'fourfold format 1';
-- A tally is part of a class's counts. Each entry of a histogram gives one, to cell 'tp', 'fp' or 'fn'.
CREATE OR REPLACE MACRO ff._tallies_of(entries, cell) AS
  list_transform(entries, lambda e: {key: ff._class_label(e['key']), cell: cell, value: e['value']::DOUBLE});
COMMENT ON MACRO ff._tallies_of IS 'fourfold format 1';
-- `is_right` is null for a row that is left out.
CREATE OR REPLACE MACRO ff._tallies(actual, predicted, is_right) AS
  list_concat(
    ff._tallies_of(map_entries(histogram(CASE WHEN is_right THEN actual END)), 'tp'),
    ff._tallies_of(map_entries(histogram(CASE WHEN NOT is_right THEN predicted END)), 'fp'),
    ff._tallies_of(map_entries(histogram(CASE WHEN NOT is_right THEN actual END)), 'fn'));
COMMENT ON MACRO ff._tallies IS 'fourfold format 1';
-- The entries of a histogram that takes weights. An ordered aggregate sorts several times faster than list_sort.
CREATE OR REPLACE MACRO ff._weighted_histogram(label, mass, chosen) AS
  invoke(
    lambda sorted: invoke(
      lambda ends: [
        {key: sorted[e][1], value: ff._sum([sorted[i][2] FOR i IN range(coalesce(ends[run - 1], 0) + 1, e + 1)])}
        FOR e, run IN ends],
      [i FOR e, i IN sorted IF e[1] IS DISTINCT FROM sorted[i + 1][1]]),
    list((label, mass::DOUBLE) ORDER BY coalesce(label, NULL)) FILTER (chosen));
COMMENT ON MACRO ff._weighted_histogram IS 'fourfold format 1';
-- The tallies of classes 0 and 1, from the rows that have no other label. A cell with no rows is null.
CREATE OR REPLACE MACRO ff._binary_tallies(tp, fp, fn, tn) AS
  invoke(
    lambda c: list_filter([
      {key: '0', cell: 'tp', value: c[4]}, {key: '0', cell: 'fp', value: c[3]}, {key: '0', cell: 'fn', value: c[2]},
      {key: '1', cell: 'tp', value: c[1]}, {key: '1', cell: 'fp', value: c[2]}, {key: '1', cell: 'fn', value: c[3]}
    ], lambda tally: tally['value'] IS NOT NULL),
    [tp, fp, fn, tn]::DOUBLE[]);
COMMENT ON MACRO ff._binary_tallies IS 'fourfold format 1';
-- The same with weights.
CREATE OR REPLACE MACRO ff._weighted_tallies(actual, predicted, is_right, is_other, mass) AS
  list_concat(
    ff._tallies_of(ff._weighted_histogram(actual, mass, is_other AND is_right), 'tp'),
    ff._tallies_of(ff._weighted_histogram(predicted, mass, is_other AND NOT is_right), 'fp'),
    ff._tallies_of(ff._weighted_histogram(actual, mass, is_other AND NOT is_right), 'fn'));
COMMENT ON MACRO ff._weighted_tallies IS 'fourfold format 1';
-- The tallies added up for each class.
CREATE OR REPLACE MACRO ff._merged(tallies) AS
  list_transform(ff._grouped(tallies), lambda same: {
    number: TRY_CAST(same[1]['key'] AS DOUBLE),
    tp: ff._sum(list_transform(same, lambda t: CASE t['cell'] WHEN 'tp' THEN t['value'] END)),
    fp: ff._sum(list_transform(same, lambda t: CASE t['cell'] WHEN 'fp' THEN t['value'] END)),
    fn: ff._sum(list_transform(same, lambda t: CASE t['cell'] WHEN 'fn' THEN t['value'] END))
  });
COMMENT ON MACRO ff._merged IS 'fourfold format 1';
-- Null for a missing label.
CREATE OR REPLACE MACRO ff._is_positive(x, positive) AS
  CASE
    WHEN ff._is_text(x) OR (TYPEOF(x) IN ('UBIGINT', 'HUGEINT', 'UHUGEINT'))
      THEN CAST(x AS VARCHAR) = COALESCE(
        CASE
          WHEN ff._is_text_or_integer(positive) THEN CAST(positive AS VARCHAR)
          ELSE CAST(TRY_CAST(positive AS BIGINT) AS VARCHAR)
        END,
        '1'
      )
    ELSE TRY_CAST(x AS BIGINT) = CASE WHEN positive IS NULL THEN 1 ELSE TRY_CAST(positive AS BIGINT) END
  END;
COMMENT ON MACRO ff._is_positive IS 'fourfold format 1';
-- Null for a missing prediction.
CREATE OR REPLACE MACRO ff._is_flagged(predicted, positive, threshold) AS
  CASE
    WHEN NOT ff._is_null(threshold)
      THEN CASE
        WHEN ff._is_float32(predicted)
          THEN ff._float32(CASE WHEN ff._is_nan(threshold) THEN NULL ELSE TRY_CAST(threshold AS DOUBLE) END)
        ELSE CASE WHEN ff._is_nan(threshold) THEN NULL ELSE TRY_CAST(threshold AS DOUBLE) END
      END <= ff._number(predicted)
    ELSE ff._is_positive(predicted, positive)
  END;
COMMENT ON MACRO ff._is_flagged IS 'fourfold format 1';
-- How many rows a row stands for.
CREATE OR REPLACE MACRO ff._rows(count) AS
  CASE WHEN NOT ff._is_null(count) THEN COALESCE(TRY_CAST(ff._number(count) AS BIGINT), 1) ELSE 1 END;
COMMENT ON MACRO ff._rows IS 'fourfold format 1';
-- A row's count times its weight.
CREATE OR REPLACE MACRO ff._mass(weight, count) AS
  ff._rows(count) * CASE WHEN NOT ff._is_null(weight) THEN ff._number(weight) ELSE 1e0 END;
COMMENT ON MACRO ff._mass IS 'fourfold format 1';
-- Whether neither of those is missing.
CREATE OR REPLACE MACRO ff._is_weighed
  (count) AS
    ff._is_null(count) OR ff._number(count) IS NOT NULL,
  (weight, count) AS
    (ff._is_null(weight) OR ff._number(weight) IS NOT NULL) AND (ff._is_null(count) OR ff._number(count) IS NOT NULL);
COMMENT ON MACRO ff._is_weighed IS 'fourfold format 1';
-- Whether nothing is missing from a row.
CREATE OR REPLACE MACRO ff._is_complete
  (actual, predicted) AS
    actual IS NOT NULL AND NOT ff._is_nan(actual) AND (predicted IS NOT NULL AND NOT ff._is_nan(predicted)),
  (actual, predicted, count) AS
    actual IS NOT NULL AND NOT ff._is_nan(actual) AND (predicted IS NOT NULL AND NOT ff._is_nan(predicted)) AND ff._is_weighed(count),
  (actual, predicted, weight, count) AS
    actual IS NOT NULL AND NOT ff._is_nan(actual) AND (predicted IS NOT NULL AND NOT ff._is_nan(predicted)) AND ff._is_weighed(weight, count);
COMMENT ON MACRO ff._is_complete IS 'fourfold format 1';
-- What stands for an undefined score.
CREATE OR REPLACE MACRO ff._fill(zero_division) AS
  CASE
    WHEN COALESCE(CAST(zero_division AS VARCHAR) = 'skip', FALSE) THEN NULL
    ELSE TRY_CAST(zero_division AS DOUBLE)
  END;
COMMENT ON MACRO ff._fill IS 'fourfold format 1';
-- A problem is a message, or null.
CREATE OR REPLACE MACRO ff._fill_problem(zero_division) AS
  CASE
    WHEN zero_division IS NOT NULL AND NOT (COALESCE(CAST(zero_division AS VARCHAR) = 'skip', FALSE) OR COALESCE(ff._fill(zero_division) IN (0, 1), FALSE))
      THEN printf(
        'zero_division cannot be ''%s''. Pass 0, 1 or ''skip'', or leave it out.',
        CAST(zero_division AS VARCHAR)
      )
  END;
COMMENT ON MACRO ff._fill_problem IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._option_problem(positive, average, zero_division) AS
  COALESCE(
    CASE
      WHEN NOT (CAST(average AS VARCHAR) IN ('macro', 'micro', 'weighted'))
        THEN printf(
          'There is no average ''%s''. Pass ''macro'', ''micro'' or ''weighted''.',
          CAST(average AS VARCHAR)
        )
    END,
    ff._fill_problem(zero_division),
    CASE
      WHEN average IS NOT NULL AND positive IS NOT NULL
        THEN 'positive scores one class and average scores all of them. Pass only one of the two.'
    END
  );
COMMENT ON MACRO ff._option_problem IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._count_problem(count) AS
  CASE
    WHEN NOT ff._is_null(ANY_VALUE(count))
      THEN COALESCE(
        CASE
          WHEN ff._is_no_number(ANY_VALUE(count))
            THEN printf(
              'The count ''%s'' must hold numbers, but its type is %s. Cast it to a number.',
              CAST(ff._name(count) AS VARCHAR),
              ff._kind(ANY_VALUE(count))
            )
        END,
        invoke(
          lambda found_1, found_2: CASE
            WHEN CASE WHEN found_1 < 0 THEN found_1 WHEN found_2 > 9e+18 THEN found_2 END IS NOT NULL
              THEN printf(
                'The count ''%s'' holds %s, but a count cannot be negative, infinite or above 9e+18. Mend those rows or filter them out.',
                CAST(ff._name(count) AS VARCHAR),
                CAST(CASE WHEN found_1 < 0 THEN found_1 WHEN found_2 > 9e+18 THEN found_2 END AS VARCHAR)
              )
          END,
          MIN(ff._number(count)),
          MAX(ff._number(count))
        ),
        CASE
          WHEN COALESCE(SUM(ff._number(count)), 0) > 9e+18
            THEN printf('The count ''%s'' adds up to more than 64 bits hold.', CAST(ff._name(count) AS VARCHAR))
        END,
        CASE
          WHEN ff._is_fractional(ANY_VALUE(count))
            THEN invoke(
              lambda found_1: CASE
                WHEN found_1 IS NOT NULL
                  THEN printf(
                    'The count ''%s'' holds %s, but counts are whole. Pass it as weight.',
                    CAST(ff._name(count) AS VARCHAR),
                    CAST(found_1 AS VARCHAR)
                  )
              END,
              MAX(CASE WHEN ff._number(count) <> FLOOR(ff._number(count)) THEN ff._number(count) END)
            )
        END
      )
  END;
COMMENT ON MACRO ff._count_problem IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._weight_problem(weight, count) AS
  CASE
    WHEN NOT ff._is_null(ANY_VALUE(weight)) OR NOT ff._is_null(ANY_VALUE(count))
      THEN COALESCE(
        CASE
          WHEN ff._is_no_number(ANY_VALUE(weight))
            THEN printf(
              'The weight ''%s'' must hold numbers, but its type is %s. Cast it to a number.',
              CAST(ff._name(weight) AS VARCHAR),
              ff._kind(ANY_VALUE(weight))
            )
        END,
        invoke(
          lambda found_1, found_2: CASE
            WHEN CASE WHEN found_1 < 0 THEN found_1 WHEN found_2 > 1e+50 THEN found_2 END IS NOT NULL
              THEN printf(
                'The weight ''%s'' holds %s, but a weight cannot be negative, infinite or above 1e+50. Mend those rows or filter them out.',
                CAST(ff._name(weight) AS VARCHAR),
                CAST(CASE WHEN found_1 < 0 THEN found_1 WHEN found_2 > 1e+50 THEN found_2 END AS VARCHAR)
              )
          END,
          MIN(ff._number(weight)),
          MAX(ff._number(weight))
        ),
        invoke(
          lambda found_1: CASE
            WHEN found_1 > 0 AND found_1 < 1e-50
              THEN printf(
                'The weight ''%s'' is below 1e-50 in a whole group. Scale it up.',
                CAST(ff._name(weight) AS VARCHAR)
              )
          END,
          MAX(ff._number(weight))
        ),
        ff._count_problem(count)
      )
  END;
COMMENT ON MACRO ff._weight_problem IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._actual_problem(actual, positive) AS
  COALESCE(
    CASE
      WHEN ff._is_no_label(ANY_VALUE(actual))
        THEN printf(
          'Column ''%s'' does not hold labels. Pass a column of booleans, whole numbers or text, with one label in each row.',
          CAST(ff._name(actual) AS VARCHAR)
        )
    END,
    CASE
      WHEN ff._is_fractional(ANY_VALUE(actual))
        THEN invoke(
          lambda found_1: CASE
            WHEN found_1 IS NOT NULL
              THEN printf(
                'Column ''%s'' holds %s, which is not a label. If it is a score, pass it as predicted with a threshold, such as threshold=0.5.',
                CAST(ff._name(actual) AS VARCHAR),
                CAST(found_1 AS VARCHAR)
              )
          END,
          MAX(CASE
            WHEN ff._number(actual) <> FLOOR(ff._number(actual)) OR ABS(ff._number(actual)) > 9e+18
              THEN ff._number(actual)
          END)
        )
    END,
    CASE
      WHEN ff._is_text(ANY_VALUE(actual)) AND ff._is_number_or_boolean(positive) OR ff._is_number_or_boolean(ANY_VALUE(actual)) AND ff._is_text(positive)
        THEN printf(
          'positive has the %s value %s but column ''%s'' holds %s labels, and text never equals a number. Pass a value of the column''s type.',
          ff._kind(positive),
          CAST(positive AS VARCHAR),
          CAST(ff._name(actual) AS VARCHAR),
          ff._kind(ANY_VALUE(actual))
        )
    END,
    CASE
      WHEN CASE
        WHEN ff._is_fractional(positive)
          THEN TRY_CAST(positive AS DOUBLE) <> FLOOR(TRY_CAST(positive AS DOUBLE)) OR ABS(TRY_CAST(positive AS DOUBLE)) > 9e+18
        ELSE ff._is_no_label(positive)
      END
        THEN printf(
          'positive has the value %s, which is not a label. Pass one boolean, whole number or text. To cut scores, pass threshold.',
          CAST(positive AS VARCHAR)
        )
    END
  );
COMMENT ON MACRO ff._actual_problem IS 'fourfold format 1';
-- For labels in both columns.
CREATE OR REPLACE MACRO ff._label_problem(actual, predicted, positive, needs_positive) AS
  COALESCE(
    CASE
      WHEN ff._is_no_label(ANY_VALUE(predicted))
        THEN printf(
          'Column ''%s'' does not hold labels. Pass a column of booleans, whole numbers or text, with one label in each row.',
          CAST(ff._name(predicted) AS VARCHAR)
        )
    END,
    CASE
      WHEN ff._is_fractional(ANY_VALUE(predicted))
        THEN invoke(
          lambda found_1: CASE
            WHEN found_1 IS NOT NULL
              THEN printf(
                'Column ''%s'' holds %s, which is not a label. If it is a score, pass it as predicted with a threshold, such as threshold=0.5.',
                CAST(ff._name(predicted) AS VARCHAR),
                CAST(found_1 AS VARCHAR)
              )
          END,
          MAX(CASE
            WHEN ff._number(predicted) <> FLOOR(ff._number(predicted)) OR ABS(ff._number(predicted)) > 9e+18
              THEN ff._number(predicted)
          END)
        )
    END,
    CASE
      WHEN ff._is_text(ANY_VALUE(actual)) AND ff._is_number_or_boolean(ANY_VALUE(predicted)) OR ff._is_number_or_boolean(ANY_VALUE(actual)) AND ff._is_text(ANY_VALUE(predicted))
        THEN printf(
          'Column ''%s'' holds %s labels but ''%s'' holds %s values, and text never equals a number. Cast one column to the other''s type or, for scores, pass threshold and positive.',
          CAST(ff._name(actual) AS VARCHAR),
          ff._kind(ANY_VALUE(actual)),
          CAST(ff._name(predicted) AS VARCHAR),
          ff._kind(ANY_VALUE(predicted))
        )
    END,
    ff._actual_problem(actual, positive),
    CASE
      WHEN needs_positive AND positive IS NULL AND ff._is_text(ANY_VALUE(actual))
        THEN printf(
          'Column ''%s'' holds text, so the positive class is not known. Pass positive to name it, or average=''macro'' to score all classes.',
          CAST(ff._name(actual) AS VARCHAR)
        )
    END,
    CASE
      WHEN needs_positive AND positive IS NULL AND NOT ff._is_boolean(ANY_VALUE(actual)) AND NOT ff._is_text(ANY_VALUE(actual))
        THEN invoke(
          lambda found_1: CASE
            WHEN found_1 IS NOT NULL
              THEN printf(
                'Column ''%s'' holds the label %s, not only 0 and 1, so the positive class is not known. Pass positive to name it, or average=''macro'' to score all classes.',
                CAST(ff._name(actual) AS VARCHAR),
                COALESCE(CAST(TRY_CAST(found_1 AS BIGINT) AS VARCHAR), CAST(found_1 AS VARCHAR))
              )
          END,
          CASE
            WHEN MAX(ff._number(actual)) > 1 THEN MAX(ff._number(actual))
            WHEN MIN(ff._number(actual)) < 0 THEN MIN(ff._number(actual))
          END
        )
    END,
    CASE
      WHEN needs_positive AND positive IS NULL AND ff._is_text(ANY_VALUE(predicted))
        THEN printf(
          'Column ''%s'' holds text, so the positive class is not known. Pass positive to name it, or average=''macro'' to score all classes.',
          CAST(ff._name(predicted) AS VARCHAR)
        )
    END,
    CASE
      WHEN needs_positive AND positive IS NULL AND NOT ff._is_boolean(ANY_VALUE(predicted)) AND NOT ff._is_text(ANY_VALUE(predicted))
        THEN invoke(
          lambda found_1: CASE
            WHEN found_1 IS NOT NULL
              THEN printf(
                'Column ''%s'' holds the label %s, not only 0 and 1, so the positive class is not known. Pass positive to name it, or average=''macro'' to score all classes.',
                CAST(ff._name(predicted) AS VARCHAR),
                COALESCE(CAST(TRY_CAST(found_1 AS BIGINT) AS VARCHAR), CAST(found_1 AS VARCHAR))
              )
          END,
          CASE
            WHEN MAX(ff._number(predicted)) > 1 THEN MAX(ff._number(predicted))
            WHEN MIN(ff._number(predicted)) < 0 THEN MIN(ff._number(predicted))
          END
        )
    END
  );
COMMENT ON MACRO ff._label_problem IS 'fourfold format 1';
-- For scores that are cut.
CREATE OR REPLACE MACRO ff._threshold_problem(actual, predicted, positive, threshold) AS
  COALESCE(
    CASE
      WHEN ff._is_no_number(ANY_VALUE(predicted))
        THEN printf(
          'The score column ''%s'' must hold numbers, but its type is %s. Cast it to a number.',
          CAST(ff._name(predicted) AS VARCHAR),
          ff._kind(ANY_VALUE(predicted))
        )
    END,
    CASE
      WHEN ff._is_no_number(ANY_VALUE(threshold))
        THEN printf(
          'The threshold ''%s'' must hold numbers, but its type is %s. Cast it to a number.',
          CAST(ff._name(threshold) AS VARCHAR),
          ff._kind(ANY_VALUE(threshold))
        )
    END,
    ff._actual_problem(actual, positive),
    CASE
      WHEN positive IS NULL AND ff._is_text(ANY_VALUE(actual))
        THEN printf(
          'Column ''%s'' holds text, so the positive class is not known. Pass positive to name it.',
          CAST(ff._name(actual) AS VARCHAR)
        )
    END,
    CASE
      WHEN positive IS NULL AND NOT ff._is_boolean(ANY_VALUE(actual)) AND NOT ff._is_text(ANY_VALUE(actual))
        THEN invoke(
          lambda found_1: CASE
            WHEN found_1 IS NOT NULL
              THEN printf(
                'Column ''%s'' holds the label %s, not only 0 and 1, so the positive class is not known. Pass positive to name it.',
                CAST(ff._name(actual) AS VARCHAR),
                COALESCE(CAST(TRY_CAST(found_1 AS BIGINT) AS VARCHAR), CAST(found_1 AS VARCHAR))
              )
          END,
          CASE
            WHEN MAX(ff._number(actual)) > 1 THEN MAX(ff._number(actual))
            WHEN MIN(ff._number(actual)) < 0 THEN MIN(ff._number(actual))
          END
        )
    END
  );
COMMENT ON MACRO ff._threshold_problem IS 'fourfold format 1';
-- For the metrics of scores.
CREATE OR REPLACE MACRO ff._score_problem(actual, predicted, positive, average, weight, count, zero_division) AS
  COALESCE(
    ff._option_problem(positive, average, zero_division),
    CASE
      WHEN average IS NOT NULL
        THEN 'One column of scores has no classes to average over. Pass positive, or give a verb a column for each class, as in predicted={''cat'': ''p_cat'', ''dog'': ''p_dog''}.'
    END,
    ff._weight_problem(weight, count),
    CASE
      WHEN ff._is_no_number(ANY_VALUE(predicted))
        THEN printf(
          'The score column ''%s'' must hold numbers, but its type is %s. Cast it to a number.',
          CAST(ff._name(predicted) AS VARCHAR),
          ff._kind(ANY_VALUE(predicted))
        )
    END,
    ff._actual_problem(actual, positive),
    CASE
      WHEN positive IS NULL AND ff._is_text(ANY_VALUE(actual))
        THEN printf(
          'Column ''%s'' holds text, so the positive class is not known. Pass positive to name it.',
          CAST(ff._name(actual) AS VARCHAR)
        )
    END,
    CASE
      WHEN positive IS NULL AND NOT ff._is_boolean(ANY_VALUE(actual)) AND NOT ff._is_text(ANY_VALUE(actual))
        THEN invoke(
          lambda found_1: CASE
            WHEN found_1 IS NOT NULL
              THEN printf(
                'Column ''%s'' holds the label %s, not only 0 and 1, so the positive class is not known. Pass positive to name it.',
                CAST(ff._name(actual) AS VARCHAR),
                COALESCE(CAST(TRY_CAST(found_1 AS BIGINT) AS VARCHAR), CAST(found_1 AS VARCHAR))
              )
          END,
          CASE
            WHEN MAX(ff._number(actual)) > 1 THEN MAX(ff._number(actual))
            WHEN MIN(ff._number(actual)) < 0 THEN MIN(ff._number(actual))
          END
        )
    END
  );
COMMENT ON MACRO ff._score_problem IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._probability_problem(predicted) AS
  invoke(
    lambda found_1, found_2: CASE
      WHEN found_1 < 0e0 OR found_2 > 1e0
        THEN printf(
          'Column ''%s'' holds %s, outside [0, 1]. Pass probabilities, not logits or percentages.',
          CAST(ff._name(predicted) AS VARCHAR),
          CAST(CASE WHEN found_1 < 0e0 THEN found_1 ELSE found_2 END AS VARCHAR)
        )
    END,
    MIN(ff._number(predicted)),
    MAX(ff._number(predicted))
  );
COMMENT ON MACRO ff._probability_problem IS 'fourfold format 1';
-- A formula, given as a lambda, on the group's four counts.
CREATE OR REPLACE MACRO ff._on_counts
  (formula, actual, predicted, positive) AS
    invoke(
      formula,
      CAST(COALESCE(COUNT_IF(ff._is_positive(actual, positive) AND ff._is_positive(predicted, positive)), 0)::BIGINT AS DOUBLE),
      CAST(COALESCE(COUNT_IF(NOT ff._is_positive(actual, positive) AND ff._is_positive(predicted, positive)), 0)::BIGINT AS DOUBLE),
      CAST(COALESCE(COUNT_IF(ff._is_positive(actual, positive) AND NOT ff._is_positive(predicted, positive)), 0)::BIGINT AS DOUBLE),
      CAST(COALESCE(COUNT_IF(NOT ff._is_positive(actual, positive) AND NOT ff._is_positive(predicted, positive)), 0)::BIGINT AS DOUBLE)
    ),
  (formula, actual, predicted, positive, threshold) AS
    invoke(
      formula,
      CAST(COALESCE(COUNT_IF(ff._is_positive(actual, positive) AND ff._is_flagged(predicted, positive, threshold)), 0)::BIGINT AS DOUBLE),
      CAST(COALESCE(COUNT_IF(NOT ff._is_positive(actual, positive) AND ff._is_flagged(predicted, positive, threshold)), 0)::BIGINT AS DOUBLE),
      CAST(COALESCE(COUNT_IF(ff._is_positive(actual, positive) AND NOT ff._is_flagged(predicted, positive, threshold)), 0)::BIGINT AS DOUBLE),
      CAST(COALESCE(COUNT_IF(NOT ff._is_positive(actual, positive) AND NOT ff._is_flagged(predicted, positive, threshold)), 0)::BIGINT AS DOUBLE)
    ),
  (formula, actual, predicted, positive, threshold, count) AS
    invoke(
      formula,
      CAST(COALESCE(SUM(ff._rows(count)) FILTER (ff._is_positive(actual, positive) AND ff._is_flagged(predicted, positive, threshold) AND ff._is_weighed(count)), 0)::BIGINT AS DOUBLE),
      CAST(COALESCE(SUM(ff._rows(count)) FILTER (NOT ff._is_positive(actual, positive) AND ff._is_flagged(predicted, positive, threshold) AND ff._is_weighed(count)), 0)::BIGINT AS DOUBLE),
      CAST(COALESCE(SUM(ff._rows(count)) FILTER (ff._is_positive(actual, positive) AND NOT ff._is_flagged(predicted, positive, threshold) AND ff._is_weighed(count)), 0)::BIGINT AS DOUBLE),
      CAST(COALESCE(SUM(ff._rows(count)) FILTER (NOT ff._is_positive(actual, positive) AND NOT ff._is_flagged(predicted, positive, threshold) AND ff._is_weighed(count)), 0)::BIGINT AS DOUBLE)
    ),
  (formula, actual, predicted, positive, threshold, weight, count) AS
    invoke(
      formula,
      COALESCE(SUM(ff._mass(weight, count)) FILTER (ff._is_positive(actual, positive) AND ff._is_flagged(predicted, positive, threshold) AND ff._is_weighed(weight, count)), 0),
      COALESCE(SUM(ff._mass(weight, count)) FILTER (NOT ff._is_positive(actual, positive) AND ff._is_flagged(predicted, positive, threshold) AND ff._is_weighed(weight, count)), 0),
      COALESCE(SUM(ff._mass(weight, count)) FILTER (ff._is_positive(actual, positive) AND NOT ff._is_flagged(predicted, positive, threshold) AND ff._is_weighed(weight, count)), 0),
      COALESCE(SUM(ff._mass(weight, count)) FILTER (NOT ff._is_positive(actual, positive) AND NOT ff._is_flagged(predicted, positive, threshold) AND ff._is_weighed(weight, count)), 0)
    );
COMMENT ON MACRO ff._on_counts IS 'fourfold format 1';
-- Whether a row is right.
CREATE OR REPLACE MACRO ff._same_class(actual, predicted) AS
  COALESCE(
    CASE
      WHEN NOT ff._is_text(actual) THEN TRY_CAST(actual AS BIGINT) = TRY_CAST(predicted AS BIGINT)
    END,
    CAST(actual AS VARCHAR) = CAST(predicted AS VARCHAR)
  );
COMMENT ON MACRO ff._same_class IS 'fourfold format 1';
-- Whether both of its labels are 0 or 1.
CREATE OR REPLACE MACRO ff._are_bits(actual, predicted) AS
  NOT ff._is_text(actual) AND TRY_CAST(actual AS BIGINT) IS NOT NULL AND TRY_CAST(predicted AS BIGINT) IS NOT NULL AND TRY_CAST(actual AS BIGINT) >= 0 AND TRY_CAST(actual AS BIGINT) <= 1 AND TRY_CAST(predicted AS BIGINT) >= 0 AND TRY_CAST(predicted AS BIGINT) <= 1;
COMMENT ON MACRO ff._are_bits IS 'fourfold format 1';
-- Whether each label is 0 or 1.
CREATE OR REPLACE MACRO ff._has_only_bits(actual, predicted) AS
  CASE
    WHEN NOT ff._is_text(ANY_VALUE(actual))
      THEN MIN(ff._number(actual)) >= 0 AND MAX(ff._number(actual)) <= 1 AND MIN(ff._number(predicted)) >= 0 AND MAX(ff._number(predicted)) <= 1
    ELSE FALSE
  END;
COMMENT ON MACRO ff._has_only_bits IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._has_two_classes
  (actual, predicted, positive) AS
    CASE
      WHEN positive IS NOT NULL OR ff._is_boolean(ANY_VALUE(actual)) AND ff._is_boolean(ANY_VALUE(predicted)) THEN TRUE
      ELSE ff._has_only_bits(actual, predicted)
    END,
  (actual, predicted, positive, threshold) AS
    CASE
      WHEN NOT ff._is_null(ANY_VALUE(threshold)) OR positive IS NOT NULL OR ff._is_boolean(ANY_VALUE(actual)) AND ff._is_boolean(ANY_VALUE(predicted)) THEN TRUE
      ELSE ff._has_only_bits(actual, predicted)
    END;
COMMENT ON MACRO ff._has_two_classes IS 'fourfold format 1';
-- The mass of the rows that are right.
CREATE OR REPLACE MACRO ff._right
  (actual, predicted) AS
    COALESCE(COUNT_IF(ff._is_complete(actual, predicted) AND ff._same_class(actual, predicted))::DOUBLE, 0),
  (actual, predicted, count) AS
    CAST(COALESCE(SUM(ff._rows(count)) FILTER (ff._is_complete(actual, predicted, count) AND ff._same_class(actual, predicted)), 0)::BIGINT AS DOUBLE),
  (actual, predicted, weight, count) AS
    COALESCE(SUM(ff._mass(weight, count)) FILTER (ff._is_complete(actual, predicted, weight, count) AND ff._same_class(actual, predicted)), 0);
COMMENT ON MACRO ff._right IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff._wrong
  (actual, predicted) AS
    COALESCE(COUNT_IF(ff._is_complete(actual, predicted) AND NOT ff._same_class(actual, predicted))::DOUBLE, 0),
  (actual, predicted, count) AS
    CAST(COALESCE(SUM(ff._rows(count)) FILTER (ff._is_complete(actual, predicted, count) AND NOT ff._same_class(actual, predicted)), 0)::BIGINT AS DOUBLE),
  (actual, predicted, weight, count) AS
    COALESCE(SUM(ff._mass(weight, count)) FILTER (ff._is_complete(actual, predicted, weight, count) AND NOT ff._same_class(actual, predicted)), 0);
COMMENT ON MACRO ff._wrong IS 'fourfold format 1';
-- The four counts of each class against the rest.
CREATE OR REPLACE MACRO ff._classes(tallies) AS
  invoke(
    lambda merged: invoke(
      lambda everything, origin: list_transform(
        merged,
        lambda c: struct_pack(
          position := c['number'] - origin,
          tp := c['tp'],
          fp := c['fp'],
          fn := c['fn'],
          tn := CASE
            WHEN everything * 1e-13 < everything - (c['tp'] + c['fp'] + c['fn'])
              THEN everything - (c['tp'] + c['fp'] + c['fn'])
            ELSE 0e0
          END
        )
      ),
      ff._sum(list_transform(merged, lambda c: c['tp'] + c['fn'])),
      merged[1]['number']
    ),
    ff._merged(tallies)
  );
COMMENT ON MACRO ff._classes IS 'fourfold format 1';
-- The same, where more than two are likely.
CREATE OR REPLACE MACRO ff._many_classes_in(actual, predicted, positive, threshold, weight, count) AS
  ff._classes(
    CASE
      WHEN NOT ff._is_null(ANY_VALUE(threshold))
        THEN ff._binary_tallies(
          SUM(ff._mass(weight, count)) FILTER (CAST(CAST(ff._is_positive(actual, positive) AS INTEGER) AS BIGINT) = 1 AND CAST(CAST(ff._is_flagged(predicted, positive, threshold) AS INTEGER) AS BIGINT) = 1 AND (ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0 AND ff._is_flagged(predicted, positive, threshold) IS NOT NULL)),
          SUM(ff._mass(weight, count)) FILTER (CAST(CAST(ff._is_positive(actual, positive) AS INTEGER) AS BIGINT) = 0 AND CAST(CAST(ff._is_flagged(predicted, positive, threshold) AS INTEGER) AS BIGINT) = 1 AND (ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0 AND ff._is_flagged(predicted, positive, threshold) IS NOT NULL)),
          SUM(ff._mass(weight, count)) FILTER (CAST(CAST(ff._is_positive(actual, positive) AS INTEGER) AS BIGINT) = 1 AND CAST(CAST(ff._is_flagged(predicted, positive, threshold) AS INTEGER) AS BIGINT) = 0 AND (ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0 AND ff._is_flagged(predicted, positive, threshold) IS NOT NULL)),
          SUM(ff._mass(weight, count)) FILTER (CAST(CAST(ff._is_positive(actual, positive) AS INTEGER) AS BIGINT) = 0 AND CAST(CAST(ff._is_flagged(predicted, positive, threshold) AS INTEGER) AS BIGINT) = 0 AND (ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0 AND ff._is_flagged(predicted, positive, threshold) IS NOT NULL))
        )
      ELSE CASE
        WHEN NOT ff._is_null(ANY_VALUE(threshold)) OR NOT ff._is_null(ANY_VALUE(weight)) OR NOT ff._is_null(ANY_VALUE(count))
          THEN list_concat(
            ff._binary_tallies(
              SUM(ff._mass(weight, count)) FILTER (NOT ff._is_text(actual) AND TRY_CAST(actual AS BIGINT) = 1 AND TRY_CAST(predicted AS BIGINT) = 1 AND (ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0)),
              SUM(ff._mass(weight, count)) FILTER (NOT ff._is_text(actual) AND TRY_CAST(actual AS BIGINT) = 0 AND TRY_CAST(predicted AS BIGINT) = 1 AND (ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0)),
              SUM(ff._mass(weight, count)) FILTER (NOT ff._is_text(actual) AND TRY_CAST(actual AS BIGINT) = 1 AND TRY_CAST(predicted AS BIGINT) = 0 AND (ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0)),
              SUM(ff._mass(weight, count)) FILTER (NOT ff._is_text(actual) AND TRY_CAST(actual AS BIGINT) = 0 AND TRY_CAST(predicted AS BIGINT) = 0 AND (ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0))
            ),
            ff._weighted_tallies(
              actual,
              predicted,
              ff._same_class(actual, predicted),
              ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0 AND NOT ff._are_bits(actual, predicted),
              ff._mass(weight, count)
            )
          )
        ELSE ff._tallies(
          actual,
          predicted,
          CASE
            WHEN NOT (NOT ff._is_null(threshold) OR NOT ff._is_null(weight) OR NOT ff._is_null(count)) AND (ff._is_complete(actual, predicted, weight, count) AND ff._rows(count) > 0)
              THEN ff._same_class(actual, predicted)
          END
        )
      END
    END
  );
COMMENT ON MACRO ff._many_classes_in IS 'fourfold format 1';
-- A formula's average over the classes.
CREATE OR REPLACE MACRO ff._average(formula, undefined_is_zero, average, zero_division, classes) AS
  CASE
    WHEN average = 'micro'
      THEN CASE
        WHEN ff._sum(list_transform(classes, lambda c: 1e0)) > 0
          THEN invoke(
            formula,
            ff._sum(list_transform(classes, lambda c: c['tp'])),
            ff._sum(list_transform(classes, lambda c: c['fp'])),
            ff._sum(list_transform(classes, lambda c: c['fn'])),
            ff._sum(list_transform(classes, lambda c: c['tn']))
          )
      END
    ELSE CASE
      WHEN COALESCE(CAST(zero_division AS VARCHAR) = 'skip', FALSE) OR ff._sum(
        list_transform(
          classes,
          lambda c: CASE
            WHEN COALESCE(
              invoke(formula, c['tp'], c['fp'], c['fn'], c['tn']),
              ff._fill(zero_division),
              CASE
                WHEN undefined_is_zero AND NOT COALESCE(CAST(zero_division AS VARCHAR) = 'skip', FALSE) THEN 0e0
              END
            ) IS NULL THEN 1e0
          END
        )
      ) = 0
        THEN ff._sum(
          list_transform(
            classes,
            lambda c: CASE WHEN average = 'weighted' THEN c['tp'] + c['fn'] ELSE 1e0 END * COALESCE(
              invoke(formula, c['tp'], c['fp'], c['fn'], c['tn']),
              ff._fill(zero_division),
              CASE
                WHEN undefined_is_zero AND NOT COALESCE(CAST(zero_division AS VARCHAR) = 'skip', FALSE) THEN 0e0
              END
            )
          )
        ) / NULLIF(ff._sum(
          list_transform(
            classes,
            lambda c: CASE
              WHEN COALESCE(
                invoke(formula, c['tp'], c['fp'], c['fn'], c['tn']),
                ff._fill(zero_division),
                CASE
                  WHEN undefined_is_zero AND NOT COALESCE(CAST(zero_division AS VARCHAR) = 'skip', FALSE) THEN 0e0
                END
              ) IS NOT NULL
                THEN CASE WHEN average = 'weighted' THEN c['tp'] + c['fn'] ELSE 1e0 END
            END
          )
        ), 0)
    END
  END;
COMMENT ON MACRO ff._average IS 'fourfold format 1';
-- A formula as an aggregate that checks its input.
CREATE OR REPLACE MACRO ff._score
  (formula, actual, predicted, positive, zero_division) AS
    CASE
      WHEN ff._check(
        COALESCE(ff._fill_problem(zero_division), ff._label_problem(actual, predicted, positive, TRUE))
      )
        THEN COALESCE(ff._on_counts(formula, actual, predicted, positive), ff._fill(zero_division))
    END,
  (formula, actual, predicted, positive, threshold, zero_division) AS
    CASE
      WHEN ff._check(
        COALESCE(
          ff._fill_problem(zero_division),
          CASE
            WHEN NOT ff._is_null(ANY_VALUE(threshold))
              THEN ff._threshold_problem(actual, predicted, positive, threshold)
            ELSE ff._label_problem(actual, predicted, positive, TRUE)
          END
        )
      )
        THEN COALESCE(ff._on_counts(formula, actual, predicted, positive, threshold), ff._fill(zero_division))
    END,
  (formula, actual, predicted, positive, threshold, count, zero_division) AS
    CASE
      WHEN ff._check(
        COALESCE(
          ff._fill_problem(zero_division),
          ff._count_problem(count),
          CASE
            WHEN NOT ff._is_null(ANY_VALUE(threshold))
              THEN ff._threshold_problem(actual, predicted, positive, threshold)
            ELSE ff._label_problem(actual, predicted, positive, TRUE)
          END
        )
      )
        THEN COALESCE(
          ff._on_counts(formula, actual, predicted, positive, threshold, count),
          ff._fill(zero_division)
        )
    END,
  (formula, actual, predicted, positive, threshold, weight, count, zero_division) AS
    CASE
      WHEN ff._check(
        COALESCE(
          ff._fill_problem(zero_division),
          ff._weight_problem(weight, count),
          CASE
            WHEN NOT ff._is_null(ANY_VALUE(threshold))
              THEN ff._threshold_problem(actual, predicted, positive, threshold)
            ELSE ff._label_problem(actual, predicted, positive, TRUE)
          END
        )
      )
        THEN COALESCE(
          ff._on_counts(formula, actual, predicted, positive, threshold, weight, count),
          ff._fill(zero_division)
        )
    END,
  (formula, undefined_is_zero, actual, predicted, positive, threshold, average, weight, count, zero_division) AS
    CASE
      WHEN ff._check(
        COALESCE(
          ff._option_problem(positive, average, zero_division),
          ff._weight_problem(weight, count),
          CASE
            WHEN NOT ff._is_null(ANY_VALUE(threshold))
              THEN ff._threshold_problem(actual, predicted, positive, threshold)
            ELSE ff._label_problem(actual, predicted, positive, average IS NULL)
          END
        )
      )
        THEN CASE
          WHEN average IS NULL
            THEN COALESCE(
              ff._on_counts(formula, actual, predicted, positive, threshold, weight, count),
              ff._fill(zero_division)
            )
          ELSE COALESCE(
            invoke(
              lambda classes: ff._average(formula, undefined_is_zero, average, zero_division, classes),
              ff._many_classes_in(actual, predicted, positive, threshold, weight, count)
            ),
            ff._fill(zero_division)
          )
        END
    END;
COMMENT ON MACRO ff._score IS 'fourfold format 1';
-- The same, for any number of classes.
CREATE OR REPLACE MACRO ff._multiclass_score
  (formula, over_classes, actual, predicted, positive, average, zero_division) AS
    CASE
      WHEN ff._check(
        COALESCE(
          ff._option_problem(positive, average, zero_division),
          ff._label_problem(actual, predicted, positive, FALSE)
        )
      )
        THEN CASE
          WHEN ff._has_two_classes(actual, predicted, positive)
            THEN COALESCE(ff._on_counts(formula, actual, predicted, positive), ff._fill(zero_division))
          ELSE COALESCE(over_classes, ff._fill(zero_division))
        END
    END,
  (formula, over_classes, actual, predicted, positive, threshold, average, zero_division) AS
    CASE
      WHEN ff._check(
        COALESCE(
          ff._option_problem(positive, average, zero_division),
          CASE
            WHEN NOT ff._is_null(ANY_VALUE(threshold))
              THEN ff._threshold_problem(actual, predicted, positive, threshold)
            ELSE ff._label_problem(actual, predicted, positive, FALSE)
          END
        )
      )
        THEN CASE
          WHEN ff._has_two_classes(actual, predicted, positive, threshold)
            THEN COALESCE(ff._on_counts(formula, actual, predicted, positive, threshold), ff._fill(zero_division))
          ELSE COALESCE(over_classes, ff._fill(zero_division))
        END
    END,
  (formula, over_classes, actual, predicted, positive, threshold, average, count, zero_division) AS
    CASE
      WHEN ff._check(
        COALESCE(
          ff._option_problem(positive, average, zero_division),
          ff._count_problem(count),
          CASE
            WHEN NOT ff._is_null(ANY_VALUE(threshold))
              THEN ff._threshold_problem(actual, predicted, positive, threshold)
            ELSE ff._label_problem(actual, predicted, positive, FALSE)
          END
        )
      )
        THEN CASE
          WHEN ff._has_two_classes(actual, predicted, positive, threshold)
            THEN COALESCE(
              ff._on_counts(formula, actual, predicted, positive, threshold, count),
              ff._fill(zero_division)
            )
          ELSE COALESCE(over_classes, ff._fill(zero_division))
        END
    END,
  (formula, over_classes, actual, predicted, positive, threshold, average, weight, count, zero_division) AS
    CASE
      WHEN ff._check(
        COALESCE(
          ff._option_problem(positive, average, zero_division),
          ff._weight_problem(weight, count),
          CASE
            WHEN NOT ff._is_null(ANY_VALUE(threshold))
              THEN ff._threshold_problem(actual, predicted, positive, threshold)
            ELSE ff._label_problem(actual, predicted, positive, FALSE)
          END
        )
      )
        THEN CASE
          WHEN ff._has_two_classes(actual, predicted, positive, threshold)
            THEN COALESCE(
              ff._on_counts(formula, actual, predicted, positive, threshold, weight, count),
              ff._fill(zero_division)
            )
          ELSE COALESCE(over_classes, ff._fill(zero_division))
        END
    END;
COMMENT ON MACRO ff._multiclass_score IS 'fourfold format 1';
-- A formula on stored counts, which it checks.
CREATE OR REPLACE MACRO ff._from_counts(formula, tp, fp, fn, tn, zero_division) AS
  CASE
    WHEN ff._check(ff._fill_problem(zero_division))
      THEN CASE
        WHEN ff._check(
          COALESCE(
            CASE WHEN ff._is_no_number(tp) THEN 'The count ''tp'' must hold numbers. Cast it to a number.' END,
            CASE
              WHEN CASE WHEN ff._is_nan(tp) THEN NULL ELSE TRY_CAST(tp AS DOUBLE) END < 0 OR CASE WHEN ff._is_nan(tp) THEN NULL ELSE TRY_CAST(tp AS DOUBLE) END > 1.7976931348623157e+308
                THEN printf(
                  'The count ''tp'' holds %s, but a count cannot be negative or infinite. Mend those rows or filter them out.',
                  CAST(CASE WHEN ff._is_nan(tp) THEN NULL ELSE TRY_CAST(tp AS DOUBLE) END AS VARCHAR)
                )
            END,
            CASE WHEN ff._is_no_number(fp) THEN 'The count ''fp'' must hold numbers. Cast it to a number.' END,
            CASE
              WHEN CASE WHEN ff._is_nan(fp) THEN NULL ELSE TRY_CAST(fp AS DOUBLE) END < 0 OR CASE WHEN ff._is_nan(fp) THEN NULL ELSE TRY_CAST(fp AS DOUBLE) END > 1.7976931348623157e+308
                THEN printf(
                  'The count ''fp'' holds %s, but a count cannot be negative or infinite. Mend those rows or filter them out.',
                  CAST(CASE WHEN ff._is_nan(fp) THEN NULL ELSE TRY_CAST(fp AS DOUBLE) END AS VARCHAR)
                )
            END,
            CASE WHEN ff._is_no_number(fn) THEN 'The count ''fn'' must hold numbers. Cast it to a number.' END,
            CASE
              WHEN CASE WHEN ff._is_nan(fn) THEN NULL ELSE TRY_CAST(fn AS DOUBLE) END < 0 OR CASE WHEN ff._is_nan(fn) THEN NULL ELSE TRY_CAST(fn AS DOUBLE) END > 1.7976931348623157e+308
                THEN printf(
                  'The count ''fn'' holds %s, but a count cannot be negative or infinite. Mend those rows or filter them out.',
                  CAST(CASE WHEN ff._is_nan(fn) THEN NULL ELSE TRY_CAST(fn AS DOUBLE) END AS VARCHAR)
                )
            END,
            CASE WHEN ff._is_no_number(tn) THEN 'The count ''tn'' must hold numbers. Cast it to a number.' END,
            CASE
              WHEN CASE WHEN ff._is_nan(tn) THEN NULL ELSE TRY_CAST(tn AS DOUBLE) END < 0 OR CASE WHEN ff._is_nan(tn) THEN NULL ELSE TRY_CAST(tn AS DOUBLE) END > 1.7976931348623157e+308
                THEN printf(
                  'The count ''tn'' holds %s, but a count cannot be negative or infinite. Mend those rows or filter them out.',
                  CAST(CASE WHEN ff._is_nan(tn) THEN NULL ELSE TRY_CAST(tn AS DOUBLE) END AS VARCHAR)
                )
            END
          )
        )
          THEN COALESCE(
            invoke(
              formula,
              CASE WHEN ff._is_nan(tp) THEN NULL ELSE TRY_CAST(tp AS DOUBLE) END,
              CASE WHEN ff._is_nan(fp) THEN NULL ELSE TRY_CAST(fp AS DOUBLE) END,
              CASE WHEN ff._is_nan(fn) THEN NULL ELSE TRY_CAST(fn AS DOUBLE) END,
              CASE WHEN ff._is_nan(tn) THEN NULL ELSE TRY_CAST(tn AS DOUBLE) END
            ),
            ff._fill(zero_division)
          )
      END
  END;
COMMENT ON MACRO ff._from_counts IS 'fourfold format 1';
-- The harmonic mean of precision and recall.
CREATE OR REPLACE MACRO ff._f1_formula(tp, fp, fn, tn) AS
  2 * tp / NULLIF(2 * tp + fp + fn, 0);
COMMENT ON MACRO ff._f1_formula IS 'fourfold format 1';
CREATE OR REPLACE MACRO ff.f1
  (actual, predicted, positive := NULL, zero_division := NULL) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._f1_formula(tp, fp, fn, tn),
      actual, predicted, positive, zero_division
    ),
  (actual, predicted, threshold, positive := NULL, zero_division := NULL) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._f1_formula(tp, fp, fn, tn),
      actual, predicted, positive, threshold, zero_division
    ),
  (actual, predicted, count, threshold := NULL, positive := NULL, zero_division := NULL) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._f1_formula(tp, fp, fn, tn),
      actual, predicted, positive, threshold, count, zero_division
    ),
  (actual, predicted, weight, threshold := NULL, count := NULL, positive := NULL, zero_division := NULL) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._f1_formula(tp, fp, fn, tn),
      actual, predicted, positive, threshold, weight, count, zero_division
    ),
  (actual, predicted, average, threshold := NULL, count := NULL, weight := NULL, positive := NULL, zero_division := NULL) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._f1_formula(tp, fp, fn, tn),
      TRUE, actual, predicted, positive, threshold, average, weight, count, zero_division
    );
COMMENT ON MACRO ff.f1 IS 'fourfold format 1';
-- The mean cost of a row.
CREATE OR REPLACE MACRO ff._cost_formula(tp, fp, fn, tn, "miss" := 5e0) AS
  CASE
    WHEN ABS(("miss" * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) <= 1.7976931348623157e+308
      THEN ("miss" * fn + fp) / NULLIF(tp + fp + fn + tn, 0)
  END;
COMMENT ON MACRO ff._cost_formula IS 'fourfold format 1 -- The mean cost of a row.
CREATE OR REPLACE MACRO ff._cost_formula(tp, fp, fn, tn, "miss" := 5e0) AS
  CASE
    WHEN ABS(("miss" * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) <= 1.7976931348623157e+308
      THEN ("miss" * fn + fp) / NULLIF(tp + fp + fn + tn, 0)
  END;';
CREATE OR REPLACE MACRO ff.cost
  (actual, predicted, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, zero_division
    ),
  (actual, predicted, threshold, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, zero_division
    ),
  (actual, predicted, count, threshold := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, count, zero_division
    ),
  (actual, predicted, weight, threshold := NULL, count := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, weight, count, zero_division
    ),
  (actual, predicted, average, threshold := NULL, count := NULL, weight := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      FALSE, actual, predicted, positive, threshold, average, weight, count, zero_division
    );
COMMENT ON MACRO ff.cost IS 'fourfold format 1 
CREATE OR REPLACE MACRO ff.cost
  (actual, predicted, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, zero_division
    ),
  (actual, predicted, threshold, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, zero_division
    ),
  (actual, predicted, count, threshold := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, count, zero_division
    ),
  (actual, predicted, weight, threshold := NULL, count := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, weight, count, zero_division
    ),
  (actual, predicted, average, threshold := NULL, count := NULL, weight := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      FALSE, actual, predicted, positive, threshold, average, weight, count, zero_division
    );';
-- Another name for cost.
CREATE OR REPLACE MACRO ff.loss
  (actual, predicted, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, zero_division
    ),
  (actual, predicted, threshold, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, zero_division
    ),
  (actual, predicted, count, threshold := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, count, zero_division
    ),
  (actual, predicted, weight, threshold := NULL, count := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, weight, count, zero_division
    ),
  (actual, predicted, average, threshold := NULL, count := NULL, weight := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      FALSE, actual, predicted, positive, threshold, average, weight, count, zero_division
    );
COMMENT ON MACRO ff.loss IS 'fourfold format 1 -- Another name for cost.
CREATE OR REPLACE MACRO ff.loss
  (actual, predicted, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, zero_division
    ),
  (actual, predicted, threshold, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, zero_division
    ),
  (actual, predicted, count, threshold := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, count, zero_division
    ),
  (actual, predicted, weight, threshold := NULL, count := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      actual, predicted, positive, threshold, weight, count, zero_division
    ),
  (actual, predicted, average, threshold := NULL, count := NULL, weight := NULL, positive := NULL, zero_division := NULL, "miss" := 5e0) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
      FALSE, actual, predicted, positive, threshold, average, weight, count, zero_division
    );';
CREATE OR REPLACE MACRO ff.cost_from_counts(tp, fp, fn, tn, zero_division := NULL, "miss" := 5e0) AS
  ff._from_counts(
    lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
    tp, fp, fn, tn, zero_division
  );
COMMENT ON MACRO ff.cost_from_counts IS 'fourfold format 1 
CREATE OR REPLACE MACRO ff.cost_from_counts(tp, fp, fn, tn, zero_division := NULL, "miss" := 5e0) AS
  ff._from_counts(
    lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
    tp, fp, fn, tn, zero_division
  );';
CREATE OR REPLACE MACRO ff.loss_from_counts(tp, fp, fn, tn, zero_division := NULL, "miss" := 5e0) AS
  ff._from_counts(
    lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
    tp, fp, fn, tn, zero_division
  );
COMMENT ON MACRO ff.loss_from_counts IS 'fourfold format 1 
CREATE OR REPLACE MACRO ff.loss_from_counts(tp, fp, fn, tn, zero_division := NULL, "miss" := 5e0) AS
  ff._from_counts(
    lambda tp, fp, fn, tn: ff._cost_formula(tp, fp, fn, tn, "miss"::DOUBLE),
    tp, fp, fn, tn, zero_division
  );';
-- The derivatives of cost, for its intervals.
CREATE OR REPLACE MACRO ff._cost_slopes(tp, fp, fn, tn) AS
  invoke(
    lambda term_1: list_value(
      term_1,
      CASE
        WHEN ABS((5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) <= 1.7976931348623157e+308
          THEN (1e0 - (5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0)
        ELSE 0e0
      END,
      CASE
        WHEN ABS((5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) <= 1.7976931348623157e+308
          THEN (5e0 - (5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0)
        ELSE 0e0
      END,
      term_1
    ),
    CASE
      WHEN ABS((5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) <= 1.7976931348623157e+308
        THEN (0e0 - (5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0)
      ELSE 0e0
    END
  );
COMMENT ON MACRO ff._cost_slopes IS 'fourfold format 1 -- The derivatives of cost, for its intervals.
CREATE OR REPLACE MACRO ff._cost_slopes(tp, fp, fn, tn) AS
  invoke(
    lambda term_1: list_value(
      term_1,
      CASE
        WHEN ABS((5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) <= 1.7976931348623157e+308
          THEN (1e0 - (5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0)
        ELSE 0e0
      END,
      CASE
        WHEN ABS((5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) <= 1.7976931348623157e+308
          THEN (5e0 - (5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0)
        ELSE 0e0
      END,
      term_1
    ),
    CASE
      WHEN ABS((5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) <= 1.7976931348623157e+308
        THEN (0e0 - (5e0 * fn + fp) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0)
      ELSE 0e0
    END
  );';
-- Each name, whose formula it has, and what intervals need to know.
CREATE OR REPLACE MACRO ff._cost_facts() AS
  [
    ('cost', 'cost', 0.0, NULL, NULL, FALSE, FALSE, FALSE),
    ('loss', 'cost', 0.0, NULL, NULL, FALSE, FALSE, FALSE)
  ]::STRUCT(name TEXT, formula TEXT, low DOUBLE, high DOUBLE, trials TEXT[],
    any_classes BOOL, undefined_class_is_zero BOOL, is_ordinal BOOL)[];
COMMENT ON MACRO ff._cost_facts IS 'fourfold format 1 -- Each name, whose formula it has, and what intervals need to know.
CREATE OR REPLACE MACRO ff._cost_facts() AS
  [
    (''cost'', ''cost'', 0.0, NULL, NULL, FALSE, FALSE, FALSE),
    (''loss'', ''cost'', 0.0, NULL, NULL, FALSE, FALSE, FALSE)
  ]::STRUCT(name TEXT, formula TEXT, low DOUBLE, high DOUBLE, trials TEXT[],
    any_classes BOOL, undefined_class_is_zero BOOL, is_ordinal BOOL)[];';
-- F1 with recall counting `beta` times as much as precision.
CREATE OR REPLACE MACRO ff._fbeta_2_formula(tp, fp, fn, tn, "beta" := 2) AS
  (1 + POWER("beta", 2)) * tp / NULLIF((1 + POWER("beta", 2)) * tp + POWER("beta", 2) * fn + fp, 0);
COMMENT ON MACRO ff._fbeta_2_formula IS 'fourfold format 1 -- F1 with recall counting `beta` times as much as precision.
CREATE OR REPLACE MACRO ff._fbeta_2_formula(tp, fp, fn, tn, "beta" := 2) AS
  (1 + POWER("beta", 2)) * tp / NULLIF((1 + POWER("beta", 2)) * tp + POWER("beta", 2) * fn + fp, 0);';
CREATE OR REPLACE MACRO ff.fbeta_2
  (actual, predicted, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      actual, predicted, positive, zero_division
    ),
  (actual, predicted, threshold, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      actual, predicted, positive, threshold, zero_division
    ),
  (actual, predicted, count, threshold := NULL, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      actual, predicted, positive, threshold, count, zero_division
    ),
  (actual, predicted, weight, threshold := NULL, count := NULL, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      actual, predicted, positive, threshold, weight, count, zero_division
    ),
  (actual, predicted, average, threshold := NULL, count := NULL, weight := NULL, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      TRUE, actual, predicted, positive, threshold, average, weight, count, zero_division
    );
COMMENT ON MACRO ff.fbeta_2 IS 'fourfold format 1 
CREATE OR REPLACE MACRO ff.fbeta_2
  (actual, predicted, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      actual, predicted, positive, zero_division
    ),
  (actual, predicted, threshold, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      actual, predicted, positive, threshold, zero_division
    ),
  (actual, predicted, count, threshold := NULL, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      actual, predicted, positive, threshold, count, zero_division
    ),
  (actual, predicted, weight, threshold := NULL, count := NULL, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      actual, predicted, positive, threshold, weight, count, zero_division
    ),
  (actual, predicted, average, threshold := NULL, count := NULL, weight := NULL, positive := NULL, zero_division := NULL, "beta" := 2) AS
    ff._score(
      lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
      TRUE, actual, predicted, positive, threshold, average, weight, count, zero_division
    );';
CREATE OR REPLACE MACRO ff.fbeta_2_from_counts(tp, fp, fn, tn, zero_division := NULL, "beta" := 2) AS
  ff._from_counts(
    lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
    tp, fp, fn, tn, zero_division
  );
COMMENT ON MACRO ff.fbeta_2_from_counts IS 'fourfold format 1 
CREATE OR REPLACE MACRO ff.fbeta_2_from_counts(tp, fp, fn, tn, zero_division := NULL, "beta" := 2) AS
  ff._from_counts(
    lambda tp, fp, fn, tn: ff._fbeta_2_formula(tp, fp, fn, tn, "beta"::DOUBLE),
    tp, fp, fn, tn, zero_division
  );';
-- The derivatives of fbeta_2, for its intervals.
CREATE OR REPLACE MACRO ff._fbeta_2_slopes(tp, fp, fn, tn) AS
  list_value(
    (5e0 - 5e0 * (5 * tp / NULLIF(5 * tp + 4 * fn + fp, 0))) / NULLIF(5 * tp + 4 * fn + fp, 0),
    (0e0 - 5 * tp / NULLIF(5 * tp + 4 * fn + fp, 0)) / NULLIF(5 * tp + 4 * fn + fp, 0),
    (0e0 - 4e0 * (5 * tp / NULLIF(5 * tp + 4 * fn + fp, 0))) / NULLIF(5 * tp + 4 * fn + fp, 0),
    0e0
  );
COMMENT ON MACRO ff._fbeta_2_slopes IS 'fourfold format 1 -- The derivatives of fbeta_2, for its intervals.
CREATE OR REPLACE MACRO ff._fbeta_2_slopes(tp, fp, fn, tn) AS
  list_value(
    (5e0 - 5e0 * (5 * tp / NULLIF(5 * tp + 4 * fn + fp, 0))) / NULLIF(5 * tp + 4 * fn + fp, 0),
    (0e0 - 5 * tp / NULLIF(5 * tp + 4 * fn + fp, 0)) / NULLIF(5 * tp + 4 * fn + fp, 0),
    (0e0 - 4e0 * (5 * tp / NULLIF(5 * tp + 4 * fn + fp, 0))) / NULLIF(5 * tp + 4 * fn + fp, 0),
    0e0
  );';
-- Each name, whose formula it has, and what intervals need to know.
CREATE OR REPLACE MACRO ff._fbeta_2_facts() AS
  [ ('fbeta_2', 'fbeta_2', 0.0, 1.0, NULL, FALSE, TRUE, FALSE) ]::STRUCT(name TEXT, formula TEXT, low DOUBLE, high DOUBLE, trials TEXT[],
    any_classes BOOL, undefined_class_is_zero BOOL, is_ordinal BOOL)[];
COMMENT ON MACRO ff._fbeta_2_facts IS 'fourfold format 1 -- Each name, whose formula it has, and what intervals need to know.
CREATE OR REPLACE MACRO ff._fbeta_2_facts() AS
  [ (''fbeta_2'', ''fbeta_2'', 0.0, 1.0, NULL, FALSE, TRUE, FALSE) ]::STRUCT(name TEXT, formula TEXT, low DOUBLE, high DOUBLE, trials TEXT[],
    any_classes BOOL, undefined_class_is_zero BOOL, is_ordinal BOOL)[];';
-- The mean squared gap between probability and outcome; summed over classes it can reach 2.
CREATE OR REPLACE MACRO ff.squared_error(actual, predicted, positive := NULL, threshold := NULL, average := NULL, weight := NULL, count := NULL, zero_division := NULL) AS
  CASE
    WHEN ff._check(
      COALESCE(
        ff._score_problem(actual, predicted, positive, average, weight, count, zero_division),
        ff._probability_problem(predicted)
      )
    )
      THEN COALESCE(
        COALESCE(SUM(ff._mass(weight, count) * CASE
          WHEN ABS(TRY_CAST(predicted AS DOUBLE) - CASE WHEN ff._is_positive(actual, positive) THEN 1e0 ELSE 0e0 END) < 1e-50 THEN 0e0
          ELSE (TRY_CAST(predicted AS DOUBLE) - CASE WHEN ff._is_positive(actual, positive) THEN 1e0 ELSE 0e0 END) * (TRY_CAST(predicted AS DOUBLE) - CASE WHEN ff._is_positive(actual, positive) THEN 1e0 ELSE 0e0 END)
        END) FILTER (ff._is_complete(actual, predicted, weight, count)), 0) / NULLIF(COALESCE(SUM(ff._mass(weight, count)) FILTER (ff._is_complete(actual, predicted, weight, count)), 0), 0),
        ff._fill(zero_division)
      )
  END;
COMMENT ON MACRO ff.squared_error IS 'fourfold format 1 -- The mean squared gap between probability and outcome; summed over classes it can reach 2.
CREATE OR REPLACE MACRO ff.squared_error(actual, predicted, positive := NULL, threshold := NULL, average := NULL, weight := NULL, count := NULL, zero_division := NULL) AS
  CASE
    WHEN ff._check(
      COALESCE(
        ff._score_problem(actual, predicted, positive, average, weight, count, zero_division),
        ff._probability_problem(predicted)
      )
    )
      THEN COALESCE(
        COALESCE(SUM(ff._mass(weight, count) * CASE
          WHEN ABS(TRY_CAST(predicted AS DOUBLE) - CASE WHEN ff._is_positive(actual, positive) THEN 1e0 ELSE 0e0 END) < 1e-50 THEN 0e0
          ELSE (TRY_CAST(predicted AS DOUBLE) - CASE WHEN ff._is_positive(actual, positive) THEN 1e0 ELSE 0e0 END) * (TRY_CAST(predicted AS DOUBLE) - CASE WHEN ff._is_positive(actual, positive) THEN 1e0 ELSE 0e0 END)
        END) FILTER (ff._is_complete(actual, predicted, weight, count)), 0) / NULLIF(COALESCE(SUM(ff._mass(weight, count)) FILTER (ff._is_complete(actual, predicted, weight, count)), 0), 0),
        ff._fill(zero_division)
      )
  END;';
-- The share of rows that are right.
CREATE OR REPLACE MACRO ff._hit_rate_formula(tp, fp, fn, tn) AS
  (tp + tn) / NULLIF(tp + fp + fn + tn, 0);
COMMENT ON MACRO ff._hit_rate_formula IS 'fourfold format 1 -- The share of rows that are right.
CREATE OR REPLACE MACRO ff._hit_rate_formula(tp, fp, fn, tn) AS
  (tp + tn) / NULLIF(tp + fp + fn + tn, 0);';
CREATE OR REPLACE MACRO ff.hit_rate
  (actual, predicted, positive := NULL, average := NULL, zero_division := NULL) AS
    ff._multiclass_score(
      lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
      ff._right(actual, predicted) / NULLIF(ff._right(actual, predicted) + ff._wrong(actual, predicted), 0),
      actual, predicted, positive, average, zero_division
    ),
  (actual, predicted, threshold, positive := NULL, average := NULL, zero_division := NULL) AS
    ff._multiclass_score(
      lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
      ff._right(actual, predicted) / NULLIF(ff._right(actual, predicted) + ff._wrong(actual, predicted), 0),
      actual, predicted, positive, threshold, average, zero_division
    ),
  (actual, predicted, count, threshold := NULL, positive := NULL, average := NULL, zero_division := NULL) AS
    ff._multiclass_score(
      lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
      ff._right(actual, predicted, count) / NULLIF(ff._right(actual, predicted, count) + ff._wrong(actual, predicted, count), 0),
      actual, predicted, positive, threshold, average, count, zero_division
    ),
  (actual, predicted, weight, threshold := NULL, count := NULL, positive := NULL, average := NULL, zero_division := NULL) AS
    ff._multiclass_score(
      lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
      ff._right(actual, predicted, weight, count) / NULLIF(ff._right(actual, predicted, weight, count) + ff._wrong(actual, predicted, weight, count), 0),
      actual, predicted, positive, threshold, average, weight, count, zero_division
    );
COMMENT ON MACRO ff.hit_rate IS 'fourfold format 1 
CREATE OR REPLACE MACRO ff.hit_rate
  (actual, predicted, positive := NULL, average := NULL, zero_division := NULL) AS
    ff._multiclass_score(
      lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
      ff._right(actual, predicted) / NULLIF(ff._right(actual, predicted) + ff._wrong(actual, predicted), 0),
      actual, predicted, positive, average, zero_division
    ),
  (actual, predicted, threshold, positive := NULL, average := NULL, zero_division := NULL) AS
    ff._multiclass_score(
      lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
      ff._right(actual, predicted) / NULLIF(ff._right(actual, predicted) + ff._wrong(actual, predicted), 0),
      actual, predicted, positive, threshold, average, zero_division
    ),
  (actual, predicted, count, threshold := NULL, positive := NULL, average := NULL, zero_division := NULL) AS
    ff._multiclass_score(
      lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
      ff._right(actual, predicted, count) / NULLIF(ff._right(actual, predicted, count) + ff._wrong(actual, predicted, count), 0),
      actual, predicted, positive, threshold, average, count, zero_division
    ),
  (actual, predicted, weight, threshold := NULL, count := NULL, positive := NULL, average := NULL, zero_division := NULL) AS
    ff._multiclass_score(
      lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
      ff._right(actual, predicted, weight, count) / NULLIF(ff._right(actual, predicted, weight, count) + ff._wrong(actual, predicted, weight, count), 0),
      actual, predicted, positive, threshold, average, weight, count, zero_division
    );';
CREATE OR REPLACE MACRO ff.hit_rate_from_counts(tp, fp, fn, tn, zero_division := NULL) AS
  ff._from_counts(
    lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
    tp, fp, fn, tn, zero_division
  );
COMMENT ON MACRO ff.hit_rate_from_counts IS 'fourfold format 1 
CREATE OR REPLACE MACRO ff.hit_rate_from_counts(tp, fp, fn, tn, zero_division := NULL) AS
  ff._from_counts(
    lambda tp, fp, fn, tn: ff._hit_rate_formula(tp, fp, fn, tn),
    tp, fp, fn, tn, zero_division
  );';
-- The derivatives of hit_rate, for its intervals.
CREATE OR REPLACE MACRO ff._hit_rate_slopes(tp, fp, fn, tn) AS
  list_value(
    (1e0 - (tp + tn) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0),
    (0e0 - (tp + tn) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0),
    (0e0 - (tp + tn) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0),
    (1e0 - (tp + tn) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0)
  );
COMMENT ON MACRO ff._hit_rate_slopes IS 'fourfold format 1 -- The derivatives of hit_rate, for its intervals.
CREATE OR REPLACE MACRO ff._hit_rate_slopes(tp, fp, fn, tn) AS
  list_value(
    (1e0 - (tp + tn) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0),
    (0e0 - (tp + tn) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0),
    (0e0 - (tp + tn) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0),
    (1e0 - (tp + tn) / NULLIF(tp + fp + fn + tn, 0)) / NULLIF(tp + fp + fn + tn, 0)
  );';
-- Each name, whose formula it has, and what intervals need to know.
CREATE OR REPLACE MACRO ff._hit_rate_facts() AS
  [ ('hit_rate', 'hit_rate', 0.0, 1.0, ['tp', 'fp', 'fn', 'tn'], TRUE, FALSE, FALSE) ]::STRUCT(name TEXT, formula TEXT, low DOUBLE, high DOUBLE, trials TEXT[],
    any_classes BOOL, undefined_class_is_zero BOOL, is_ordinal BOOL)[];
COMMENT ON MACRO ff._hit_rate_facts IS 'fourfold format 1 -- Each name, whose formula it has, and what intervals need to know.
CREATE OR REPLACE MACRO ff._hit_rate_facts() AS
  [ (''hit_rate'', ''hit_rate'', 0.0, 1.0, [''tp'', ''fp'', ''fn'', ''tn''], TRUE, FALSE, FALSE) ]::STRUCT(name TEXT, formula TEXT, low DOUBLE, high DOUBLE, trials TEXT[],
    any_classes BOOL, undefined_class_is_zero BOOL, is_ordinal BOOL)[];';
