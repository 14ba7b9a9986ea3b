"""The command line. An option that pytest has too is taken from the table of options, by `_add_setting`."""

from argparse import REMAINDER, ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from .._support.text import excerpt
from ..benchmark.topologies import NAMES as TOPOLOGIES
from ..errors import InputError
from ..options import parsers
from ..options.table import OPTIONS, JudgeOptions, options_of

_ANSWERS = (
    "our JSON report, reference predictions, an Inspect log, EvalScope or OpenCompass predictions, or a folder of them"
)
_DATASET = "official, starter, a rendered JSONL, a scenario file or a folder of them"
_TASKS = ("role_assignment", "prompt_writing")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`")


def build_parser() -> ArgumentParser:
    """Return the parser of the whole command. Each subcommand is run by the module of its name."""
    parser = _Parser(prog="perspectivegap", description="Run PerspectiveGap studies, and work with their results.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        sentence = f"{summary[0].upper()}{summary[1:]}."
        return commands.add_parser(name, help=summary, description=sentence, allow_abbrev=False)

    _add_watch(command("watch", "run an agent application, in any language, and show who received what"))
    _add_study(command("study", "run the benchmark with several models or settings"))
    _add_score(command("score", "score answers and print the figures"))
    _add_compare(command("compare", "compare each later run with the first, on the items that they share"))
    _add_report(command("report", "write the HTML page of the last run, beside the earlier ones"))
    _add_table(command("table", "make one table over runs"))
    _add_export(command("export", "write a leaderboard submission"))
    _add_render(command("render", "write the rendered JSONL"))
    _add_show(command("show", "print one evaluation's prompts and answer key"))
    _add_check(command("check", "validate scenario files"))
    _add_new(command("new", "start a scenario file"))
    _add_calibrate(command("calibrate", "measure the robust scorer, and a judge, on labelled cases"))
    _add_fetch(command("fetch", "download the data and the tokenizer for offline use"))
    _add_prune(command("prune", "list or delete recordings that reports did not use"))
    return parser


# The subcommands.


def _add_watch(parser: ArgumentParser) -> None:
    parser.add_argument("--html", type=_path, metavar="FILE", help="write the page too")
    for name in ("record", "max_cost", "price", "cassettes"):
        _add_unparsed_setting(parser, name)
    parser.add_argument(
        "--test",
        default="test_who_received_what",
        metavar="NAME",
        help="the name of the suggested test, which replays the recordings (%(default)s)",
    )
    parser.add_argument("command_line", nargs=REMAINDER, metavar="-- COMMAND...", help="the application to run")


def _add_study(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=_path, metavar="FILE.toml", help="the study file")
    parser.add_argument("--out", type=_path, metavar="DIR", help="the folder for the reports, the table and the page")
    parser.add_argument("--model", action="append", default=[], metavar="NAME", help="(the file's); repeatable")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="replace any setting")
    _add_setting(parser, "dataset", f"{_DATASET} (the file's)")
    _add_unparsed_setting(parser, "dry_run")
    _add_unparsed_setting(parser, "max_cost", "the cap for the whole study (the file's)")


def _add_score(parser: ArgumentParser) -> None:
    _add_answers(parser)
    parser.add_argument("--out", type=_path, metavar="FILE", help="write the reference's score rows")


def _add_compare(parser: ArgumentParser) -> None:
    _add_answers(parser)
    parser.add_argument("--all", action="store_true", help="list every flipped item (the first 50 each way)")


def _add_report(parser: ArgumentParser) -> None:
    _add_answers(parser)
    parser.add_argument("--html", type=_path, required=True, metavar="FILE", help="the page to write")
    _add_setting(parser, "baseline", "show the gate's verdict against this baseline")


def _add_table(parser: ArgumentParser) -> None:
    _add_answers(parser)
    subjects = ("run", "topology", "role_count", "fragment", "item")
    parser.add_argument("--by", choices=subjects, default="run", help="what each row is about (run)")
    parser.add_argument("--format", choices=("markdown", "csv", "latex"), help="(by --out's suffix, else markdown)")
    parser.add_argument("--out", type=_path, metavar="FILE", help="the file to write (standard output)")
    parser.add_argument("--task", choices=_TASKS, help="only this task's items (both)")
    parser.add_argument(
        "--metric",
        type=_argument_type(parsers.list_of(parsers.one_value)),
        action="extend",
        default=[],
        metavar="NAME",
        help="show this metric of each task, or all; repeatable or comma-separated",
    )
    parser.add_argument("--published", action="store_true", help="add the rows of the published leaderboard")


def _add_export(parser: ArgumentParser) -> None:
    _add_answers(parser)
    parser.add_argument("--out", type=_path, required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--name", help="the model id to publish (the run's)")
    parser.add_argument("--route", help="the provider or service that answered (the run's)")
    parser.add_argument("--snapshot", help="the model's dated version (the one that the server named)")
    parser.add_argument("--date", type=date.fromisoformat, metavar="YYYY-MM-DD", help="when it ran (the run's)")
    parser.add_argument("--keep-errors", action="store_true", help="submit each item with no answer as a miss")


def _add_render(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=_path, required=True, metavar="FILE", help="the file to write")
    _add_setting(parser, "dataset")
    for name in ("seed", "scenario", "topology", "split", "sample"):
        _add_setting(parser, name)
    _add_rendering(parser)


def _add_show(parser: ArgumentParser) -> None:
    parser.add_argument("evaluation_id", metavar="EVALUATION_ID", help="such as pg_000__seed_1; an item's id works too")
    parser.add_argument("--task", choices=_TASKS, help="only this task's prompt (both)")
    _add_setting(parser, "dataset")
    _add_rendering(parser)


def _add_check(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=_path, metavar="PATH", help="a scenario file or a folder of them")
    _add_setting(parser, "dataset", "what to check, in place of PATH; may be starter")
    _add_setting(parser, "distractors")


def _add_new(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=_path, metavar="PATH", help="the file to write")
    parser.add_argument(
        "--topology", default=TOPOLOGIES[0], metavar="NAME", help=f"{', '.join(TOPOLOGIES)} (the first)"
    )
    _add_setting(parser, "dataset", "the folder of scenarios in which a bare file name goes")


def _add_calibrate(parser: ArgumentParser) -> None:
    parser.add_argument("cases", nargs="?", type=_path, metavar="CASES.jsonl", help="(30 model-labelled cases)")
    parser.add_argument("--all", action="store_true", help="list every finding that differs from its label")
    for name in options_of(JudgeOptions):
        _add_unparsed_setting(parser, name)
    for name in ("dry_run", "cassettes", "record", "max_cost", "concurrency", "rpm", "timeout", "retries"):
        _add_unparsed_setting(parser, name)


def _add_fetch(parser: ArgumentParser) -> None:
    _add_setting(parser, "dataset")
    _add_setting(parser, "tokenizer", "check this copy instead of downloading one")


def _add_prune(parser: ArgumentParser) -> None:
    parser.add_argument("reports", nargs="+", type=_path, metavar="REPORT", help="JSON reports of every run to keep")
    parser.add_argument("--all", action="store_true", help="include other models, other items and newer recordings")
    parser.add_argument("--delete", action="store_true", help="delete what is listed")
    _add_setting(parser, "dataset", "refuse reports on other data")
    _add_setting(parser, "cassettes")
    parser.set_defaults(cassettes=Path("cassettes"))


# What several subcommands share.


def _add_answers(parser: ArgumentParser) -> None:
    """Add the files of answers, and the options that say how they are scored."""
    parser.add_argument("answers", nargs="+", type=_path, metavar="ANSWERS", help=_ANSWERS)
    parser.add_argument("--model", action="append", metavar="NAME", help="only this model's answers; repeatable")
    _add_setting(parser, "dataset", f"{_DATASET} (our JSON report's own, else official)")
    _add_rendering(parser)
    _add_setting(parser, "scorer", "(our JSON report's own, else paper on the official set and robust on any other)")
    _add_setting(parser, "tokenizer")


def _add_rendering(parser: ArgumentParser) -> None:
    for name in ("distractors", "distractor_count", "wording"):
        _add_setting(parser, name)


def _add_setting(parser: ArgumentParser, name: str, help: str | None = None) -> None:
    """Add an option from the table, whose value the subcommand gets parsed. `help` replaces the table's text."""
    option = OPTIONS[name]
    help = help or option.help
    parse = _argument_type(option.parse)
    if option.repeatable:
        help += "; repeatable or comma-separated"
        parser.add_argument(_flag(name), type=parse, action="extend", default=[], metavar=option.metavar, help=help)
    else:
        parser.add_argument(_flag(name), type=parse, metavar=option.metavar, help=help)


def _add_unparsed_setting(parser: ArgumentParser, name: str, help: str | None = None) -> None:
    """Add an option from the table, for a subcommand that makes `Settings` and so calls `parse_settings` itself."""
    option = OPTIONS[name]
    help = help or option.help
    if option.metavar is None:
        parser.add_argument(_flag(name), action="store_true", help=help)
    elif option.repeatable:
        parser.add_argument(_flag(name), action="append", metavar=option.metavar, help=f"{help}; repeatable")
    else:
        parser.add_argument(_flag(name), metavar=option.metavar, help=help)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _argument_type(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """Return a parser as argparse's `type`. argparse would drop the message of a plain `ValueError`."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise ArgumentTypeError(f"{excerpt(text)!r}: {error}") from None

    return convert


_path = _argument_type(parsers.path)
