"""How many times its text a conversation takes on disk, against a loopback server that streams 7 characters an event.

python benchmarks/cassette_size.py [--turns=60]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from recorded_application import open_application

LENGTHS = (100, 250, 350, 500, 1000)


def message(speaker, turn, length):
    words = [f"{speaker}{turn}word{number}" for number in range(length)]
    return " ".join(words)[:length]


def ratio(turns, length, stream):
    """Record a conversation whose messages have this length, and return the files' size over the text's."""
    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as monkeypatch,
        open_application(Path(folder), monkeypatch) as application,
    ):
        history = []
        application.provider.respond = lambda seen: message("model", len(history), length)
        with application.run("missing"):
            for turn in range(turns):
                history.append({"role": "user", "content": message("user", turn, length)})
                history.append({"role": "assistant", "content": application.ask(*history, stream=stream)})
        size = sum(path.stat().st_size for path in application.harness.recordings)
    return size / (len(history) * length)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=60)
    turns = parser.parse_args().turns
    print("| Characters in a message | Whole answers | Streamed |\n|---|---|---|")
    for length in LENGTHS:
        print(f"| {length:,} | {ratio(turns, length, False):.1f} | {ratio(turns, length, True):.1f} |")


if __name__ == "__main__":
    main()
