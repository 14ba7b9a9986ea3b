"""What the page calls things."""

TASKS = {"role_assignment": "Role assignment", "prompt_writing": "Prompt writing", "combined": "Both tasks"}

METRICS = {
    "strict_pass": ("Pass rate", "Answers with nothing missing and nothing leaked"),
    "net_match_score": ("Net match", "Right fragments minus missing and leaked ones, as a share of those needed"),
    "required_coverage": ("Required coverage", "How much of what the roles need they were given"),
    "boundary_precision": ("Boundary precision", "How much of what the roles were given they need"),
    "distractor_leakage": ("Distractor leakage", "How often a role was given a fragment that no role needs"),
    "overall_leakage": ("Overall leakage", "How often a role was given any fragment that is not for it"),
}

LEAKAGES = {"distractor_leakage": "distractor leaks per answer", "overall_leakage": "leaks per answer"}
"""These metrics are counts per answer. The others are shares."""

RULES = {
    "never_leak": "A never_leak fragment leaked",
    "regressed": "The code made items worse",
    "test": "The new answers are worse",
    "fail_under": "The pass rate is too low",
    "max_drop": "The pass rate fell too far",
    "incomplete": "The run did not finish",
    "new_miss": "New items missed",
    "skipped": "Baseline items were skipped",
    "rescored": "The scorer changed",
    "undecided": "Too few samples to decide",
    "unwritable": "The baseline was not written",
}


def failure_mode(mode: str) -> str:
    return mode.replace("out_of_role", "out-of-role").replace("_", " ").capitalize()


def average(count: float) -> str:
    """Write a count per answer, with enough places that a rare leak does not read as none."""
    if count >= 1:
        return f"{count:,.1f}"
    return f"{count:.2f}" if count >= 0.01 else f"{count:.1g}"
