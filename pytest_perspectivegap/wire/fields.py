"""Reading a request so that no string in it is skipped.

A protocol's reader takes from a `Fields` object what it understands. Whatever it leaves becomes a part of the kind
"setting", unless the `Vocabulary` says that no model reads it.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._support.digests import digest
from .._support.plain_data import map_strings, parse_json
from .call import Kind, Part
from .json_values import as_list, as_text, camel_case, is_empty, snake_case, strings_by_path
from .opaque import is_opaque, without_bytes, without_long_opaque_text
from .parts import sealed, server_tool, text_part, tool_result

Reader = Callable[["Fields"], Iterable[Part]]

EARLIER_TURNS = "earlier turns, which the provider keeps"
"""Marks the part for a field in `Vocabulary.state`. Its reference is the id or the token."""

_KIND_OF_ROLE: dict[str, Kind] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "model": "assistant",
    "tool": "tool result",
    "function": "tool result",
}
_KNOWN_ROLES = {*_KIND_OF_ROLE, "user", "human", "ai", ""}
_ONE_WORD = re.compile(r"\S+")
_NUMERIC_SETTING = re.compile(
    r"tokens|temperature|penalty|seed|index|budget|logprobs|timeout|threshold|count$|length$|^(n|top|max|min|num)(_|$)"
)
# A field of this name that we have never met most likely points to something at the provider.
_NAMES_STATE = re.compile(
    r"(continu|resum|cache|thread|state|previous|conversation|encrypted)[\w.]*(token|[_.]id|handle|content)$"
)
_SHORTEST_SIGNATURE = 50  # Gemini accepts shorter stand-ins, such as skip_thought_signature_validator.


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """The names that requests use, in snake case. Their camel-case spellings are read too.

    An entry of `labels`, `unread` or `state` may be `section.field`, and then applies only in that section.
    """

    instructions: Sequence[str] = ()
    """The request's fields for the system prompt."""
    histories: Sequence[str] = ()
    """The request's fields for messages."""
    request_readers: Sequence[Reader] = ()
    """Each reads some of the request's other fields."""
    message_fields: Mapping[str, Reader] = field(default_factory=dict)
    """By a field that a message may have beside its content, the reader of that field and those that go with it."""
    typed_blocks: Mapping[str, Reader] = field(default_factory=dict)
    """The readers of content blocks, by the block's `type`."""
    keyed_blocks: Mapping[str, Reader] = field(default_factory=dict)
    """The readers of content blocks that have no `type`, by the field that such a block has."""
    tools: Mapping[str, Reader] = field(default_factory=dict)
    """The readers of tools that the client runs, by a pattern for the `type` or, if it has none, for a field."""

    settings: Sequence[str] = ()
    """Fields that the model is known to read, such as a schema."""
    sections: Sequence[str] = ()
    """Objects that only group other fields."""
    labels: Sequence[str] = ()
    """Fields that hold an id, or one of the protocol's own words. They are skipped if they hold just one word."""
    unread: Sequence[str] = ()
    """Fields beside the messages that no model reads, whatever they hold."""
    unread_in_messages: Sequence[str] = ()
    """The same, inside a message."""
    signatures: Sequence[str] = ()
    """Fields from which the provider restores a model's full reasoning."""
    state: Sequence[str] = ()
    """Fields that stand for earlier turns, which the provider keeps."""

    def holds_token(self, path: str) -> bool:
        """Say whether the field at this snake-case path stands for something that only the provider can read."""
        name = path.rpartition(".")[2]
        if name in self.signatures:
            return True
        return name not in self.labels and bool(_NAMES_STATE.search(path))


