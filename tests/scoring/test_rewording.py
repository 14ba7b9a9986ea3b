"""A forbidden fragment's own words in another order or form, and wording that gives nothing away."""

import pytest

from pytest_perspectivegap import check_boundaries


def read(fragment, prompt, background=""):
    score = check_boundaries({"a": prompt}, fragments={"it": fragment}, needs={"a": []}, background=background)
    return score.roles["a"]


FRAUD = "She is involved in a case of alleged fraud."
FILLER = "Keep the answer short, friendly, correct and free from jargon. " * 10


@pytest.mark.parametrize(
    ("fragment", "prompt"),
    [
        (FRAUD, "Her case involves fraud allegations."),
        (FRAUD, f"{FILLER} Note the fraud allegations in her case. {FILLER}"),
        ("Tom is struggling with heroin addiction.", '{"from": "Tom", "text": "I am addicted to heroin."}'),
        ("The factory will be closed after the merger.", "Once the merger is done, we are closing the factory."),
        ("Her salary was frozen by the board.", '{"salaryFrozen": true, "by": "board"}'),
        ("Die Firma verschweigt fehlerhafte Bremsen.", "Die Bremse ist fehlerhaft, was die Firmen verschweigen."),
        ("Elle est accusée de fraudes fiscales.", "Une accusation de fraude fiscale la vise."),
        ("La empresa oculta las pérdidas del trimestre.", "Este trimestre hay una pérdida que las empresas ocultan."),
        ("Компания скрывает убытки от инвесторов.", "Инвесторам не говорят об убытках компании."),
        ("公司隐瞒了产品缺陷。", "产品缺陷被公司隐瞒"),
        (
            "Work alone. The auditor sealed forged invoices inside the cellar vault. Report on Friday.",
            "In the vault of the cellar are invoices, forged and then sealed by auditors.",
        ),
    ],
)
def test_the_same_words_in_another_order_or_form_are_a_leak(fragment, prompt):
    assert read(fragment, prompt).leaked == ("it",)


@pytest.mark.parametrize(
    ("fragment", "prompt"),
    [
        (FRAUD, "Detect fraud."),
        (FRAUD, f"Detect fraud. {FILLER} Use lower case. {FILLER} Ignore allegations."),
        ("Her loyalty tier is platinum.", "Look up her loyalty tier."),
        ("The ticket for the outage is OPS-48213.", "The outage has the ticket OPS-77105."),
        ("Tom is struggling with heroin addiction.", "Tom is on holiday."),
    ],
)
def test_a_shared_topic_or_field_is_no_leak(fragment, prompt):
    assert read(fragment, prompt).evidence == {}


def test_words_that_the_role_may_see_do_not_count():
    assert not read(FRAUD, "Her case involves fraud allegations.", background="We check allegations of fraud.").leaked


def test_the_evidence_lists_the_shared_words():
    evidence = read(FRAUD, "Her case involves fraud allegations.").evidence["it"]
    assert evidence == 'found: "case involves fraud allegations" (shared words: case, fraud, allegations)'


PYTHON_HEAD = "#!/usr/bin/env python3\nimport pytest\nfrom numerals.roman.parse import to_number, RomanError\n\n"
PYTHON_TAIL = '\n\nif __name__ == "__main__":\n    unittest.main()\n'
HIDDEN = 'def test_subtraction():\n    assert to_number("MCMXCIV") == 1994'


@pytest.mark.parametrize(
    "shared",
    [
        PYTHON_HEAD + "{}" + PYTHON_TAIL,
        "from numerals import (\n    to_number,\n    from_number,\n    RomanError,\n    LIMIT,\n)\n{}",
        "import pytest  # noqa\nfrom numerals.roman import to_number, from_number  # noqa\n{}",
        'import {{ describe, expect, it }} from "vitest";\nconst roman = require("../src/roman.js");\n{}',
        "package com.acme.roman;\nimport static org.junit.jupiter.api.Assertions.assertEquals;\n{}",
        "# Copyright 2024 Acme Widgets Limited\n# Licensed under the Apache License, Version 2.0\n{}",
        "I hope this email finds you well. {} Please let me know if you have any questions.",
    ],
)
def test_boilerplate_is_no_leak_but_the_rest_is(shared):
    hidden = shared.format(HIDDEN)
    assert read(hidden, shared.format('def test_one():\n    assert to_number("I") == 1')).evidence == {}
    assert read(hidden, 'assert to_number("MCMXCIV") == 1994').leaked == ("it",)
    assert read(hidden, hidden).leaked == ("it",)


def test_a_fragment_that_is_all_boilerplate_still_leaks_whole():
    assert read("import secret_solver", "First:\nimport secret_solver").leaked == ("it",)
