"""Writes the files that come from fourfold's definitions. In a checkout: `uv run python -m fourfold._codegen`."""

from fourfold._codegen import dbt, functions, reference, warehouses
from fourfold._macros import script


def generate_files() -> dict[str, str]:
    """Return the text of each file, by its path from the root of the repository."""
    modules = (functions, dbt, reference, warehouses, script)
    return {path: text for module in modules for path, text in module.generate_files().items()}
