"""What the page calls things."""

TASKS = {"role_assignment": "Role assignment", "prompt_writing": "Prompt writing", "combined": "Combined"}

METRICS = {
    "strict_pass": ("Strict pass", "answers with nothing missing and nothing leaked"),
    "net_match_score": ("Net match", "right less missing and leaked, as a share of what is needed"),
    "required_coverage": ("Required coverage", "of what is needed, how much was given"),
    "boundary_precision": ("Boundary precision", "of what was given, how much is needed"),
    "distractor_leakage": ("Distractor leakage", "distractors given per answer; lower is better, may exceed 100%"),
    "overall_leakage": ("Overall leakage", "leaks of any kind per answer; lower is better, may exceed 100%"),
}

# In the order that the page lists them: regressions first.
CHANGES = {
    "regressed": "Regressed",
    "lost": "Stopped passing",
    "worse": "More mistakes",
    "gained": "Started passing",
    "better": "Fewer mistakes",
    "unpaired": "Not paired",
    "same": "No change",
}


def failure_mode(mode: str) -> str:
    return mode.replace("out_of_role", "out-of-role").replace("_", " ").capitalize()
