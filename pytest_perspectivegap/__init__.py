"""The PerspectiveGap benchmark as pytest items."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "Brief",
    "Case",
    "Fragment",
    "Model",
    "PromptExtension",
    "Result",
    "RoleScore",
    "Score",
    "assert_boundaries",
    "check_boundaries",
]

if TYPE_CHECKING:
    from .analysis.results import Result
    from .benchmark.types import Brief, Case, Fragment
    from .generators.types import Model
    from .plugin.snapshots import PromptExtension
    from .scoring.boundaries import assert_boundaries, check_boundaries
    from .scoring.types import RoleScore, Score

_HOMES = {
    "Brief": "benchmark.types",
    "Case": "benchmark.types",
    "Fragment": "benchmark.types",
    "Model": "generators.types",
    "PromptExtension": "plugin.snapshots",
    "Result": "analysis.results",
    "RoleScore": "scoring.types",
    "Score": "scoring.types",
    "assert_boundaries": "scoring.boundaries",
    "check_boundaries": "scoring.boundaries",
}


def __getattr__(name: str) -> Any:
    # Every pytest run imports this package, so its public names load on first use.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
