"""The README's picture of a report.

pytest examples/agent-team --pg-html=report.html
python benchmarks/screenshot.py report.html
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from browsers import chromium

MOST_BYTES = 300_000
MARGIN = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("report", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "report.png")
    parser.add_argument("--first", default="#verdict", metavar="SELECTOR", help="the top element (%(default)s)")
    parser.add_argument("--last", default=".block", metavar="SELECTOR", help="the bottom one (%(default)s)")
    parser.add_argument("--width", type=int, default=1150, help="of the window, in pixels (%(default)s)")
    parser.add_argument("--dark", action="store_true")
    options = parser.parse_args()
    if not options.report.is_file():
        parser.error(f"{options.report}: no such file")

    with chromium() as browser:
        page = browser.new_page(viewport={"width": options.width, "height": 800}, device_scale_factor=1.5)
        page.emulate_media(color_scheme="dark" if options.dark else "light")
        page.goto(options.report.resolve().as_uri())
        first = page.locator(options.first).bounding_box()
        last = page.locator(options.last).bounding_box()
        if not (first and last):
            raise SystemExit(f"{options.report} does not show both {options.first} and {options.last}")
        area = {
            "x": first["x"] - MARGIN,
            "y": first["y"] - MARGIN,
            "width": first["width"] + 2 * MARGIN,
            "height": last["y"] + last["height"] - first["y"] + 2 * MARGIN,
        }
        picture = page.screenshot(full_page=True, clip=area)

    if len(picture) > MOST_BYTES:
        raise SystemExit(f"the picture has {len(picture):,} bytes, over {MOST_BYTES:,}: show less with --last")
    options.out.write_bytes(picture)
    print(f"Wrote {options.out}, {len(picture):,} bytes")


if __name__ == "__main__":
    main()
