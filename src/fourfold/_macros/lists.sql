-- DuckDB has no user-defined aggregates, so counts per class and per score are computed on lists.
-- Three properties of DuckDB determine their form:
--   * A macro evaluates an argument at each occurrence. invoke(lambda x: ..., value) computes it once.
--   * Each level of lambdas doubles the time to plan, so they are chained rather than nested.
--   * A lambda only indexes an outer list: a slice would copy all of it for each element.
CREATE OR REPLACE MACRO ff._sum_list(addends) AS
  coalesce(list_aggregate(addends, 'sum'), 0);

-- Entries with a `key`, as a list for each key.
CREATE OR REPLACE MACRO ff._group_entries(entries) AS
  invoke(
    lambda sorted: invoke(
      lambda ends: [[sorted[i] FOR i IN range(coalesce(ends[run - 1], 0) + 1, e + 1)] FOR e, run IN ends],
      [i FOR e, i IN sorted IF e['key'] IS DISTINCT FROM sorted[i + 1]['key']]),
    list_sort(entries));

-- A partial count is a summand of the 'tp', 'fp' or 'fn' of one class. Each entry of a histogram becomes one.
CREATE OR REPLACE MACRO ff._to_partial_counts(entries, cell) AS
  list_transform(entries, lambda e: {key: ff._to_class_text(e['key']), cell: cell, value: e['value']::DOUBLE});

-- `is_correct` is null for a row that is excluded.
CREATE OR REPLACE MACRO ff._count_by_label(actual, predicted, is_correct) AS
  list_concat(
    ff._to_partial_counts(map_entries(histogram(CASE WHEN is_correct THEN actual END)), 'tp'),
    ff._to_partial_counts(map_entries(histogram(CASE WHEN NOT is_correct THEN predicted END)), 'fp'),
    ff._to_partial_counts(map_entries(histogram(CASE WHEN NOT is_correct THEN actual END)), 'fn'));

-- The entries of a weighted histogram. An ordered aggregate sorts several times faster than list_sort.
CREATE OR REPLACE MACRO ff._sum_by_label(label, weight, is_included) AS
  invoke(
    lambda sorted: invoke(
      lambda ends: [
        {key: sorted[e][1], value: ff._sum_list([sorted[i][2] FOR i IN range(coalesce(ends[run - 1], 0) + 1, e + 1)])}
        FOR e, run IN ends],
      [i FOR e, i IN sorted IF e[1] IS DISTINCT FROM sorted[i + 1][1]]),
    list((label, weight::DOUBLE) ORDER BY coalesce(label, NULL)) FILTER (is_included));

-- The partial counts of classes 0 and 1, from a struct of the four counts. A cell with no rows is null.
CREATE OR REPLACE MACRO ff._split_binary_counts(counts) AS
  invoke(
    lambda c: list_filter([
      {key: '0', cell: 'tp', value: c['tn']}, {key: '1', cell: 'tp', value: c['tp']},
      {key: '0', cell: 'fp', value: c['fn']}, {key: '1', cell: 'fp', value: c['fp']},
      {key: '0', cell: 'fn', value: c['fp']}, {key: '1', cell: 'fn', value: c['fn']}
    ], lambda entry: entry['value'] IS NOT NULL),
    counts::STRUCT(tp DOUBLE, fp DOUBLE, fn DOUBLE, tn DOUBLE));

-- The partial counts of the rows with another label. DuckDB runs each histogram() as a separate GROUP BY, which is
-- expensive even if no row matches; a filtered list is not.
CREATE OR REPLACE MACRO ff._count_other_rows(actual, predicted, is_correct, is_other) AS
  list_concat(
    ff._to_partial_counts(map_entries(list_histogram(list(actual) FILTER (is_other AND is_correct))), 'tp'),
    ff._to_partial_counts(map_entries(list_histogram(list(predicted) FILTER (is_other AND NOT is_correct))), 'fp'),
    ff._to_partial_counts(map_entries(list_histogram(list(actual) FILTER (is_other AND NOT is_correct))), 'fn'));

-- The same with weights.
CREATE OR REPLACE MACRO ff._sum_other_rows(actual, predicted, is_correct, is_other, weight) AS
  list_concat(
    ff._to_partial_counts(ff._sum_by_label(actual, weight, is_other AND is_correct), 'tp'),
    ff._to_partial_counts(ff._sum_by_label(predicted, weight, is_other AND NOT is_correct), 'fp'),
    ff._to_partial_counts(ff._sum_by_label(actual, weight, is_other AND NOT is_correct), 'fn'));

-- The sums of the partial counts of each class.
CREATE OR REPLACE MACRO ff._merge_partial_counts(partial_counts) AS
  list_transform(ff._group_entries(partial_counts), lambda parts: {
    numeric_label: TRY_CAST(parts[1]['key'] AS DOUBLE),
    tp: ff._sum_list(list_transform(parts, lambda t: CASE t['cell'] WHEN 'tp' THEN t['value'] END)),
    fp: ff._sum_list(list_transform(parts, lambda t: CASE t['cell'] WHEN 'fp' THEN t['value'] END)),
    fn: ff._sum_list(list_transform(parts, lambda t: CASE t['cell'] WHEN 'fn' THEN t['value'] END))
  });

