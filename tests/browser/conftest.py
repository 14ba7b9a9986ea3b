"""One Chromium tab serves a whole file of tests, since a new one costs a process."""

import pytest
from outside import unavailable


@pytest.fixture(scope="module")  # No wider: Playwright keeps an event loop running, which would break asyncio.run.
def chromium_tab():
    """The page, and the list of what went wrong in it."""
    import browsers

    if browsers.CHROMIUM is None:
        unavailable("needs Chromium or Google Chrome on PATH")
    with browsers.chromium() as browser:
        page = browser.new_page(offline=True)
        trouble = []

        def note_alert(alert):
            trouble.append(alert.message)
            alert.dismiss()

        def note_request(request):
            is_the_page = request.url.partition("#")[0].endswith("/report.html")
            if not is_the_page:
                trouble.append(request.url)

        page.set_default_timeout(15_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", note_alert)
        page.on("request", note_request)
        yield page, trouble


@pytest.fixture
def show(chromium_tab, tmp_path):
    """Open a page from a file. Any console message, alert or further request fails the test."""
    page, trouble = chromium_tab
    file = tmp_path / "report.html"
    trouble.clear()

    def open_page(html, address="", width=1280):
        page.set_viewport_size({"width": width, "height": 740})
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri() + address)
        return page

    open_page.trouble = trouble
    yield open_page
    assert trouble == []
