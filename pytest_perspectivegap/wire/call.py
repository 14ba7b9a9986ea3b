"""`ModelCall`: what one request gave a model and what the model wrote, the same in every protocol."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["system", "user", "assistant", "reasoning", "tool call", "tool result", "tool description", "setting"]
"""Where a part stands. A "setting" is any other field of the request, such as a schema or a field that is new to us."""

Operation = Literal[
    "generate",  # A turn of a conversation: the model reads the input and answers.
    "process",  # Text goes to a model that is no agent: embeddings, moderation, reranking, speech, a count of tokens.
    "store",  # The provider keeps the input for later turns: a conversation, or a cached prompt.
    "retrieve",  # The client collects the answer to an earlier turn, which ran in the background.
    "unknown",  # The request names a model, in a protocol that we cannot read.
]


@dataclass(frozen=True)
class Part:
    """One piece of a request or a response: a message's text, a tool call, a tool's result, and so on."""

    kind: Kind
    text: str = ""
    tool: str = ""
    """The tool that the part describes, calls or came from. For a setting, the name of its field."""
    unreadable: str = ""
    """What the model gets here that is not in `text`, such as "an image". Empty if `text` is all."""
    reference: str = ""
    """Identifies the unreadable content, so that it is recognised when a later request sends it back."""
    call_id: str = field(default="", compare=False)
    """Links a tool's result to its call."""
    in_message: bool = field(default=False, compare=False)
    """Whether a setting or a tool's description stands inside a message, and not beside the messages."""

    @property
    def is_in_conversation(self) -> bool:
        """Whether the part belongs to a message, and so to the history that a later turn may inherit."""
        return self.in_message or self.kind not in ("tool description", "setting")

    def with_name(self, text: str) -> str:
        """Put the tool's name before this part's text, if the model reads it here."""
        if self.kind in ("tool description", "tool call"):
            return f"{self.tool}\n{text}"
        return text


@dataclass(frozen=True)
class ModelInput:
    """What one request gives the model. `parts` holds every string of the request that a model may read."""

    parts: tuple[Part, ...] = ()
    continues: tuple[str, ...] = ()
    """Ids and tokens that stand for earlier turns, which the provider keeps and the request does not repeat."""
    conversation: str | None = None
    """The id of the provider's conversation, to which this turn is added."""
    references: tuple[str, ...] = ()
    """The ids of single items that the provider keeps."""
    instruction_count: int = 0
    """How many of the first parts are instructions for this turn alone, which a later turn does not inherit."""
    compacts: bool = False
    """Whether the request only asks for a summary of the conversation, to be sent in its place from now on."""


@dataclass(frozen=True)
class ModelOutput:
    """What one response holds."""

    parts: tuple[Part, ...] = ()
    """What the model wrote. A part of the kind "tool result" came from a tool that the provider ran."""
    id: str | None = None
    continuation_tokens: tuple[str, ...] = ()
    """Signatures and other opaque strings with which a later request may continue this turn, as it may with `id`."""
    items: Mapping[str, tuple[Part, ...]] = field(default_factory=dict, hash=False)
    """By id, the items that a later request may refer to."""
    finished: bool = True
    """False if the provider goes on writing in the background."""


@dataclass(frozen=True, repr=False)
class ModelCall:
    """One request to a model, and its response. Nothing in it is redacted."""

    operation: Operation
    model: str | None
    input: ModelInput
    output: ModelOutput | None
    """None if no response came, or if the response is an error."""
    body: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The JSON that was sent, for a user's function that recognises a role."""


def text_of(parts: Iterable[Part], *kinds: Kind) -> str:
    """Join the text of the parts that are of these kinds."""
    texts = [part.text for part in parts if part.kind in kinds and part.text]
    return "\n\n".join(texts)
