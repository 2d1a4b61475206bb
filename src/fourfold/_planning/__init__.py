"""From a verb's arguments to observations: checked, weighted rows with normalized labels or scores."""