class Fields:
    """One JSON object of a request. Each field is taken once, and `leftovers` reports those that nobody took."""

    def __init__(
        self, data: Mapping[str, Any], kind: Kind, vocabulary: Vocabulary, path: str = "", *, in_message: bool = False
    ) -> None:
        self.data = data
        self.kind = kind
        """The kind of the text in this object, as far as the message around it says."""
        self._vocabulary = vocabulary
        self._path = path
        self._in_message = in_message
        self._left = dict(data)
        self._children: list[Fields] = []

    @property
    def type(self) -> str:
        return str(self.data.get("type") or "")

    def get(self, name: str) -> Any:
        """Return a field's value without taking it."""
        return self._left.get(name if name in self._left else camel_case(name))

    def take(self, name: str) -> Any:
        return self._left.pop(name if name in self._left else camel_case(name), None)

    def take_first(self, *names: str) -> Any:
        """Take the first of these fields that has a value."""
        for name in names:
            if self.get(name) is not None:
                return self.take(name)
        return None

    def take_string(self, *names: str) -> str:
        """Take the first of these fields that holds a string."""
        for name in names:
            value = self.get(name)
            if value and isinstance(value, str):
                return str(self.take(name))
        return ""

    def take_rest(self, but: Container[str] = ()) -> dict[str, Any]:
        """Take all remaining fields but those named."""
        rest = {name: value for name, value in self._left.items() if name not in but}
        for name in rest:
            del self._left[name]
        return rest

    def take_copy_of(self, text: object, name: str) -> None:
        """Take a field in which an SDK repeats a JSON text in parsed form."""
        if name in self._left and isinstance(text, str) and self._left[name] == parse_json(text):
            del self._left[name]

    def child(self, name: str) -> "Fields":
        """Take an object. If the field holds none, the result is empty."""
        data = self.take(name) if isinstance(self.get(name), dict) else {}
        return self._adopt(name, data)

    def children(self, name: str) -> list["Fields"]:
        """Take a list of objects. A field that holds anything else is left."""
        members = self.get(name)
        if not isinstance(members, list) or not all(isinstance(member, dict) for member in members):
            return []
        return [self._adopt(name, member) for member in self.take(name)]

    def content(self, *names: str, kind: Kind | None = None) -> list[Part]:
        """Take fields that hold text, messages or content blocks, and read them."""
        parts: list[Part] = []
        for name in names:
            value = self.take(name)
            if value is not None:
                parts += read_content(value, kind or self.kind, self._vocabulary)
        return parts

    def tools(self, name: str) -> list[Part]:
        """Take a list of tools, and read it."""
        parts: list[Part] = []
        for tool in self.children(name):
            parts += _read_tool(tool, self._vocabulary)
        return parts

    def file(self, description: str) -> Part:
        """Take the bytes of the file in this object. Its title, name and address are left, to be read as text."""
        self._left = without_bytes(self._left)
        return Part(self.kind, unreadable=description, reference=digest(self.data))

    def leftovers(self) -> list[Part]:
        """Return a part for each field that was not taken, here and in the objects that were taken from here."""
        parts: list[Part] = []
        unread = self._vocabulary.unread_in_messages if self._in_message else self._vocabulary.unread
        for name, value in self._left.items():
            if not is_empty(value) and not _is_listed(self._path + snake_case(name), unread):
                parts += _read_leftover(self._path, name, value, self._vocabulary, self._in_message)
        for child in self._children:
            parts += child.leftovers()
        return parts

    def _adopt(self, name: str, data: Mapping[str, Any]) -> "Fields":
        child = Fields(data, self.kind, self._vocabulary, f"{self._path}{name}.", in_message=self._in_message)
        if data:
            self._children.append(child)
        return child


# Messages and content blocks.


def read_content(content: object, kind: Kind, vocabulary: Vocabulary) -> list[Part]:
    """Read text, a message, a content block or a list of them. `kind` applies where they name no role."""
    if isinstance(content, dict):
        return _read_object(Fields(content, kind, vocabulary, in_message=True), vocabulary)
    if not isinstance(content, list):
        return text_part(kind, content)
    if kind == "user" and content and all(type(member) is int for member in content):
        return [Part(kind, unreadable="text as the numbers of its tokens", reference=digest(content))]
    parts: list[Part] = []
    for member in content:
        parts += read_content(member, kind, vocabulary)
    return parts


def _read_object(fields: Fields, vocabulary: Vocabulary) -> list[Part]:
    is_message = "role" in fields.data or "parts" in fields.data
    if is_message and fields.type in ("", "message"):
        parts = _read_message(fields, vocabulary)
    elif fields.type:
        parts = list(vocabulary.typed_blocks.get(fields.type, unknown_block)(fields))
    else:
        parts = _read_keyed_block(fields, vocabulary)
    parts += fields.leftovers()
    return [part if part.is_in_conversation else replace(part, in_message=True) for part in parts]


def _read_message(message: Fields, vocabulary: Vocabulary) -> list[Part]:
    if message.kind != "system":  # Gemini's system instruction may have the role "user".
        message.kind = _KIND_OF_ROLE.get(str(message.get("role")), message.kind)
    message.take_copy_of(message.get("content"), "parsed")
    parts = message.content("content", "parts", "refusal")
    role = message.get("role")
    if isinstance(role, str):
        message.take("role")
        if role not in _KNOWN_ROLES:  # A chat template may spell out any role.
            parts.append(Part("setting", role, "role"))
    if message.kind == "tool result":
        parts = tool_result(parts, message.take_string("name", "tool_name"), message.take_string("tool_call_id"))
    for name, reader in vocabulary.message_fields.items():
        if name in message.data and message.get(name):  # An earlier reader may have taken it.
            parts += reader(message)
    return parts


