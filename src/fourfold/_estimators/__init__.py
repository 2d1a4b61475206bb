"""From observations to estimates and their variances."""
