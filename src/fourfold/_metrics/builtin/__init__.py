"""The formulas of the built-in metrics. To add one, define it in one of these modules and list it in `__all__`."""
