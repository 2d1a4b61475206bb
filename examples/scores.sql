-- Scores in plain SQL. From the root of the repository:
--   duckdb -init sql/duckdb.sql -f examples/scores.sql

CREATE TEMP VIEW predictions AS FROM 'examples/predictions.csv';

-- Metrics are aggregates, so they go wherever sum() does.
SELECT
  model,
  region,
  ff.accuracy(actual, predicted) AS accuracy,
  ff.precision(actual, predicted) AS precision,
  ff.recall(actual, predicted) AS recall,
  ff.f1(actual, predicted) AS f1,
  ff.mcc(actual, predicted) AS mcc,
  ff.roc_auc(actual, score) AS roc_auc
FROM predictions
GROUP BY ROLLUP (model, region)
ORDER BY ALL;

-- Label metrics are window functions too: each model's F1 over the 28 days up to each day.
SELECT DISTINCT model, scored_at, ff.main.f1(actual, predicted) OVER w AS f1
FROM predictions
WINDOW w AS (PARTITION BY model ORDER BY scored_at RANGE INTERVAL 27 DAYS PRECEDING)
ORDER BY scored_at DESC, model
LIMIT 6;

-- Counts can be stored and summed: recall over the last four weeks.
WITH weeks AS (
  SELECT model, date_trunc('week', scored_at) AS week, unnest(ff.counts(actual, predicted))
  FROM predictions
  GROUP BY model, week
)
SELECT model, week, ff.recall_from_counts(sum(tp) OVER w, sum(fp) OVER w, sum(fn) OVER w, sum(tn) OVER w) AS recall
FROM weeks
WINDOW w AS (PARTITION BY model ORDER BY week RANGE INTERVAL 3 WEEKS PRECEDING)
ORDER BY ALL;

-- A table macro adds confidence intervals.
FROM ff.evaluate('predictions', 'actual', 'predicted', by := ['model'], metrics := ['f1', 'mcc'], ci := 0.95);
