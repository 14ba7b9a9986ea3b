"""The README's picture of a report.

python benchmarks/screenshot.py REPORT.html [--item ITEM_ID]
"""

import argparse
import sys
from pathlib import Path
from urllib.parse import urlencode

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from browsers import chromium

MOST_BYTES = 300_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("report", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "report.png")
    parser.add_argument("--item", help="show this item opened, instead of the top of the page")
    parser.add_argument("--through", default="items", metavar="ID", help="the last section to show (%(default)s)")
    parser.add_argument("--width", type=int, default=1200, help="in pixels (%(default)s)")
    parser.add_argument("--dark", action="store_true")
    options = parser.parse_args()
    if not options.report.is_file():
        parser.error(f"{options.report}: no such file")

    address = options.report.resolve().as_uri() + (f"#{urlencode({'item': options.item})}" if options.item else "")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": options.width, "height": 800})
        page.emulate_media(color_scheme="dark" if options.dark else "light")
        page.goto(address)
        last = page.locator("dialog" if options.item else f"section#{options.through}")
        if not (box := last.is_visible() and last.bounding_box()):
            raise SystemExit(f"{options.report} has no {options.item or options.through}")
        if not options.item:
            page.set_viewport_size({"width": options.width, "height": int(box["y"] + box["height"]) - 1})
        picture = page.screenshot()

    if len(picture) > MOST_BYTES:
        raise SystemExit(f"the picture has {len(picture):,} bytes, over {MOST_BYTES:,}: show less with --through")
    options.out.write_bytes(picture)
    print(f"Wrote {options.out}, {len(picture):,} bytes")


if __name__ == "__main__":
    main()
