"""Why accuracy misleads: 5 of 100 patients are ill, and a model that predicts no positives has 95% accuracy."""

import polars as pl

import fourfold as ff

patients = pl.DataFrame({"ill": [True] * 5 + [False] * 95, "predicted": False})

# Recall shows the failure. Precision and MCC are null, since there are no predicted positives.
scores = ff.evaluate(patients, "ill", "predicted")
print(scores)
