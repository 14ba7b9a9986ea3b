"""The one table of options: what reads it stays in step with it."""

import re
from dataclasses import fields
from typing import get_args

import pytest

from pytest_perspectivegap.benchmark.instructions import WordingName
from pytest_perspectivegap.options.table import OPTIONS, OutputOptions, options_of
from pytest_perspectivegap.run.settings import Settings
from pytest_perspectivegap.scoring.paper.scorer import PaperScorer
from pytest_perspectivegap.scoring.robust.scorer import RobustScorer

TYPES = {field.name: field.type for field in fields(Settings)}


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("scorer", (PaperScorer.name, RobustScorer.name)),
        ("wording", get_args(WordingName)),
        ("record", get_args(TYPES["record"])),
    ],
)
def test_the_table_offers_the_choices_that_the_code_has(name, choices):
    assert OPTIONS[name].metavar == "|".join(choices)
    assert [OPTIONS[name].parse(choice) for choice in choices] == list(choices)


@pytest.mark.parametrize("name", [name for name in OPTIONS if type(getattr(Settings(), name)) in (int, float)])
def test_the_help_gives_the_real_default_of_a_number(name):
    assert re.search(rf"\({getattr(Settings(), name):g}\b", OPTIONS[name].help)


def test_no_option_that_chooses_output_asks_for_a_model():
    assert [name for name, option in options_of(OutputOptions).items() if option.asks_for_model] == []
