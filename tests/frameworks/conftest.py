import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

MODULES_OF_EXTRA = {
    "frameworks": ("agents", "crewai", "langchain_openai", "langgraph_supervisor", "pydantic_ai", "pytest_asyncio"),
    "more-frameworks": ("deepagents", "dspy", "langchain_openai", "smolagents", "strands"),
}
OFFLINE = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "OTEL_SDK_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_OFFLINE_MODE": "true",
    "HF_HUB_OFFLINE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@pytest.fixture(scope="module")
def run_pytest(request, tmp_path_factory):
    """Run pytest in a folder, and return, by test name, the outcome and the failure's message."""
    from outside import unavailable

    extra = "more-frameworks" if request.path.parent.name == "more" else "frameworks"
    if not all(map(find_spec, MODULES_OF_EXTRA[extra])):
        unavailable(f"needs the agent frameworks: pip install -e '.[{extra}]'")
    home = str(tmp_path_factory.mktemp("home"))  # CrewAI keeps files there, and locks in the temporary folder.
    path = os.pathsep.join(filter(None, (str(Path(__file__).parent), os.environ.get("PYTHONPATH"))))

    def run_pytest(folder, *args, **variables):
        kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        report = folder / "report.json"
        report.unlink(missing_ok=True)
        finished = subprocess.run(
            [sys.executable, "-m", "pytest", "-ploopback_only", "--json-report", f"--json-report-file={report}", *args],
            cwd=folder,
            env=kept | OFFLINE | {"HOME": home, "TMPDIR": home, "PYTHONPATH": path} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        result = json.loads(report.read_text()) if report.exists() else {}
        assert result.get("tests"), finished.stdout + finished.stderr
        assert result["refused_hosts"] == []
        return {
            test["nodeid"].partition("::")[2]: (test["outcome"], test.get("call", {}).get("crash", {}).get("message"))
            for test in result["tests"]
        }

    return run_pytest
