"""The PerspectiveGap benchmark as pytest items, and as a Python API.

To export a name, add it to `_EXPORTS`, to the imports for type checkers below it, and to `docs/api.md`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# Every pytest run imports this package, so each public name is imported from its module on first use.
_EXPORTS = {
    "agents.transcript": ["Received"],
    "agents.roles": ["AgentRequest"],
    "agents.seen": ["AgentContext", "Seen"],
    "agents.watching": ["AgentWatcher", "watch_agents"],
    "gate.verdict": ["Gate"],
    "results": ["Provenance", "Result", "Usage"],
    "analysis.summary": ["Summary", "TaskSummary"],
    "api": ["evaluate", "load", "load_cases", "score_answer"],
    "benchmark.types": ["AnswerKey", "Brief", "Case", "Fragment", "FragmentSource", "Item"],
    "recording.calls": ["Call"],
    "run.run_report": ["RunReport"],
    "errors": ["InputError", "NoAnswerError", "PerspectiveGapError", "RunStoppedError"],
    "generators.types": ["Model"],
    "plugin.snapshots": ["PromptExtension"],
    "scoring.boundaries": ["assert_boundaries", "check_boundaries"],
    "scoring.types": ["Counts", "RoleScore", "Score"],
}
__all__ = sorted(name for names in _EXPORTS.values() for name in names)

if TYPE_CHECKING:
    from .agents.roles import AgentRequest as AgentRequest
    from .agents.seen import AgentContext as AgentContext, Seen as Seen
    from .agents.transcript import Received as Received
    from .agents.watching import AgentWatcher as AgentWatcher, watch_agents as watch_agents
    from .analysis.summary import Summary as Summary, TaskSummary as TaskSummary
    from .api import evaluate as evaluate, load as load, load_cases as load_cases, score_answer as score_answer
    from .benchmark.types import (
        AnswerKey as AnswerKey,
        Brief as Brief,
        Case as Case,
        Fragment as Fragment,
        FragmentSource as FragmentSource,
        Item as Item,
    )
    from .errors import (
        InputError as InputError,
        NoAnswerError as NoAnswerError,
        PerspectiveGapError as PerspectiveGapError,
        RunStoppedError as RunStoppedError,
    )
    from .gate.verdict import Gate as Gate
    from .generators.types import Model as Model
    from .plugin.snapshots import PromptExtension as PromptExtension
    from .recording.calls import Call as Call
    from .results import Provenance as Provenance, Result as Result, Usage as Usage
    from .run.run_report import RunReport as RunReport
    from .scoring.boundaries import assert_boundaries as assert_boundaries, check_boundaries as check_boundaries
    from .scoring.types import Counts as Counts, RoleScore as RoleScore, Score as Score


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
