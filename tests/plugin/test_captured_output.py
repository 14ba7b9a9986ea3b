"""What a generator logs or prints."""

GENERATOR = """
import enum, logging, os, uuid

def generate(brief, model):
    loop = []
    loop.append(loop)
    extra = {"run": uuid.UUID(int=7), "kind": enum.IntEnum("Kind", "a").a, "loop": loop, "by_pair": {(1, 2): b"\\xff"}}
    logging.getLogger("mine").warning("using %s", os.environ["OPENAI_API_KEY"], extra=extra)
    print(os.environ["OPENAI_API_KEY"])
    return "{}"
"""


def test_any_log_record_reaches_the_json_report_and_no_key_does(project, workers):
    project.write("mine.py", GENERATOR)
    run = project.run("--pg-generator=mine:generate", *workers)
    assert run.outcomes == {"failed": 4}
    assert run.report["tests"][0]["setup"]["log"][0]["run"] == "00000000-0000-0000-0000-000000000007"
    project.assert_no_secret(run)
