"""The paper's ten topologies."""

import json
from pathlib import Path

_TABLE = json.loads((Path(__file__).parent / "data" / "topologies.json").read_bytes())

NAMES: tuple[str, ...] = tuple(_TABLE)
ALIASES: dict[str, str] = {entry["alias"]: name for name, entry in _TABLE.items()}
"""By the paper's short name, each topology's full name."""
OF_OFFICIAL_SCENARIO: dict[str, str] = {
    scenario_id: name for name, entry in _TABLE.items() for scenario_id in entry["scenarios"]
}