-- A cumulative sum in log n rounds, each of which doubles the length of the summed range.
CREATE OR REPLACE MACRO ff._accumulate_list(addends) AS
  invoke(
    lambda terms: list_reduce(
      list_transform(range(ceil(log2(len(terms) + 1))::INTEGER), lambda round: [2 ** round]),
      lambda sums, distance: [x + coalesce(sums[greatest(i - distance[1]::BIGINT, 0)], 0) FOR x, i IN sums],
      terms),
    addends);

-- The same for a long list, with the rounds taken over blocks of four.
CREATE OR REPLACE MACRO ff._accumulate_long_list(addends) AS
  flatten(list_transform(
    invoke(
      lambda blocks: list_zip(blocks, list_prepend(0, ff._accumulate_list([b[4] FOR b IN blocks])), true),
      list_transform(
        invoke(lambda x: list_zip(x[1:-1:4], x[2:-1:4], x[3:-1:4], x[4:-1:4]), addends),
        lambda b: (b[1], b[1] + b[2], b[1] + b[2] + b[3], b[1] + b[2] + b[3] + b[4]))),
    lambda z: [z[2] + z[1][1], z[2] + z[1][2], z[2] + z[1][3], z[2] + z[1][4]]));

-- All scores in descending order, and the indexes of the positives among them.
CREATE OR REPLACE MACRO ff._rank_scores(positives, negatives) AS
  invoke(
    lambda scores, n: invoke(
      lambda ranked: {
        sorted: list_select(scores, ranked),
        positive_indexes: list_where(generate_series(1, len(ranked)), [i <= n FOR i IN ranked])
      },
      list_grade_up(scores, 'DESC')),
    list_concat(positives, negatives),
    coalesce(len(positives), 0));

-- For each distinct score of a positive, the number of positives at or above it.
CREATE OR REPLACE MACRO ff._find_run_ends(ranking) AS
  invoke(
    lambda scores: list_where(
      generate_series(1, len(scores)), [s IS DISTINCT FROM scores[i + 1] FOR s, i IN scores]),
    list_select(ranking['sorted'], ranking['positive_indexes']));

-- For each of `positives`, the index of the last tied score in `direction`, which is 1 or -1. Found by bisection.
CREATE OR REPLACE MACRO ff._find_tie_boundaries(ranking, positives, direction) AS
  invoke(
    lambda sorted, starts: list_transform(starts, lambda start: CASE
      WHEN sorted[start + direction] = sorted[start] THEN list_reduce(
        [direction * (1 << power) FOR power IN range(log2(len(sorted))::INTEGER, -1, -1)],
        lambda edge, step: CASE WHEN sorted[greatest(edge + step, 0)] = sorted[edge] THEN edge + step ELSE edge END,
        start)
      ELSE start
    END),
    ranking['sorted'],
    list_select(ranking['positive_indexes'], positives));

-- The steps of a group's ROC curve: for each distinct score of a positive, how many positives (tp) and
-- negatives (fp) reach it, and how many exceed it. `is_positive` is null for a row that is excluded.
CREATE OR REPLACE MACRO ff._compute_roc_steps(score, is_positive) AS
  list_transform(
    invoke(
      lambda s: list_zip(
        s['last'], ff._find_tie_boundaries(s['ranking'], s['last'], 1),
        s['first'], ff._find_tie_boundaries(s['ranking'], s['first'], -1)),
      invoke(
        lambda s: {ranking: s[1], last: s[2], first: [n + 1 FOR n IN list_prepend(0, s[2])[:-2]]},
        invoke(
          lambda ranking: (ranking, ff._find_run_ends(ranking)),
          ff._rank_scores(list(score) FILTER (is_positive), list(score) FILTER (NOT is_positive))))),
    lambda z: {tp: z[1], fp: z[2] - z[1], tp_above: z[3] - 1, fp_above: z[4] - z[3]});

-- For each k, the total weight of the k included rows that have the highest scores.
CREATE OR REPLACE MACRO ff._accumulate_weights(score, weight, is_included) AS
  ff._accumulate_long_list(
    list_select(list(weight::DOUBLE) FILTER (is_included), list_grade_up(list(score) FILTER (is_included), 'DESC')));

-- The steps with those cumulative weights in place of their counts, unless the weights are null.
CREATE OR REPLACE MACRO ff._apply_weights(steps, positive_weights, negative_weights) AS
  invoke(
    lambda counted, positive, negative: CASE
      WHEN positive IS NULL THEN counted
      ELSE list_transform(counted, lambda step: {
        tp: coalesce(positive[step['tp']], 0),
        fp: coalesce(negative[step['fp']], 0),
        tp_above: coalesce(positive[step['tp_above']], 0),
        fp_above: coalesce(negative[step['fp_above']], 0)
      })
    END,
    steps, positive_weights, negative_weights);
