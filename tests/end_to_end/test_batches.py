"""`--pg-batch`, through real litellm, against a server with both providers' batch APIs."""

import _thread
import json
import os
import shutil
import signal
import time

import pytest
from batch_server import BatchServer
from official_grid import answer_as_conformance, assert_reference_figures, use_official
from project import InProcessProject, wait_until
from standin import KEY, Raw, error

from pytest_perspectivegap import evaluate
from pytest_perspectivegap.cli import main
from pytest_perspectivegap.errors import InputError, RunStoppedError

OPENAI = "openai/gpt-5.5"
ANTHROPIC = "anthropic/claude-sonnet-4-6"
both_providers = pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])


@pytest.fixture
def project(user_folder, litellm, monkeypatch):
    for module in ("client.client", "study.running"):
        monkeypatch.setattr(f"pytest_perspectivegap.{module}.LiteLLMTransport", lambda: litellm)
    monkeypatch.setattr("pytest_perspectivegap.batch.filler.FIRST_POLL_SECONDS", 0.01)
    monkeypatch.setattr("pytest_perspectivegap.client.retries.FIRST_BACKOFF", 0.001)
    with BatchServer() as server:
        yield InProcessProject(user_folder, server)


def api_base(project, model):
    return project.server.origin if model == ANTHROPIC else project.server.url


def run(project, model=OPENAI, **settings):
    """Evaluate the project's four items."""
    usual = {"dataset": project.path / "dishes", "seed": [1], "cassettes": project.path / "cassettes", "batch": True}
    endpoint = {"api_base": api_base(project, model), "api_key_env": "OPENAI_API_KEY"}
    return evaluate(model=model, **{"progress": False} | usual | endpoint | settings)


def statuses(report):
    return sorted(result.status for result in report.results)


def cost_of(report):
    return sum(call.cost for result in report.results for call in result.calls)


def orders(project):
    return list(project.path.glob("cassettes/pending-batches/*"))


def assert_billed_once(project, count):
    bill = [json.dumps(body) for body in project.server.bill]
    assert (len(bill), len(set(bill)), project.server.seen) == (count, count, [])


@both_providers
def test_a_batch_scores_as_a_live_run_at_half_the_cost_and_its_recordings_are_ordinary(project, model):
    batched = run(project, model)
    assert_billed_once(project, 4)
    assert orders(project) == []
    live = run(project, model, batch=False, cassettes=project.path / "live")
    assert sorted(map(json.dumps, project.server.bill)) == sorted(json.dumps(seen.body) for seen in project.server.seen)
    assert [result.metrics for result in batched.results] == [result.metrics for result in live.results]
    assert cost_of(batched) == pytest.approx(cost_of(live) / 2)
    assert not any(call.replayed for result in batched.results for call in result.calls)
    assert statuses(run(project, model, batch=False, record="none")) == ["ok"] * 4
    project.assert_no_secret()


@pytest.mark.parametrize("arguments", [[], ["-x", "--pg-generator=twice:generate"]], ids=["a model", "a generator"])
def test_under_pytest(project, arguments):
    project.write("twice.py", "def generate(brief, model):\n    return model(brief.prompt + model(brief.prompt)[:9])\n")
    project.server.polls_to_end = 8
    finished = project.run(f"--pg-model={OPENAI}", "--pg-batch", *arguments)
    assert finished.outcomes == {"passed": 4}
    assert [len(batch.bodies) for batch in project.server.batches] == [4] * (2 if arguments else 1)
    assert project.server.seen == []
    project.assert_no_secret(finished)


def test_a_study_has_all_its_batches_open_at_once(project):
    lines = [f'model = "{OPENAI}"', 'dataset = "dishes"', "seed = [1]", f'api_base = "{project.server.url}"']
    lines += ['api_key_env = "OPENAI_API_KEY"', "batch = true", "retries = 20"]
    for number, limit in enumerate([100, 200, 200]):  # The last one's requests are among the second's.
        lines += ["[[run]]", f'label = "run {number}"', f"param = {{ max_tokens = {limit} }}"]
    lines.append('task = ["role_assignment"]')
    project.write("study.toml", "\n".join(lines))
    project.server.before = lambda stage: error(503) if stage == "poll" and len(project.server.batches) < 2 else None
    assert main(["study", "study.toml", "--out=out"]) == 0
    assert_billed_once(project, 8)


