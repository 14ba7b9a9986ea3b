"""`perspectivegap fetch` and the first download, against a loopback stand-in for the hub."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from pytest_perspectivegap.benchmark import downloads

PROGRAM = """
import os, sys
from pytest_perspectivegap.benchmark import downloads
from pytest_perspectivegap.cli import main
downloads.DISTRACTOR_URL = os.environ["HF_ENDPOINT"] + "/distractor"
sys.exit(main())
"""
DATA = f"/datasets/{downloads.EVALUATIONS.repo_id}/resolve/{downloads.EVALUATIONS.revision}/evaluations.jsonl"
TOKENIZER = f"/{downloads.TOKENIZER.repo_id}/resolve/{downloads.TOKENIZER.revision}/tokenizer.json"


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.files.get(self.path)
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        if content is not None and "/resolve/" in self.path:
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("X-Repo-Commit", self.path.split("/")[-2])
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.path in self.server.files:
            self.server.downloaded.append(self.path)
            self.wfile.write(self.server.files[self.path])

    def log_message(self, *arguments):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, files, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.home, self.downloaded = files, home, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def command(self, *arguments):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith(("HF_", "HUGGING", "TRANSFORMERS_")) and not name.upper().endswith("_PROXY")
        }
        ours = {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_HOME": str(self.home)}
        environment = inherited | ours | {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
        program = [sys.executable, "-c", PROGRAM, *map(str, arguments)]
        return subprocess.run(program, env=environment, capture_output=True, encoding="utf-8", timeout=120)


@pytest.fixture
def hub(shared, official_files, tmp_path):
    files = {
        DATA: official_files.evaluations.read_bytes(),
        TOKENIZER: official_files.tokenizer.read_bytes(),
        "/distractor": (shared / "official/distractors" / downloads.DISTRACTOR_NAME).read_bytes(),
    }
    server = Hub(files, tmp_path / "home")
    yield server
    server.stop()


def test_after_fetch_everything_works_with_the_hub_gone(hub, shared, tmp_path):
    done = hub.command("fetch")
    assert done.returncode == 0, done.stderr
    assert [Path(line.partition(": ")[2]).read_bytes() for line in done.stdout.splitlines()] == [*hub.files.values()]
    assert hub.downloaded == [*hub.files]

    hub.stop()
    scored = hub.command("score", shared / "conformance/example_predictions.jsonl")
    assert "Combined pass rate: 100.0% (2/2)" in scored.stdout
    assert hub.command("render", "--seed=0", f"--out={tmp_path / 'rows.jsonl'}").returncode == 0


def test_first_use_downloads_only_what_it_needs_and_only_once(hub):
    assert [hub.command("show", "pg_000__seed_1").returncode for _ in range(2)] == [0, 0]
    assert hub.downloaded == [DATA]


def test_a_failed_download_is_one_message_that_says_what_to_do(hub):
    del hub.files[DATA]
    done = hub.command("fetch")
    assert done.returncode == 4
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1
    assert "the download failed" in done.stderr
    assert "--dataset=PATH" in done.stderr


def test_data_that_is_not_the_pinned_one_is_refused(hub):
    hub.files[DATA] = hub.files[DATA].partition(b"\n")[2]
    done = hub.command("fetch")
    assert done.returncode == 4
    assert "is not the released data" in done.stderr
