"""The command line."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..benchmark.topologies import NAMES
from ..errors import InputError

_ANSWERS = (
    "our JSON report, reference predictions, an Inspect log, EvalScope or OpenCompass predictions, or a folder of them"
)
_DATASET = "official, starter, a rendered JSONL, a scenario file or a folder of them"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`")


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="perspectivegap", description="Run PerspectiveGap studies, and work with their results.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, dataset_help: str) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.allow_abbrev = False
        added.add_argument("--dataset", type=_dataset, metavar="NAME|PATH", help=dataset_help)
        return added

    def scoring_command(name: str, summary: str) -> ArgumentParser:
        added = command(name, summary, f"{_DATASET} (our JSON report's own, else official)")
        added.add_argument("answers", nargs="+", type=_path, metavar="ANSWERS", help=_ANSWERS)
        _add_rendering(added)
        added.add_argument(
            "--scorer",
            choices=("paper", "robust"),
            help="(our JSON report's own, else paper on the official set and robust on any other)",
        )
        added.add_argument("--tokenizer", type=_path, metavar="PATH", help="a local tokenizer.json (the hub's, cached)")
        added.add_argument("--model", action="append", metavar="NAME", help="only this model's answers; repeatable")
        return added

    _add_study(command("study", "run the benchmark with several models or settings", f"{_DATASET} (the file's)"))

    score = scoring_command("score", "score answers and print the figures")
    score.add_argument("--out", type=_path, metavar="FILE", help="write the reference's score rows")

    compare = scoring_command("compare", "compare each later run with the first, on the items that they share")
    compare.add_argument("--all", action="store_true", help="list every flipped item (the first 50 each way)")

    report = scoring_command("report", "write the HTML page of the last run, beside the earlier ones")
    report.add_argument("--html", type=_path, required=True, metavar="FILE", help="the page to write")
    report.add_argument("--baseline", type=_path, metavar="FILE", help="show the gate's verdict against this baseline")

    _add_table(scoring_command("table", "make one table over runs"))
    _add_export(scoring_command("export", "write a leaderboard submission"))
    _add_render(command("render", "write the rendered JSONL", f"{_DATASET} (official)"))

    show = command("show", "print one evaluation's prompts and answer key", f"{_DATASET} (official)")
    show.add_argument("evaluation_id", metavar="EVALUATION_ID", help="such as pg_000__seed_1; an item's id works too")
    show.add_argument("--task", choices=("role_assignment", "prompt_writing"), help="only this task's prompt (both)")
    _add_rendering(show)

    check = command("check", "validate scenario files", "what to check, in place of PATH; may be starter")
    check.add_argument("path", nargs="?", type=_path, metavar="PATH", help="a scenario file or a folder of them")
    check.add_argument("--distractors", type=_path, metavar="DIR", help="the pool of distractors (the data set's own)")

    new = command("new", "start a scenario file", "the folder of scenarios in which a bare file name goes")
    new.add_argument("path", type=_path, metavar="PATH", help="the file to write")
    new.add_argument("--topology", default=NAMES[0], metavar="NAME", help=f"{', '.join(NAMES)} (the first)")

    summary = "measure the robust scorer, and a judge, on labelled cases"
    _add_calibrate(commands.add_parser("calibrate", help=summary, description=f"{summary.capitalize()}."))

    fetch = command("fetch", "download the data and the tokenizer for offline use", f"{_DATASET} (official)")
    fetch.add_argument("--tokenizer", type=_path, metavar="PATH", help="check this copy instead of downloading one")

    prune = command("prune", "list or delete recordings that reports did not use", "refuse reports on other data")
    prune.add_argument("reports", nargs="+", type=_path, metavar="REPORT", help="JSON reports of every run to keep")
    prune.add_argument("--cassettes", type=_path, default=Path("cassettes"), metavar="DIR", help="(cassettes)")
    prune.add_argument("--all", action="store_true", help="include other models, other items and newer recordings")
    prune.add_argument("--delete", action="store_true", help="delete what is listed")
    return parser


def _add_study(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=_path, metavar="FILE.toml", help="the study file")
    parser.add_argument("--out", type=_path, metavar="DIR", help="the folder for the reports, the table and the page")
    parser.add_argument("--dry-run", action="store_true", help="count and price the requests, and make none")
    parser.add_argument("--model", action="append", default=[], metavar="NAME", help="(the file's); repeatable")
    parser.add_argument("--max-cost", metavar="USD", help="the cap for the whole study (the file's)")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="replace any setting")


def _add_table(parser: ArgumentParser) -> None:
    subjects = ("run", "topology", "role_count", "fragment", "item")
    parser.add_argument("--by", choices=subjects, default="run", help="what each row is about (run)")
    parser.add_argument("--format", choices=("markdown", "csv", "latex"), help="(by --out's suffix, else markdown)")
    parser.add_argument("--out", type=_path, metavar="FILE", help="the file to write (standard output)")
    parser.add_argument("--task", choices=("role_assignment", "prompt_writing"), help="only this task's items (both)")
    metric_help = "show this metric of each task, or all; repeatable or comma-separated"
    parser.add_argument("--metric", type=_several(str), action="extend", default=[], metavar="NAME", help=metric_help)
    parser.add_argument("--published", action="store_true", help="add the rows of the published leaderboard")


def _add_calibrate(parser: ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.add_argument("cases", nargs="?", type=_path, metavar="CASES.jsonl", help="(30 model-labelled cases)")
    parser.add_argument("--all", action="store_true", help="list every finding that differs from its label")
    parser.add_argument("--judge-param", action="append", metavar="KEY=VALUE", help="a request parameter; repeatable")
    parser.add_argument("--dry-run", action="store_true", help="count and price the requests, and make none")
    for option, metavar, text in (
        ("--judge", "MODEL", "a litellm model name (the rules alone)"),
        ("--judge-api-base", "URL", "the judge's endpoint (its provider's own)"),
        ("--judge-api-key-env", "VAR", "the variable that holds the judge's key (litellm's for its provider)"),
        ("--judge-price", "INPUT,OUTPUT", "US dollars for a million tokens (litellm's price)"),
        ("--cassettes", "DIR", "where recordings are kept (cassettes)"),
        ("--record", "missing|none|all", "call for what is not recorded, never, or for everything (missing)"),
        ("--max-cost", "USD", "stop before the run could spend more"),
        ("--concurrency", "N", "requests in flight (1)"),
        ("--rpm", "N", "requests a minute"),
        ("--timeout", "SECONDS", "for one request (600)"),
        ("--retries", "N", "for one request (8)"),
    ):
        parser.add_argument(option, metavar=metavar, help=text)


def _add_export(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=_path, required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--name", help="the model id to publish (the run's)")
    parser.add_argument("--route", help="the provider or service that answered (the run's)")
    parser.add_argument("--snapshot", help="the model's dated version (the one that the server named)")
    parser.add_argument("--date", type=date.fromisoformat, metavar="YYYY-MM-DD", help="when it ran (the run's)")


def _add_render(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=_path, required=True, metavar="FILE", help="the file to write")
    selectors: tuple[tuple[str, str, Callable[[str], Any], str], ...] = (
        ("--seed", "N", _whole_number, "1 and 42"),
        ("--scenario", "ID", str, "all"),
        ("--topology", "NAME", str, "all"),
    )
    for option, metavar, convert, default in selectors:
        text = f"repeatable or comma-separated ({default})"
        parser.add_argument(option, type=_several(convert), action="extend", default=[], metavar=metavar, help=text)
    parser.add_argument("--sample", type=_at_least(1), metavar="N", help="N scenarios, spread over the topologies")
    _add_rendering(parser)


def _add_rendering(parser: ArgumentParser) -> None:
    parser.add_argument("--distractors", type=_path, metavar="DIR", help="the pool of distractors (the data set's own)")
    parser.add_argument("--distractor-count", type=_at_least(0), metavar="N", help="how many are injected (1)")
    parser.add_argument(
        "--wording", choices=("ours", "paper"), help="the task's instructions for scenario files (ours)"
    )


def _path(text: str) -> Path:
    if not text:
        raise ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))  # noqa: PTH111 - A shell leaves `--out=~/x` alone; pathlib's can raise.


def _dataset(text: str) -> str | Path:
    return text if text in ("official", "starter") else _path(text)


def _whole_number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a whole number") from None


def _at_least(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if (number := _whole_number(text)) < least:
            raise ArgumentTypeError(f"{number} is less than {least}")
        return number

    return convert


def _several(convert: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    return lambda text: [convert(part.strip()) for part in text.split(",")]