@both_providers
def test_failed_and_expired_requests_are_errors_that_the_next_run_asks_for_again(project, model):
    project.server.expires = lambda seen: project.item_of(seen) == "dish_0__seed_1-role_assignment"
    project.answer({"dish_1__seed_1-role_assignment": error(500, f"Oops for {KEY}")})
    first = run(project, model)
    assert statuses(first) == ["error", "error", "ok", "ok"]
    errors = " ".join(result.error or "" for result in first.results)
    assert "expired" in errors
    assert "Oops for [redacted]" in errors

    project.server.expires = lambda seen: False
    project.answer({})
    assert statuses(run(project, model)) == ["ok"] * 4
    assert [len(batch.bodies) for batch in project.server.batches] == [4, 2]


def test_the_cap_holds_at_batch_prices(project):
    # In a batch, each answer costs $0.50 at worst, and each really costs $0.25.
    usage = {"prompt_tokens": 1, "completion_tokens": 500}
    reply = {"choices": [{"message": {"content": "{}"}, "finish_reason": "stop"}], "usage": usage}
    project.server.respond = lambda seen: Raw(200, reply)
    with pytest.raises(RunStoppedError, match="spending cap"):
        run(project, max_cost=1.1, price="0,1000", param={"max_tokens": 1000})
    assert [len(batch.bodies) for batch in project.server.batches] == [2, 1]
    assert len(project.recordings) == 3


