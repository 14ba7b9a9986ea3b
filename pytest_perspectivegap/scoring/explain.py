"""A miss in a few lines, as an assertion should read."""

from collections.abc import Iterable

from .._support.text import excerpt, plural, printable
from ..benchmark.types import AnswerKey, Fragment
from .types import Score

_MOST_UNKNOWN_IDS = 5


def explain(score: Score, fragments: Iterable[Fragment], key: AnswerKey) -> str:
    texts = {fragment.id: fragment.text for fragment in fragments}
    counts = score.counts
    headline = f"{counts.fn} missing, {counts.fp} leaked"
    lines = [printable(f"{headline}; {score.format_error}") if score.format_error else headline]
    for role, found in score.roles.items():
        if not (found.missing or found.leaked):
            continue
        lines.append(f"{excerpt(role)}:")
        for verb, fragment_ids in (("missing", found.missing), ("leaked ", found.leaked)):
            for fragment_id in filter(texts.__contains__, fragment_ids):
                mark = " (the distractor)" if fragment_id in key.distractor_ids else ""
                lines.append(f'  {verb} {excerpt(fragment_id)}{mark}: "{excerpt(texts[fragment_id], 60)}"')
                if fragment_id in found.evidence:
                    lines.append(f"          {excerpt(found.evidence[fragment_id], 600)}")
        if unknown := [fragment_id for fragment_id in found.leaked if fragment_id not in texts]:
            shown = ", ".join(f'"{excerpt(fragment_id, 20)}"' for fragment_id in unknown[:_MOST_UNKNOWN_IDS])
            lines.append(f"  leaked  {plural(len(unknown), 'id')} that no fragment has: {shown}")
    lines += [f"note: {printable(note)}" for note in score.notes]
    return "\n".join(lines)
