"""Write predictions.csv: simulated fraud scores from two models on the same 2,000 payments.

The challenger is better overall, both are weak in the south, and the champion degrades in the last two weeks.
"""

import csv
import math
import random
from datetime import date, timedelta
from pathlib import Path

SEPARATION = {"champion": 1.9, "challenger": 2.3}
FRAUD_RATE = 0.2


def simulate_predictions(payment_count=2000, seed=4):
    rng = random.Random(seed)
    for payment in range(1, payment_count + 1):
        day = (payment - 1) * 56 // payment_count
        region = rng.choice(["east", "north", "south"])
        fraud = int(rng.random() < FRAUD_RATE)
        shared_noise = rng.gauss(0, 0.8)
        for model, separation in SEPARATION.items():
            separation *= 0.6 if region == "south" else 1
            separation *= 0.6 if model == "champion" and day >= 42 else 1
            evidence = separation * (fraud - 0.5) + shared_noise + rng.gauss(0, 0.6)
            log_odds = separation * evidence + math.log(FRAUD_RATE / (1 - FRAUD_RATE))
            score = round(1 / (1 + math.exp(-log_odds)), 3)
            scored_at = date(2026, 3, 2) + timedelta(days=day)
            yield payment, model, region, scored_at, fraud, int(score >= 0.5), score


if __name__ == "__main__":
    with Path(__file__).with_name("predictions.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "model", "region", "scored_at", "actual", "predicted", "score"])
        writer.writerows(simulate_predictions())