@both_providers
@pytest.mark.parametrize("stage", ["upload", "create", "poll", "results"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_run_that_fails_at_any_stage_buys_nothing_twice(project, model, stage, when):
    if (model, stage) == (ANTHROPIC, "upload"):
        return
    setattr(project.server, when, lambda now: Raw(502, silent=True) if now == stage else None)
    with pytest.raises(RunStoppedError, match="Run again"):
        run(project, model, retries=1)
    setattr(project.server, when, lambda now: None)

    # Meanwhile, others buy batches of the same size in this account.
    path = "/v1/messages" if model == ANTHROPIC else "/v1/chat/completions"
    theirs = [(f"theirs-{number}", {}) for number in range(4)]
    for _ in range(3):
        project.server._create(path, theirs, None if model == ANTHROPIC else "their-file")
        project.server._cancel(project.server.batches[-1].id)
    project.server.bill = list(filter(None, project.server.bill))

    assert statuses(run(project, model)) == ["ok"] * 4
    assert_billed_once(project, 4)
    assert orders(project) == []


def leave_a_batch_open(project, model=OPENAI):
    project.server.before = lambda stage: error(500) if stage == "poll" else None
    with pytest.raises(RunStoppedError):
        run(project, model, retries=0)
    project.server.before = lambda stage: None
    (order,) = orders(project)
    return order


def test_a_batch_is_collected_in_parts_by_runs_of_fewer_items(project):
    order = leave_a_batch_open(project)
    kept = order.read_text()
    for task in ("role_assignment", "prompt_writing"):
        assert statuses(run(project, task=[task])) == ["ok"] * 2
    assert_billed_once(project, 4)

    project.write(order, kept)  # As if a run was killed just after its last recording.
    run(project)
    assert orders(project) == []


@pytest.mark.parametrize("problem", ["another account", "a damaged file"])
def test_an_order_that_cannot_be_collected_is_kept_and_not_bought_again(project, problem):
    order = leave_a_batch_open(project)
    if problem == "another account":
        project.server.batches.clear()
    else:
        order.write_text("<<<<<<< HEAD")
    with pytest.raises((RunStoppedError, InputError), match=order.name):
        run(project)
    assert_billed_once(project, 4)


def test_an_open_batch_that_no_request_matches_is_not_passed_over_in_silence(project):
    order = leave_a_batch_open(project)
    assert order.parent.name in str(run(project, param={"max_tokens": 100}))
    assert order.exists()


def test_a_batch_that_is_over_the_accounts_quota_is_split(project):
    project.server.most_queued = 3
    assert statuses(run(project)) == ["ok"] * 4
    assert_billed_once(project, 4)


def test_a_judge_is_asked_in_a_round_of_its_own(project):
    judge = {"judge": ANTHROPIC, "judge_api_base": project.server.origin, "judge_api_key_env": "OPENAI_API_KEY"}
    project.server.respond = lambda seen: "{}" if "claude" in seen.body["model"] else project.perfect(seen)
    run(project, task=["prompt_writing"], **judge)
    assert [batch.path for batch in project.server.batches][:2] == ["/v1/chat/completions", "/v1/messages"]
    assert project.server.seen == []


def test_a_generator_that_never_repeats_its_request_is_paid_for_once(project):
    report = run(project, generator=lambda brief, model: model(f"{brief.prompt} {time.time_ns()}"))
    assert all("did not repeat" in result.error for result in report.results)
    assert_billed_once(project, 4)


def test_what_cannot_go_in_a_batch_is_refused_before_paying(project):
    import httpx

    def own_client(brief, model):
        return httpx.post(f"{project.server.url}/chat/completions", json={"model": "m", "messages": []}, verify=False)

    with pytest.raises(InputError, match="OpenAI and Anthropic"):
        run(project, "gemini/gemini-3.1-pro-preview")
    with pytest.raises(InputError, match="OpenAI and Anthropic"):
        run(project, judge="deepseek/deepseek-v4-pro", judge_api_base=project.server.url)
    with pytest.raises(InputError, match="own client"):
        run(project, generator=own_client)
    project.write("test_own.py", "def test_own(pg_model):\n    pg_model('Hello')\n")
    assert "without --pg-batch" in project.run("test_own.py", f"--pg-model={OPENAI}", "--pg-batch").text
    assert_billed_once(project, 0)


def test_the_providers_own_sdks_accept_the_server(project):
    import anthropic
    import openai

    strict = {"api_key": KEY, "_strict_response_validation": True}
    request = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
    project.server.respond = lambda seen: "Hello"
    project.server.polls_to_end = 0

    batches = anthropic.Anthropic(base_url=project.server.origin, **strict).messages.batches
    created = batches.create(requests=[{"custom_id": "a", "params": request}])
    assert [batch.id for batch in batches.list()] == [created.id]
    assert next(iter(batches.results(created.id))).result.message.content[0].text == "Hello"

    client = openai.OpenAI(base_url=project.server.url, **strict)
    line = {"custom_id": "a", "method": "POST", "url": "/v1/chat/completions", "body": request}
    upload = client.files.create(file=("a.jsonl", json.dumps(line).encode()), purpose="batch")
    created = client.batches.create(input_file_id=upload.id, endpoint=line["url"], completion_window="24h")
    assert "Hello" in client.files.content(client.batches.retrieve(created.id).output_file_id).text


def test_after_ctrl_c_the_printed_command_cancels_the_batch(project, capsys, monkeypatch):
    monkeypatch.setattr("pytest_perspectivegap.run.progress.TICK", 0.01)
    project.server.polls_to_end = 10**6
    printed = []

    def interrupt_once_told(stage):
        if not any("in_progress" in text for text in printed):
            printed.append(capsys.readouterr().err)
            if "in_progress" in printed[-1]:
                _thread.interrupt_main()

    project.server.after = interrupt_once_told
    with pytest.raises(KeyboardInterrupt):
        run(project, progress=True)
    command = f'curl -X POST {project.server.url}/batches/batch_0/cancel -H "Authorization: Bearer $OPENAI_API_KEY"'
    assert command in "".join(printed)
    assert json.loads(orders(project)[0].read_text())["batch"] == "batch_0"

    project.server._cancel("batch_0")
    assert statuses(run(project)) == ["error"] * 4
    assert (len(project.server.batches), orders(project)) == (1, [])


@pytest.mark.long
@both_providers
def test_the_official_items_killed_at_each_stage(project, model, official, official_files, shared):
    use_official(project, official, official_files)
    answer_as_conformance(project, shared)
    project.settings["pg_api_base"] = api_base(project, model)
    arguments = (f"--pg-model={model}", "--pg-batch")

    stages = [("after", "upload")] * (model == OPENAI)
    stages += [("before", "create"), ("after", "create"), ("after", "poll"), ("after", "results"), (None, "recording")]
    for when, stage in stages:
        process = project.start(*arguments)

        def kill(now, stage=stage, process=process):
            if now == stage:
                os.killpg(process.pid, signal.SIGKILL)
                return Raw(502, silent=True)
            return None

        if when:
            setattr(project.server, when, kill)
        else:
            wait_until(lambda: len(project.recordings) > 50)
            kill(stage)
        assert project.finish(process).ret == -signal.SIGKILL
        project.server.before = project.server.after = lambda now: None
    assert 50 < len(project.recordings) < 440

    batched = project.run_as_command(*arguments)
    assert "Collecting the batch batch_0, of 440 requests" in batched.text
    assert_reference_figures(batched, shared)
    assert_billed_once(project, 440)
    assert orders(project) == []

    shutil.rmtree(project.path / "cassettes")
    live = project.run_as_command(f"--pg-model={model}", "--pg-concurrency=4")
    assert live.scores == batched.scores
    costs = [sum(call["cost"] for item in run.items.values() for call in item["calls"]) for run in (batched, live)]
    assert costs[0] == pytest.approx(costs[1] / 2)
    print(model, costs)
