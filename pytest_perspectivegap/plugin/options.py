"""The options and ini keys. Every pytest run imports this module, so it imports nothing."""

from typing import Any

import pytest

SINGLE = {
    "model": ("NAME", "a litellm model name, such as openai/gpt-5.5"),
    "api_base": ("URL", "the endpoint (the provider's own)"),
    "api_key_env": ("VAR", "the variable that holds the key (litellm's for that provider)"),
    "dataset": ("official|starter|PATH", "PATH is a rendered JSONL, a scenario file or a folder of them (official)"),
    "wording": ("ours|paper", "the task's instructions around scenario files (ours)"),
    "scorer": ("paper|robust", "the scorer (paper on the official set, robust on any other)"),
    "tokenizer": ("PATH", "a local tokenizer.json for the paper scorer (the hub's, cached)"),
    "sample": ("N", "run N scenarios, always the same ones, spread over the topologies"),
    "distractors": ("DIR", "the pool of distractors (the data set's own)"),
    "distractor_count": ("N", "how many distractors to inject (1)"),
    "repeats": ("N", "independent samples of each item (1)"),
    "cassettes": ("DIR", "where recordings are kept (cassettes, under rootdir)"),
    "record": ("missing|none|all", "call for what is not recorded, never, or for everything (missing)"),
    "generator": (
        "MODULE:FUNCTION",
        "also FILE.py:FUNCTION, scratchpad, few-shot, copy-all, random or keyword",
    ),
    "system_prompt": ("FILE", "a system prompt to send with each request"),
    "template": ("FILE", "a Jinja2 template to send in place of the benchmark's prompt"),
    "judge": ("MODEL", "a model that looks for the paraphrases and translations that the robust scorer misses"),
    "judge_api_base": ("URL", "the judge's endpoint (its provider's own)"),
    "judge_api_key_env": ("VAR", "the variable that holds the judge's key (litellm's for its provider)"),
    "judge_price": ("INPUT,OUTPUT", "US dollars for a million of the judge's tokens (litellm's price)"),
    "baseline": ("FILE", "gate against this baseline"),
    "fail_under": ("RATE", "fail if the combined pass rate is lower, as 0.55 or with a percent sign"),
    "max_drop": ("RATE", "fail if the combined pass rate is more than this below the baseline's"),
    "concurrency": ("N", "requests in flight (the number of xdist workers, else 1)"),
    "rpm": ("N", "requests a minute, for the whole run"),
    "max_cost": ("USD", "stop before the run could spend more"),
    "price": ("INPUT,OUTPUT", "US dollars for a million tokens (litellm's price for the model)"),
    "timeout": ("SECONDS", "for one request (600)"),
    "retries": ("N", "for one request (8)"),
    "label": ("TEXT", "the run's name in tables and pages (its model and generator)"),
    "html": ("FILE", "write the report as one page"),
    "markdown": ("FILE", "write the scoreboard and the verdict as Markdown"),
    "show_misses": ("N", "how many misses the terminal explains; -v explains all (3)"),
}
REPEATABLE = {
    "param": ("KEY=VALUE", "a request parameter; VALUE is JSON or else a string (max_tokens=16000)"),
    "judge_param": ("KEY=VALUE", "a parameter of the judge's requests (max_tokens=16000)"),
    "task": ("TASK", "role_assignment or prompt_writing (both)"),
    "seed": ("N", "shuffle seeds (1,42)"),
    "scenario": ("ID", "scenarios (all)"),
    "topology": ("NAME", "topologies, by name or alias (all)"),
    "example": ("SCENARIO", "a worked example for few-shot (one of another topology)"),
}
FLAGS = {
    "stream": "ask for streamed answers from the start, for a gateway that closes silent connections",
    "update_baseline": "write the baseline instead of gating against it",
    "dry_run": "count and price the requests that would be made, and make none",
    "allow_misses": "with no gate, report the suite's misses without failing the run",
}
NAMES = (*SINGLE, *REPEATABLE, *FLAGS)

# From pytest 9.2 on, a key may be text or a number, so that a native TOML table can say `pg_sample = 3`.
_SINGLE_TYPE: Any = str | int | float if pytest.version_tuple >= (9, 2) else "string"


def flag(name: str) -> str:
    return f"--pg-{name.replace('_', '-')}"


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("perspectivegap", "PerspectiveGap (defaults are in parentheses)")
    group.addoption("--pg", action="store_true", help="add the built-in suite to the run")
    for name, (metavar, text) in SINGLE.items():
        group.addoption(flag(name), metavar=metavar, help=text)
        parser.addini(f"pg_{name}", f"as {flag(name)}", type=_SINGLE_TYPE, default=None)
    for name, (metavar, text) in REPEATABLE.items():
        group.addoption(flag(name), metavar=metavar, action="append", help=f"{text}; repeatable")
        parser.addini(f"pg_{name}", f"as {flag(name)}, one a line", type="linelist", default=None)
    for name, text in FLAGS.items():
        group.addoption(flag(name), action="store_true", default=None, help=text)
        parser.addini(f"pg_{name}", f"as {flag(name)}", type="bool", default=None)
