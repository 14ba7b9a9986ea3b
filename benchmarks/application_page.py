"""The size of the HTML report of a large application, and the time until it is usable in headless Chromium.

python benchmarks/application_page.py [--agents 20] [--requests 500] [--characters 2000]
"""

import argparse
import sys
import time
from pathlib import Path

from page import print_timings

from pytest_perspectivegap.reports.html import render_watch_html

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from applications import large_team


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--agents", type=int, default=20)
    parser.add_argument("--requests", type=int, default=500)
    parser.add_argument("--characters", type=int, default=2_000, help="in an answer; a tool's result has twice as many")
    parser.add_argument("--loads", type=int, default=5, help="how often to load the page, each time in a new context")
    options = parser.parse_args()

    block = large_team(options.agents, options.requests, options.characters)
    start = time.process_time()
    html = render_watch_html(block, ["team"], 0).encode()
    seconds = time.process_time() - start
    requests = sum(agent.request_count for agent in block.transcript.agents)
    size = f"{len(html) / 1e6:.2f} MB"
    print(f"{len(block.transcript.agents)} agents, {requests} requests: {size}, written in {seconds:.2f} s of CPU time")
    # The first agent is the supervisor, which has the most texts.
    print_timings(html, options.loads, link=".node.agent", search="#find-text")


if __name__ == "__main__":
    main()
