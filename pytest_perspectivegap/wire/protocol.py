"""`Protocol`: all that we know of one provider's API. Each file in `protocols/` defines one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .answers import Tokens
from .call import Operation
from .fields import Vocabulary
from .parsed import Ending, ParsedResponse
from .usage import ProviderUsage


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The paths and fields of one API.

    Gateways and frameworks mix the protocols' fields, and no two protocols give one name different meanings. So the
    tables of all protocols are merged, and a protocol lists only what is its own. `protocols/ollama.py` is the
    shortest example.
    """

    name: str
    """What messages call it."""

    # Where requests go.
    hosts: Sequence[str] = ()
    """Patterns for the hosts that serve models, as `host` or `host:port`."""
    paths: Mapping[str, Operation]
    """By a pattern for the end of the path, what a request does. A group in the pattern is the id of what it is for."""
    model_in_path: str | None = None
    """A pattern whose one group is the model's name."""
    needs_no_model: Callable[[str, Mapping[str, Any]], bool] | None = None
    """Takes a path and a body, and says whether the request goes to a model although it names none."""
    stored_prompt_path: str | None = None
    """A pattern for paths that name a prompt which the provider keeps."""

    # What requests hold.
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    """The names of its fields, and how each is read. A string in any field that is not listed counts as received."""
    output_limits: Sequence[str] = ()
    """The fields that limit the length of an answer."""
    sample_counts: Sequence[str] = ()
    """The fields that ask for several answers."""
    extra_passes: Sequence[str] = ()
    """The fields that let the provider run the model again within one request, and bill for it."""
    tier_fields: Mapping[str, str] = field(default_factory=dict)
    """The fields, in a request or a response, that select another price; and whether by service, speed or region."""

    # What responses hold.
    split_stream: Callable[[bytes], list[Any] | None] | None = None
    """Returns the events of a stream in the protocol's own binary framing, or None for any other body."""
    owns_event: Callable[[dict[str, Any]], bool]
    """Says whether a whole response, or an event of a stream, is in this protocol."""
    read_event: Callable[[ParsedResponse, dict[str, Any]], dict[str, Any] | None]
    """Adds an event's content to the response. If the id, model and usage are in an inner object, returns that."""
    endings: Mapping[Ending, Sequence[str]]
    """The finish reasons, in lower case, by what they mean."""
    count_tokens: Callable[[ProviderUsage], Tokens]
    """Reads its own fields of a usage. Every protocol's is called, and the largest count of each kind is taken."""
