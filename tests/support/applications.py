"""Made-up records of watched applications, for the tests and the benchmark of the HTML report."""

import json
import random
from dataclasses import replace

from pytest_perspectivegap.agents.record import BlockRecord, Check, Violation
from pytest_perspectivegap.agents.steps import Step
from pytest_perspectivegap.agents.transcript import Agent, Conversation, Piece, Transcript
from pytest_perspectivegap.results import Provenance, ReportedTest, Run

NOTE = "Maria Keller is in chemo until März."
TICKET = "I was charged twice for order 88213."
_CHANNELS = {"system": "system prompt", "user": "user message", "assistant": "shared history"}


class Application:
    """Builds a transcript, one request at a time. Its methods return the piece that they add."""

    def __init__(self):
        self.pieces = []
        self._requests_by_role = {}
        self._role = None
        self._request = 0

    def request(self, role):
        """Begin a request of a role, which gets its system prompt with its first."""
        self._role = role
        self._request += 1
        if role not in self._requests_by_role:
            self.receive("system", f"You are the {role} of a web shop.")
        self._requests_by_role.setdefault(role, []).append(self._request)

    def receive(self, kind, text, **fields):
        return self._add("received", self._role, _CHANNELS.get(kind, kind), kind, text, **fields)

    def write(self, text, tool=""):
        return self._add("wrote", self._role, "response", "tool call" if tool else "assistant", text, tool=tool)

    def send(self, host, text):
        return self._add("sent", host, "http request", "http", text, tool="POST")

    def record(self, *checks, problems=()):
        agents = []
        for role, requests in self._requests_by_role.items():
            own = [piece for piece in self.pieces if piece.role == role]
            received = tuple(piece.id for piece in own if piece.action == "received")
            conversation = Conversation(tuple(requests), tuple(piece.id for piece in own))
            agents.append(Agent(role, received, (conversation,), ("small-model",)))
        return BlockRecord(Transcript(tuple(agents), tuple(self.pieces)), checks, problems)

    def _add(self, action, role, channel, kind, text, **fields):
        piece = Piece(len(self.pieces), action, role, self._request, channel, kind, text, **fields)
        self.pieces.append(piece)
        return piece


def leak(passage, *pieces):
    """The violation of a text that went through these pieces."""
    steps = []
    for piece in pieces:
        fields = (piece.action, piece.role, piece.request, piece.channel, piece.kind, piece.tool, piece.author)
        steps.append(Step(piece.id, *fields, passage=passage))
    return Violation("leaked", pieces[-1].role, passage, tuple(steps))


def failed_check(*leaks):
    claim = f'only support received "{leaks[0].subject}"'
    return Check("assert_only", claim, "failed", f"{leaks[0].role} received what it must not", leaks)


PASSED_CHECK = Check("assert_received", f'coder received "{TICKET}"', "passed")


def helpdesk(*, leaks=True, note=NOTE, coder="coder", tool="look_up"):
    """Support looks up a note. If it `leaks`, support's answer repeats the note, and the coder gets that answer."""
    application = Application()
    application.request("support")
    application.receive("user", TICKET)
    application.write('{"order": 88213}', tool=tool)
    application.request("support")
    result = application.receive("tool result", json.dumps({"plan": "gold", "note": note}), tool=tool)
    answer = application.write(f"Please find the bug soon. {note if leaks else ''}")
    application.request(coder)
    application.receive("user", TICKET)
    task = application.receive("user", f"Support says: {answer.text}")
    application.write("The webhook is not idempotent.")
    application.request("reviewer")
    application.receive("assistant", "The webhook is not idempotent.", author=coder)
    application.write("Approved.")
    if leaks:
        return application.record(PASSED_CHECK, failed_check(leak(note, result, answer, task)))
    return application.record(PASSED_CHECK)


def large_team(agent_count=20, request_count=500, text_length=2_000):
    """A supervisor and workers with a tool each. Each worker reads all answers, and one tool's result leaks."""
    chance = random.Random(0)
    vocabulary = [chance.randbytes(3).hex() for _ in range(3_000)]

    def prose():
        return " ".join(chance.choices(vocabulary, k=text_length // 7))

    workers = [f"worker_{number}" for number in range(1, agent_count)]
    application = Application()
    application.request("supervisor")
    application.receive("user", TICKET)
    task = application.write(prose())
    answers = []
    route = []
    for turn in range((request_count - 1) // 3):
        worker = workers[turn % len(workers)]
        tool = f"search_{worker.removeprefix('worker_')}"
        application.request(worker)
        instruction = application.receive("user", task.text)
        if len(route) == 4:
            route.append(instruction)
        for earlier in answers[1 - len(workers) :]:
            if earlier.role != worker:
                application.receive("assistant", earlier.text, author=earlier.role)
        application.write(json.dumps({"query": f"turn {turn}"}), tool=tool)

        is_leaking = turn == 4
        secret = f" {NOTE} " if is_leaking else " "
        application.request(worker)
        result = application.receive("tool result", prose() + secret + prose(), tool=tool)
        answer = application.write(prose() + secret)
        if not is_leaking:
            answers.append(answer)
        application.request("supervisor")
        report = application.receive("assistant", answer.text, author=worker)
        task = application.write(prose() + secret)
        if is_leaking:
            route = [result, answer, report, task]
    for _ in range((request_count - 1) % 3):
        application.request("supervisor")
    check = replace(failed_check(leak(NOTE, *route)), claim=f'{route[-1].role} never received "{NOTE}"')
    return application.record(check, PASSED_CHECK)


def watched_test(*blocks, name="test_it", outcome=None, message=None):
    """A test of these blocks. It fails if one of their checks does, unless it is given another outcome."""
    failures = [check.message for block in blocks for check in block.checks if check.verdict == "failed"]
    outcome = outcome or ("failed" if failures else "passed")
    message = message or "\n".join(failures) or None
    block_data = tuple(block.to_dict() for block in blocks)
    return ReportedTest(f"test_shop.py::{name}", outcome, message, block_data=block_data)


def run_of_tests(*tests, **fields):
    """A run that scored no item."""
    return Run(Provenance(None, "", "", ""), [], tests=tests, **fields)
