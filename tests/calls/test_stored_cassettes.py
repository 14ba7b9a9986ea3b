"""Cassettes that release 0.1 wrote replay with no new call."""

import json
import runpy
from pathlib import Path

import pytest
from standin import FakeTransport

from pytest_perspectivegap._support.digests import digest
from pytest_perspectivegap.capture.own_client import capturing
from pytest_perspectivegap.client.client import Client
from pytest_perspectivegap.client.log import CallLog
from pytest_perspectivegap.client.options import ModelOptions
from pytest_perspectivegap.recording.requests import RequestOrigin

FOLDER = Path(__file__).parents[1] / "stored" / "cassettes-v1"
pytestmark = pytest.mark.slow  # They import the providers' SDKs.

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def replay(name, **options):
    application = runpy.run_path(FOLDER / "application.py")
    options = ModelOptions("openai/stand-in", FOLDER, api_base=f"{application['ORIGIN']}/v1", **options)
    log = CallLog(RequestOrigin(name), Client(options, FakeTransport()))
    with capturing(log):
        return application[name](log.model), log


# A dry run looks recordings up as a run that may call does, and sends nothing if it fails.
@pytest.mark.parametrize("options", [{"record": "none"}, {"dry_run": True}], ids=["any endpoint", "same endpoint"])
@pytest.mark.parametrize("name", EXPECTED)
def test_they_give_what_they_gave_then(name, options):
    returned, log = replay(name, **options)
    assert returned == EXPECTED[name]["returned"]
    assert [call.exchange for call in log.calls] == EXPECTED[name]["exchanges"]  # Baselines hold these.


@pytest.mark.parametrize("name", ["plain", "openai_sdk", "anthropic_sdk"])
def test_the_answers_digest_is_of_what_the_model_said(name):
    returned, log = replay(name, record="none")
    assert [call.answer for call in log.calls] == [digest(text) for text in returned]
