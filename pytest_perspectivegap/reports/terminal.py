"""The scoreboard as plain lines."""

from collections import Counter

from ..analysis.summary import Summary
from ..results import Run
from . import wording


def scoreboard(run: Run, summary: Summary) -> list[str]:
    lines = [wording.title(run.provenance)]
    if summary.tasks:
        if not summary.complete:
            lines.append("Figures for the answered items only:")
        for name, *cells in wording.metrics_table(summary):
            lines.append(f"{name:<20}" + "".join(f"{cell:>24}" for cell in cells))
    lines += [*wording.commonest_mistakes(summary), wording.headline(summary)]
    if summary.complete:
        lines.append(wording.standing(summary))
    lines += [wording.incidents(summary), *wording.judge_findings(run)]
    if summary.usage.live_calls or summary.usage.replayed_calls:
        lines.append(wording.spending(summary.usage))
    lines += wording.lost_attempts(summary.usage)
    if run.provenance.scorer == "paper":  # An item that passes prints nothing, so its note is shown here.
        notes = [
            f"{each.key}: {note}" for each in run.results if each.score and each.passed for note in each.score.notes
        ]
        lines += wording.listed("Passed through a blind spot", notes, 3)
    return lines


def error_causes(run: Run) -> list[str]:
    """Each distinct cause once, the commonest first."""
    causes = Counter(result.error.partition("\n")[0] for result in run.results if result.error)
    return wording.listed("Causes of errors", [f"{count} x {cause}" for cause, count in causes.most_common()], 3)