def _read_keyed_block(block: Fields, vocabulary: Vocabulary) -> list[Part]:
    names = [snake_case(name) for name, value in block.data.items() if value is not None]
    readers = [vocabulary.keyed_blocks[name] for name in names if name in vocabulary.keyed_blocks]
    parts: list[Part] = []
    for reader in readers:
        parts += reader(block)
    if readers or set(names).issubset(vocabulary.signatures):
        return parts
    return [_unknown_content(block, names[0], block.kind)]


def unknown_block(block: Fields) -> list[Part]:
    """Read a block of a type that we do not know: its text counts, and it may stand for more."""
    from_tool = any(word in block.type for word in ("_call", "tool", "mcp"))
    if from_tool:
        return [replace(_unknown_content(block, block.type, "tool result"), tool=block.type)]
    return [_unknown_content(block, block.type, block.kind)]


def _unknown_content(block: Fields, name: str, kind: Kind) -> Part:
    text = as_text(map_strings(block.take_rest(), without_long_opaque_text))
    return Part(kind, text, unreadable=f"content of the type {name}", reference=digest(block.data))


# Tools.


def _read_tool(tool: Fields, vocabulary: Vocabulary) -> list[Part]:
    if not tool.type and "name" in tool.data:
        return tool_description(tool)
    # A tool that has no type is named by its field. Gemini puts several into one object.
    names = [tool.type] if tool.type else [snake_case(name) for name in tool.data if tool.data[name] is not None]
    parts: list[Part] = []
    for name in names:
        readers = [reader for pattern, reader in vocabulary.tools.items() if re.fullmatch(pattern, name)]
        if readers:
            parts += readers[0](tool)
        elif tool.type or isinstance(tool.get(name), dict | list):
            parts.append(server_tool(name))
    return parts


def tool_description(tool: Fields) -> list[Part]:
    """Read the definition of a tool that the client runs: its description, and then all the rest as JSON."""
    definition = tool.child(tool.type) if isinstance(tool.get(tool.type), dict) else tool
    name = definition.take_string("name") or tool.type
    description = definition.take_string("description")
    rest = definition.take_rest(but=("type", "name", "description", "strict", "cache_control"))
    schema = as_text(rest) if rest else ""
    return [Part("tool description", f"{description}\n{schema}".strip(), name)]


# Readers that several protocols use.


def file_reader(description: str) -> Reader:
    """Return the reader of a block that is an image or another file."""
    return lambda block: [block.file(description)]


def only_leftovers(fields: Fields) -> list[Part]:
    """Read a block that has no content of its own, such as a mark for the cache."""
    return []


# The fields that no reader took.


def _read_leftover(prefix: str, name: str, value: object, vocabulary: Vocabulary, in_message: bool) -> Iterator[Part]:
    known_name = snake_case(name)
    path = prefix + known_name
    if _is_listed(path, vocabulary.labels) and all(map(_is_one_word, as_list(value))):
        return
    if isinstance(value, bool) and name.isidentifier():
        return
    if isinstance(value, int | float) and _NUMERIC_SETTING.search(known_name):
        return

    if _is_listed(path, vocabulary.state) and _is_one_word(value):
        yield Part("setting", tool=path, unreadable=EARLIER_TURNS, reference=str(value))
    elif known_name in vocabulary.signatures and all(map(_is_one_word, as_list(value))):
        yield from _signatures(as_list(value))
    elif known_name in vocabulary.sections and all(isinstance(member, dict) for member in as_list(value)):
        for member in as_list(value):
            yield from Fields(member, "setting", vocabulary, f"{path}.", in_message=in_message).leftovers()
    elif known_name in vocabulary.settings:
        yield Part("setting", as_text(value), prefix + name)
    else:
        yield from _read_unknown_field(prefix, name, value, vocabulary)


def _read_unknown_field(prefix: str, name: str, value: object, vocabulary: Vocabulary) -> Iterator[Part]:
    text = as_text(map_strings(value, without_long_opaque_text))
    yield Part("setting", f"{name}: {text}", prefix + name)
    for path, token in strings_by_path(value, prefix + snake_case(name)):
        if is_opaque(token) or (_is_one_word(token) and vocabulary.holds_token(path)):
            yield sealed(f"whatever the field {path} stands for", token)


def _signatures(signatures: list[str]) -> Iterator[Part]:
    for signature in signatures:
        if len(signature) >= _SHORTEST_SIGNATURE:
            yield sealed("encrypted reasoning", signature)


def _is_listed(path: str, names: Container[str]) -> bool:
    if "." not in path:
        return path in names
    steps = path.split(".")
    return steps[-1] in names or ".".join(steps[-2:]) in names


def _is_one_word(value: object) -> bool:
    return isinstance(value, str) and bool(_ONE_WORD.fullmatch(value))
