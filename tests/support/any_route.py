"""Tests that hold for every route of a request. A module imports them, and supplies the `harness` fixture."""

import random
import threading

import pytest
from faults import ANSWERS, ITEM_ERRORS, MAYBE_BILLED, STOPS, TRANSIENT, UNBILLED, anthropic, chat
from standin import SECRETS, Raw, Reply

from pytest_perspectivegap.client.pricing import Price
from pytest_perspectivegap.errors import NoAnswerError, RunStoppedError

A_DOLLAR_AT_WORST = {"price": Price(0, 1000), "parameters": {"max_tokens": 1000}}


class TestReplies:
    @pytest.mark.parametrize("name", TRANSIENT)
    def test_a_transient_fault_is_tried_again_and_only_the_answer_is_recorded(self, harness, name):
        harness.replies(TRANSIENT[name], "fine")
        client = harness.client(**A_DOLLAR_AT_WORST)
        assert harness.ask(client, attempts=2).answer.text == "fine"
        assert client.retries == 1
        assert client.lost_costs == ([] if name in UNBILLED else [1])
        assert harness.ask(harness.client(record="none", **A_DOLLAR_AT_WORST)).answer.text == "fine"

    @pytest.mark.parametrize("name", ["504", "idle connection closed", "no content and no output tokens"])
    def test_an_attempt_that_may_have_been_billed_is_repeated_at_most_twice(self, harness, name):
        harness.replies(MAYBE_BILLED[name])
        client = harness.client()
        with pytest.raises(NoAnswerError, match="after 3 attempts"):
            harness.ask(client, attempts=9)
        assert len(harness.provider.seen) == 3
        assert len(client.lost_costs) == 3
        assert harness.recordings == []

    @pytest.mark.parametrize("name", ITEM_ERRORS)
    def test_a_prompts_own_fault_is_only_that_items_error(self, harness, name):
        reply, expected = ITEM_ERRORS[name]
        harness.replies(reply)
        client = harness.client()
        for number in range(4):
            with pytest.raises(NoAnswerError, match=expected):
                harness.ask(client, f"Prompt {number}")
        assert client.stopped is None
        assert len(harness.provider.seen) == 4
        assert harness.recordings == []

    @pytest.mark.parametrize("name", STOPS)
    def test_a_fault_that_every_request_would_meet_stops_the_run_and_replaces_no_answer(self, harness, name):
        reply, expected = STOPS[name]
        harness.replies("good", reply)
        harness.ask(harness.client())
        client = harness.client(record="all")
        with pytest.raises(RunStoppedError):
            harness.ask(client, attempts=3)
        assert expected in client.stopped
        assert not any(secret in client.stopped for secret in SECRETS)
        assert len(harness.provider.seen) == 2
        assert harness.ask(harness.client(record="none")).answer.text == "good"

    @pytest.mark.parametrize("name", ANSWERS)
    def test_an_unusual_answer_is_read_and_paid_for_once(self, harness, name):
        reply, status, text = ANSWERS[name]
        harness.replies(reply)
        for _ in ("live", "replayed"):
            answer = harness.ask(harness.client()).answer
            assert answer.status == status
            assert answer.text == text
        assert len(harness.provider.seen) == 1
        assert "user_2Ab9" not in harness.on_disk

    def test_reasoning_is_kept_apart(self, harness):
        usage = {"prompt_tokens": 1, "completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 7}}
        harness.replies(chat("Yes", usage=usage, reasoning_content="Hm"))
        for _ in ("live", "replayed"):
            call = harness.ask(harness.client()).call
            assert call.reasoning == "Hm"
            assert call.reasoning_tokens == 7

    def test_the_answers_digest_ignores_the_prompt_and_the_responses_id(self, harness):
        harness.replies("same", "same", "other")
        first, second, third = (harness.ask(harness.client(), prompt).call for prompt in "abc")
        assert first.answer == second.answer
        assert first.answer != third.answer

    def test_reasoning_that_is_counted_only_in_the_total_is_paid_for(self, harness):
        harness.replies(chat("Yes", usage={"prompt_tokens": 10, "completion_tokens": 40, "total_tokens": 650}))
        assert harness.ask(harness.client(price=Price(0, 1000))).call.cost == pytest.approx(0.64)

    def test_a_refusal_with_no_output_costs_its_input(self, harness):
        harness.replies(anthropic([], "refusal", input_tokens=500, output_tokens=0))
        call = harness.ask(harness.client(price=Price(1000, 5000))).call
        assert call.status == "refused"
        assert call.cost == pytest.approx(0.5)


class Bill:
    """A provider that fails at random, and bills each request for all that it let the model write."""

    PRICE = Price(0, 1000)

    def __init__(self, seed):
        self.total = 0.0
        self.seed = seed
        self.faulty = True
        self._lock = threading.Lock()
        self._attempts = {}

    def __call__(self, seen):
        with self._lock:
            attempt = self._attempts[seen.prompt] = self._attempts.get(seen.prompt, 0) + 1
            chance = random.Random(f"{self.seed} {attempt} {seen.prompt}")
            limit = seen.body["max_tokens"]
            if self.faulty and chance.random() < 0.6:
                name = chance.choice([*TRANSIENT, *ITEM_ERRORS])
                self.total += limit / 1000 * (name in MAYBE_BILLED)
                return TRANSIENT[name] if name in TRANSIENT else ITEM_ERRORS[name][0]
            reply = self.right_reply(seen.prompt)
            if reply.ending == "refusal":
                return ANSWERS["cyber_policy"][0]
            written = chance.randint(1, limit)
            self.total += written / 1000
            usage = {"prompt_tokens": 3, "completion_tokens": 1, "total_tokens": 3 + written}
            return chat(reply.text, reply.ending, usage)

    @staticmethod
    def right_reply(prompt):
        ending = random.Random(prompt).choice(["stop", "stop", "length", "refusal"])
        return Reply("" if ending == "refusal" else f"Answer to {prompt}", ending)


@pytest.mark.slow
class TestCampaign:
    @pytest.mark.parametrize("seed", range(2))
    def test_the_bill_never_passes_the_cap_and_running_again_gives_the_clean_answers(self, harness, seed):
        harness.provider.respond = bill = Bill(seed)
        options = {"price": Bill.PRICE, "parameters": {"max_tokens": 100}, "concurrency": 6}
        for cap in (0.25, 0.45, 0.6):
            bill.total = 0.0
            client = harness.client(max_cost=cap, **options)
            harness.ask_all(client, 24, attempts=3)
            assert 0 < bill.total <= cap + 1e-9
            answers = [call.cost for call in client.recorder.calls if not call.replayed]
            assert bill.total == pytest.approx(sum(answers) + sum(client.lost_costs))
        assert "spending cap" in client.stopped

        recorded = len(harness.recordings)
        bill.faulty = False
        harness.provider.seen = []
        answers = [entry.answer for entry in harness.ask_all(harness.client(**options), 24)]
        right = [Bill.right_reply(f"Prompt {number}") for number in range(24)]
        statuses = {"stop": "ok", "length": "truncated", "refusal": "refused"}
        assert [answer.text for answer in answers] == [reply.text for reply in right]
        assert [answer.status for answer in answers] == [statuses[reply.ending] for reply in right]
        assert len(harness.provider.seen) == 24 - recorded

    def test_gateway_time_outs_count_against_the_cap(self, harness):
        harness.replies(Raw(524))
        harness.ask_all(harness.client(max_cost=2.5, concurrency=4, **A_DOLLAR_AT_WORST), 4, attempts=9)
        assert len(harness.provider.seen) == 2
