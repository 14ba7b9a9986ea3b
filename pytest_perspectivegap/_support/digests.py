"""One way to fingerprint plain data."""

import hashlib
import json


def digest(value: object, length: int = 16) -> str:
    """Return the first `length` hex digits of the SHA-256 of a value's JSON.

    Cassettes and baselines store digests, so this encoding must never change.
    """
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]
