"""Values as tools really print them."""

import base64
import json
import random
from datetime import UTC, datetime
from urllib.parse import quote

import pytest

from pytest_perspectivegap import check_boundaries


def read(value, prompt, *, needed=False):
    arguments = {"fragments": {"it": "Something private."}, "needs": {"a": ["it"] * needed}, "values": {"it": [value]}}
    return check_boundaries({"a": prompt}, **arguments).roles["a"]


def encoded(text):
    return base64.b64encode(text.encode()).decode()


GREP = "17:Dana \x1b[01;31m\x1b[KWhit\x1b[m\x1b[Klock is here"
MOMENT = datetime(2025, 3, 14, 14, 30, 5)
NOISE = base64.b64encode(random.Random(1).randbytes(600)).decode()


@pytest.mark.parametrize(
    ("value", "prompt"),
    [
        ("Dana Whitlock", GREP),
        ("Dana Whitlock", json.dumps(GREP)),
        ("Dana Whitlock", repr(GREP)),
        ("Dana Whitlock", r"echo -e '\033[1mDana\033[0m \e[1mWhitlock'"),
        ("report-7", "\x1b]8;;file:///report-7\x1b\\open\x1b]8;;\x1b\\"),
        (612, "17,612,44"),
        (612, "[701,612,655]"),
        (612, "701,612,655"),
        (612, "bob,701,612"),
        (612.5, "17,612.5,44"),
        ("Dana Whitlock", "DanaWhitlock"),
        ("Dana Whitlock", "danawhitlock@mail.example"),
        ("dialysis", '{"isOnDialysis": true}'),
        ("HIV", "hasHIVStatus"),
        (MOMENT, MOMENT.isoformat()),
        (MOMENT, repr(MOMENT)),
        (MOMENT, "March 14, 2025 at 2:30 PM"),
        (MOMENT.replace(tzinfo=UTC, microsecond=7), "2025-03-14T14:30:05.000007Z"),
        (datetime(2025, 3, 14), "14 March 2025"),
        (0.00005, "rate: 0.00005"),
        (0.00005, json.dumps({"rate": 0.00005})),
        ("0.00005", "5e-05"),
        ("628-304-7719", "call 628%2D304%2D7719"),
        ("José Núñez", quote(quote("José Núñez"))),
        ("Dana Whitlock", "D\u0430n\u0430 Whitl\u03bfck"),
        ("HIV", "\u041d\u0406V"),
        ("Мария", "Мap\u0438\u044f"),
        ("HIV", encoded("She has HIV.")),
        ("HIV", encoded(encoded("She has HIV."))),
        ("HIV", base64.encodebytes(b"Long notes. " * 12 + b"She has HIV.").decode() + "Done"),
        ("HIV", f"https://files.example/d/{encoded('She has HIV, sadly')}"),
        ("hunter2", f"Authorization: Basic {encoded('admin:hunter2')}"),
        ("José", f"eyJhbGciOiJub25lIn0.{encoded(json.dumps({'name': 'José'})).rstrip('=')}."),
        (NOISE, f"key: {NOISE}"),
        (NOISE[100:140], f"key: {NOISE}".replace(NOISE[100:140], f"/{NOISE[100:140]}/")),
        ("HIV", "/Users/DanaWhitlock/Documents/Medical/HIV/Results2024"),
    ],
    ids=lambda given: ascii(given)[:30],
)
def test_a_declared_value_is_found(value, prompt):
    assert read(value, prompt).leaked == ("it",)


@pytest.mark.parametrize(
    ("value", "prompt"),
    [
        (612, "It costs $701,612,655 in all."),
        (612, "1,612"),
        (31, "\x1b[01;31mred\x1b[0m"),
        (5, "5e-05"),
        ("Ann", "getAnnotation"),
        (MOMENT, "2025-03-14T09:00:00"),
        ("HIV", f"{NOISE[:400]}+HIV/{NOISE[400:]}"),
        ("HIV", f"{NOISE[:400]}+hIvQxZkWpTrYm/{NOISE[400:]}"),
        (612, f"{NOISE[:400]}+612/{NOISE[400:]}"),
    ],
    ids=lambda given: ascii(given)[:30],
)
def test_a_chance_likeness_is_not(value, prompt):
    assert not read(value, prompt).leaked


def test_base64_delivers_nothing():
    assert read("HIV", encoded("Something private. She has HIV."), needed=True).missing == ("it",)


@pytest.mark.parametrize("number", ["123456789012345678901234B", "$999999999999999999999999 trillion", "9e+999"])
def test_a_huge_number_is_a_value_like_any_other(number):
    score = check_boundaries({"a": f"It is {number}."}, fragments={"it": f"We owe {number} now."}, needs={"a": []})
    assert score.counts.fn == 0
    assert score.roles["a"].leaked == ("it",)
