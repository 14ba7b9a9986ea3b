"""Taking a field from JSON that someone else wrote."""

from typing import Any


def checked(row: object, name: str, kind: Any) -> Any:
    """A field of a row. `kind` includes None if the field may be absent."""
    if not isinstance(row, dict):
        raise ValueError(f"expected an object with {name!r}")
    if not isinstance(row.get(name), kind):
        raise ValueError(f"{name!r} has the wrong type" if name in row else f"{name!r} is missing")
    return row.get(name)
