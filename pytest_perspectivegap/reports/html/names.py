"""What the page calls things."""

from ...gate.wording import RULE_TITLES as RULE_TITLES
from ..wording import LEAKAGES as LEAKAGES, average as average, failure_mode as failure_mode

TASKS = {"role_assignment": "Role assignment", "prompt_writing": "Prompt writing", "combined": "Both tasks"}

METRICS = {
    "strict_pass": ("Pass rate", "Answers with nothing missing and nothing leaked"),
    "net_match_score": ("Net match", "Right fragments minus missing and leaked ones, as a share of those needed"),
    "required_coverage": ("Required coverage", "How much of what the roles need they were given"),
    "boundary_precision": ("Boundary precision", "How much of what the roles were given they need"),
    "distractor_leakage": ("Distractor leakage", "How often a role was given a fragment that no role needs"),
    "overall_leakage": ("Overall leakage", "How often a role was given any fragment that is not for it"),
}
