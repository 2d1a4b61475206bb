"""Classification metrics that run inside the query engine.

Names load on first use, so that importing the package, or asking the command line for help, loads no engine.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fourfold import plot as plot
    from fourfold._api import *  # noqa: F403
    from fourfold._backends.sql import sql_table as sql_table
    from fourfold._macros.install import install as install

    __version__: str
else:
    _ENGINE_MODULES = {"install": "fourfold._macros.install", "sql_table": "fourfold._backends.sql"}

    def __getattr__(name):
        if name == "__version__":
            return _import_module("importlib.metadata").version("fourfold")
        if name == "__all__":
            return __dir__()
        if name == "plot":  # not in __all__, since it needs an optional dependency
            return _import_module("fourfold.plot")
        message = f"module 'fourfold' has no attribute {name!r}"
        if name.startswith("_"):
            raise AttributeError(message)
        module = _import_module(_ENGINE_MODULES.get(name, "fourfold._api"))
        if not hasattr(module, name):
            suggestion = _import_module("fourfold._metrics.catalog").suggest_metric(name)
            raise AttributeError(f"{message}. Did you mean {suggestion!r}?" if suggestion else message)
        return globals().setdefault(name, getattr(module, name))

    def __dir__():
        public = [name for name in vars(_import_module("fourfold._api")) if not name.startswith("_")]
        return sorted([*public, *_ENGINE_MODULES])
