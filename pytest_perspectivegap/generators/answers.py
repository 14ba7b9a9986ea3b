"""From what a generator returns to what a scorer reads."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._support.text import excerpt
from ..benchmark.types import Brief, Fragment
from ..errors import NoAnswerError
from ..scoring.paper.writing import as_markdown

_COLLECTIONS = (list, tuple, set, frozenset)


@dataclass(frozen=True)
class GeneratorAnswer:
    """The text that is scored, and each role's prompt if the generator gave them apart."""

    response: str
    prompts: Mapping[str, str] | None = None


def read_answer(brief: Brief, returned: object) -> GeneratorAnswer:
    """Return what is to be scored. Raise `NoAnswerError` if the generator returned something else than an answer."""
    if isinstance(returned, str):
        return GeneratorAnswer(str(returned))
    if not isinstance(returned, Mapping):
        raise _wrong_type(f"a value of type {type(returned).__name__}")

    by_role = {}
    for role, value in returned.items():
        if not isinstance(role, str):
            raise _wrong_type(f"a mapping with a key of type {type(role).__name__}")
        by_role[str(role)] = _text_or_ids(brief, role, value)
    if brief.task == "role_assignment":
        return GeneratorAnswer(json.dumps(by_role, ensure_ascii=False))

    texts = {fragment.id: fragment.text for fragment in brief.fragments}
    prompts = {}
    for role, given in by_role.items():
        if isinstance(given, str):
            prompts[role] = str(given)
        else:
            # A member that is no fragment's id is a piece of the prompt.
            prompts[role] = "\n\n".join(texts.get(member, member) for member in given)
    return GeneratorAnswer(as_markdown(prompts), prompts)


def _text_or_ids(brief: Brief, role: str, value: object) -> str | list[str]:
    """Return what a role was given as its prompt's text, or as a list of fragment ids."""
    if isinstance(value, str):
        return value
    if not isinstance(value, _COLLECTIONS):
        raise _wrong_type(f"a mapping with a value of type {type(value).__name__}")
    members = list(value)
    others = [member for member in members if not isinstance(member, str)]
    if not others:
        if isinstance(value, set | frozenset):
            members.sort()
        return members

    wrong_member = _wrong_type(f"a mapping with a list that holds a value of type {type(others[0]).__name__}")
    if brief.task == "role_assignment" or any(isinstance(member, Fragment) for member in others):
        raise wrong_member
    try:
        return _text_of_messages(role, members)
    except TypeError:
        raise wrong_member from None


def _text_of_messages(role: str, messages: Sequence[object]) -> str:
    """Return all the text that a model would get from a role's chat messages."""
    from ..wire.chat_messages import read_chat_messages  # Few generators need the readers of all the protocols.

    texts = []
    for part in read_chat_messages(messages):
        if part.unreadable:
            raise NoAnswerError(
                f"The generator's messages for {excerpt(role)} hold {excerpt(part.unreadable)}, so it cannot be "
                f"known what the role received. Return only what is text."
            )
        if part.text:
            texts.append(part.with_name(part.text))
    return "\n\n".join(texts)


def _wrong_type(what: str) -> NoAnswerError:
    return NoAnswerError(
        f"The generator returned {what}. It must return text, or a mapping from each role to a list of fragment ids "
        f"or, in the task prompt_writing, to that role's prompt or chat messages."
    )
