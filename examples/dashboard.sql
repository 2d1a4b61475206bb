-- The views of a monitoring dashboard, for labels that arrive later than their predictions.
-- From the root of the repository:
--   duckdb -init sql/duckdb.sql -f examples/dashboard.sql
-- To store the views for a BI tool, open a database file and use sql/duckdb_persist.sql.

-- Stand-ins for your two tables. Each label takes up to 13 days, so the latest ones have not arrived.
CREATE OR REPLACE TABLE prediction_log AS
SELECT id, model, region, scored_at, predicted, score FROM 'examples/predictions.csv';

CREATE OR REPLACE TABLE labels AS
SELECT DISTINCT id, actual FROM 'examples/predictions.csv' WHERE scored_at + (id % 14)::INTEGER <= DATE '2026-04-26';

-- A left join keeps the predictions that have no label yet. They count in n_missing, and in no score.
CREATE OR REPLACE VIEW outcomes AS
FROM prediction_log LEFT JOIN labels USING (id);

-- If quick labels differ from slow ones, a week's scores are biased until labeled_share is near 1.
CREATE OR REPLACE VIEW weekly_scores AS
SELECT *, n / (n + n_missing) AS labeled_share
FROM ff.evaluate('outcomes', 'actual', 'predicted',
  by := 'model', time := 'scored_at', every := 'week', metrics := ['precision', 'recall'], ci := 0.95);

CREATE OR REPLACE VIEW rolling_auc AS
FROM ff.evaluate('outcomes', 'actual', 'score',
  by := 'model', time := 'scored_at', every := 'week', rolling := 4, metrics := 'roc_auc');

CREATE OR REPLACE VIEW challenger_gain AS
FROM ff.compare('outcomes', 'actual', 'predicted',
  model := 'model', id := 'id', baseline := 'champion', metrics := ['precision', 'recall']);

CREATE OR REPLACE VIEW weak_segments AS
FROM ff.segments('outcomes', 'actual', 'predicted', by := 'model', features := ['region'], metrics := 'recall')
WHERE difference < 0 AND q_value < 0.05;

FROM weekly_scores;
FROM rolling_auc;
FROM challenger_gain;
FROM weak_segments;
