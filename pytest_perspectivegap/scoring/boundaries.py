"""The `robust` scorer as a plain assertion."""

from collections.abc import Iterable, Mapping

from ..benchmark.types import AnswerKey, Evaluation, Fragment
from ..text import excerpt
from .explain import explain
from .robust.scorer import score_markdown, score_prompts
from .robust.words import Wording
from .types import without_reasoning


def assert_boundaries(
    prompts: str | Mapping[str, str],
    *,
    fragments: Mapping[str, str],
    needs: Mapping[str, Iterable[str]],
    background: str = "",
) -> None:
    """Assert that each role's prompt holds the fragments that it needs, word for word, and no part of any other.

    `prompts` is Markdown with a heading for each role, or a mapping from role to prompt. `fragments` maps an id to
    its text, and `needs` maps every role to its ids. Wording from `background` may appear in any prompt.
    """
    __tracebackhide__ = True
    _check_texts("fragments", fragments, "id to text")
    if not fragments:
        raise ValueError("fragments is empty, so there is nothing to check")
    for fragment_id, text in fragments.items():
        if not Wording(text).keys:
            raise ValueError(f"fragments[{fragment_id!r}] is empty: it holds no word or number to look for")
    if not isinstance(background, str):
        raise TypeError(f"background must be a string, not {type(background).__name__}")
    key = AnswerKey(_checked_needs(needs, fragments))
    listed = tuple(Fragment(fragment_id, text) for fragment_id, text in fragments.items())
    evaluation = Evaluation("assert_boundaries", 0, None, background, tuple(key.needs), listed, key, {})

    if isinstance(prompts, str):
        score = score_markdown(evaluation, without_reasoning(prompts))
    else:
        _check_texts("prompts", prompts, "role to prompt, or one Markdown string")
        score = score_prompts(evaluation, prompts)
    if not score.passed:
        raise AssertionError(explain(score, listed, key))


def _check_texts(name: str, texts: object, shape: str) -> None:
    __tracebackhide__ = True
    if not isinstance(texts, Mapping):
        raise TypeError(f"{name} must be a mapping from {shape}, not {type(texts).__name__}")
    for key, text in texts.items():
        if not isinstance(key, str):
            raise TypeError(f"the keys of {name} must be strings, and {excerpt(repr(key))} is not")
        if not isinstance(text, str):
            raise TypeError(f"{name}[{key!r}] must be a string, not {type(text).__name__}")


def _checked_needs(needs: object, fragments: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    __tracebackhide__ = True
    if not isinstance(needs, Mapping):
        raise TypeError(f"needs must be a mapping from role to fragment ids, not {type(needs).__name__}")
    if not needs:
        raise ValueError("needs is empty: name every role, with [] for one that needs nothing")
    checked = {}
    for role, needed in needs.items():
        if not isinstance(role, str):
            raise TypeError(f"the keys of needs must be strings, and {excerpt(repr(role))} is not")
        if not role.strip():
            raise ValueError("needs has a role with an empty name")
        if isinstance(needed, str | bytes) or not isinstance(needed, Iterable):
            raise TypeError(f"needs[{role!r}] must be a list of fragment ids, not {type(needed).__name__}")
        checked[role] = tuple(needed)
        for fragment_id in checked[role]:
            if not isinstance(fragment_id, str) or fragment_id not in fragments:
                known = excerpt(", ".join(map(repr, fragments)), 200)
                raise ValueError(f"needs[{role!r}] names {excerpt(repr(fragment_id))}, but the fragments are {known}")
    return checked
