"""The batches that were bought and are not yet recorded, kept on disk so that no run buys one again."""

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock

from .._support.digests import digest
from .._support.files import read_text, write_output
from ..errors import InputError

FORMAT_VERSION = 1
FOLDER_NAME = "pending-batches"


@dataclass
class Order:
    """One batch. It is saved before it is bought, and again with its id. It holds no prompt and no key."""

    requests: list[str]
    """The ids of its requests that are still to be recorded."""
    size: int
    """How many requests the batch has in all."""
    upload: str | None
    """The id of the file of its requests, at a provider that wants one."""
    previous_batch: str | None
    """The account's newest batch before this one. If this one's id was lost, it is looked for among the later ones."""
    batch: str | None = None
    """Its id, once the provider has answered."""
    name: str = field(default_factory=lambda: os.urandom(8).hex())


class OrderFolder:
    """The orders that belong to one cassette folder."""

    def __init__(self, cassettes: Path) -> None:
        self.folder = cassettes / FOLDER_NAME
        lock_name = f"perspectivegap-batches-{digest(str(cassettes.resolve()), 8)}.lock"
        self._lock_path = Path(tempfile.gettempdir(), lock_name)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other run on this machine from reading or changing the orders."""
        with FileLock(self._lock_path):
            yield

    def path_of(self, order: Order) -> Path:
        return self.folder / f"{order.name}.batch"

    def age_of(self, order: Order) -> float:
        """Return the seconds since an order was saved."""
        return max(0.0, time.time() - self.path_of(order).stat().st_mtime)

    def count(self) -> int:
        return len(list(self.folder.glob("*.batch")))

    def read(self) -> list[Order]:
        return [_read_order(path) for path in sorted(self.folder.glob("*.batch"))]

    def save(self, order: Order) -> None:
        fields = {"version": FORMAT_VERSION, **asdict(order)}
        del fields["name"]
        write_output(self.path_of(order), json.dumps(fields, indent=1) + "\n")

    def delete(self, order: Order) -> None:
        self.path_of(order).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # It has other orders.
            self.folder.rmdir()

    def forget(self, order: Order, request_ids: Collection[str]) -> None:
        """Take requests out of an order as it is on disk now, and delete it if none is left."""
        if not self.path_of(order).exists():
            return
        stored = _read_order(self.path_of(order))
        left = [request_id for request_id in stored.requests if request_id not in request_ids]
        if not left:
            self.delete(stored)
        elif left != stored.requests:
            stored.requests = left
            self.save(stored)


def _read_order(path: Path) -> Order:
    try:
        fields = json.loads(read_text(path))
        if fields.pop("version") > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later release of pytest-perspectivegap. Upgrade to collect it.")
        order = Order(**fields, name=path.stem)
        if not (isinstance(order.requests, list) and all(isinstance(name, str) for name in order.requests)):
            raise TypeError
    except (ValueError, TypeError, KeyError, AttributeError):
        # To skip it would be to buy its requests again.
        raise InputError(
            f"{path} notes a batch that was paid for, and is damaged. Restore it, or delete it to pay again."
        ) from None
    return order
