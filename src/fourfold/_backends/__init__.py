"""Each back end lowers expressions and plans to one engine."""
