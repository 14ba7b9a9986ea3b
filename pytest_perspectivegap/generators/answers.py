"""From what a generator returns to what a scorer reads."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from ..benchmark.types import Brief
from ..errors import NoAnswerError
from ..scoring.paper.writing import as_markdown

_COLLECTIONS = (list, tuple, set, frozenset)


@dataclass(frozen=True)
class GeneratorAnswer:
    """The text that is scored, and each role's prompt if the generator gave them apart."""

    response: str
    prompts: Mapping[str, str] | None = None


def read_answer(brief: Brief, returned: object) -> GeneratorAnswer:
    if isinstance(returned, str):
        return GeneratorAnswer(str(returned))
    if not isinstance(returned, Mapping):
        raise _wrong_type(f"a value of type {type(returned).__name__}")
    by_role = {role: _plain(role, value) for role, value in returned.items()}
    if brief.task == "role_assignment":
        return GeneratorAnswer(json.dumps(by_role, ensure_ascii=False))
    texts = {fragment.id: fragment.text for fragment in brief.fragments}
    prompts = {
        str(role): str(value) if isinstance(value, str) else "\n\n".join(texts.get(each, each) for each in value)
        for role, value in by_role.items()
    }
    return GeneratorAnswer(as_markdown(prompts), prompts)


def _plain(role: object, value: object) -> str | list[str]:
    if not isinstance(role, str):
        raise _wrong_type(f"a mapping with a key of type {type(role).__name__}")
    if isinstance(value, str):
        return value
    if not isinstance(value, _COLLECTIONS):
        raise _wrong_type(f"a mapping with a value of type {type(value).__name__}")
    if odd := [each for each in value if not isinstance(each, str)]:
        raise _wrong_type(f"a mapping with a list that holds a value of type {type(odd[0]).__name__}")
    return sorted(value) if isinstance(value, set | frozenset) else list(value)


def _wrong_type(what: str) -> NoAnswerError:
    return NoAnswerError(
        f"The generator returned {what}. It must return text, or a mapping from each role to a list of fragment ids "
        f"or to that role's prompt."
    )
