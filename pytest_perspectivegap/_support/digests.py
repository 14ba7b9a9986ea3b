"""One way to fingerprint plain data."""

import hashlib
import json


def digest(value: object, length: int = 16) -> str:
    """Cassettes and baselines store these, so the encoding must never change."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[:length]
