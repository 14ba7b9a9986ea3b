"""The scoreboard as plain lines."""

from collections import Counter

from ..analysis.summary import Summary
from ..results import Run
from . import wording

_MOST_LISTED = 3


def scoreboard(run: Run, summary: Summary) -> list[str]:
    """Return the lines that say what was run, how it scored and what it cost."""
    lines = [wording.title(run.provenance)]
    if summary.tasks:
        if not summary.complete:
            lines.append("Figures for the answered items only:")
        lines += _metric_lines(summary)
    lines += wording.commonest_mistakes(summary)
    lines.append(wording.headline(summary))
    if summary.complete:
        lines.append(wording.standing(summary))
    lines.append(wording.incidents(summary))
    lines += wording.judge_findings(run)

    usage = summary.usage
    if usage.live_calls or usage.replayed_calls:
        lines.append(wording.spending(usage))
    lines += wording.lost_attempts(usage)
    if run.provenance.scorer == "paper":
        lines += _blind_spots(run)
    return lines


def _metric_lines(summary: Summary) -> list[str]:
    lines = []
    for name, *cells in wording.metrics_table(summary):
        line = f"{name:<20}"
        for cell in cells:
            line += f"{cell:>24}"
        lines.append(line)
    return lines


def _blind_spots(run: Run) -> list[str]:
    """List the scorer's notes on items that passed. Such an item prints nothing itself."""
    notes = []
    for result in run.results:
        if result.score and result.passed:
            for note in result.score.notes:
                notes.append(f"{result.key}: {note}")
    return wording.listed("Passed through a blind spot", notes, _MOST_LISTED)


def error_causes(run: Run) -> list[str]:
    """List each distinct cause of an error once, the commonest first."""
    counts: Counter[str] = Counter()
    for result in run.results:
        if result.error:
            first_line = result.error.partition("\n")[0]
            counts[first_line] += 1
    causes = [f"{count} x {cause}" for cause, count in counts.most_common()]
    return wording.listed("Causes of errors", causes, _MOST_LISTED)
