"""Plain titles for the settings and the figures that charts and printed tables name."""

from ..benchmark.types import TASKS

_TITLES = {
    "strict_pass": "Pass rate",
    "net_match_score": "Net match",
    "distractor_count": "Number of distractors",
    "role_count": "Number of roles",
    "scenarios": "Number of scenarios",
    "dataset": "Data set",
    "answered": "Answers (n)",
    "answers": "Answers (n)",
}


def of_setting(name: str) -> str:
    """Return the title of a setting such as `distractor_count` or `param.reasoning_effort`."""
    if name in _TITLES:
        return _TITLES[name]
    words = name.removeprefix("param.").replace("_", " ").replace(".", " ")
    return words[:1].upper() + words[1:]


def of_column(name: str) -> str:
    """Return the title of a table's column: a setting, a figure, or a task's metric as in `prompt_writing.x`."""
    task, _, metric = name.partition(".")
    if task in TASKS and metric:
        return f"{of_setting(task)}: {of_setting(metric).lower()}"
    return of_setting(name)
