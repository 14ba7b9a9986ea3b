"""The system's Chromium and Firefox, headless, with background networking, updates and telemetry off."""

import shutil
import socket
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


def _first_installed(*programs):
    for program in programs:
        path = shutil.which(program)
        if path:
            return path
    return None


CHROMIUM = _first_installed(
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
FIREFOX = _first_installed("firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox")

_CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--process-per-site",  # A new process for each page would be much of the cost of the tests.
    "--host-resolver-rules=MAP * ~NOTFOUND",
]

# Marionette's own preferences already turn off updates, health reports, push and the captive portal check.
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "app.normandy.enabled": False,
    "browser.region.update.enabled": False,
    # These two save CPU time: no spare processes, and at most 20 frames a second.
    "dom.ipc.processPrelaunch.enabled": False,
    "layout.frame_rate": 20,
}


@contextmanager
def chromium():
    """Yield a Playwright browser."""
    if CHROMIUM is None:
        raise FileNotFoundError("needs Chromium or Google Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_CHROMIUM_ARGUMENTS)


@contextmanager
def firefox(folder):
    """Yield a `FirefoxPage`. Playwright needs a patched Firefox, so Mozilla's Marionette drives the stock one."""
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(
        bin=FIREFOX,
        app="fxdesktop",
        port=port,
        headless=True,
        prefs=_FIREFOX_PREFERENCES,
        workspace=str(folder),
        gecko_log=str(folder / "firefox.log"),
    )
    try:
        driver.start_session()
        yield FirefoxPage(driver)
    finally:
        driver.cleanup()


class FirefoxPage:
    """The few methods of Playwright's `Page` that the navigation tests use, so that they run in both browsers."""

    def __init__(self, driver):
        self._driver = driver
        self.reload = driver.refresh
        self.go_back = driver.go_back
        self.go_forward = driver.go_forward

    @property
    def url(self):
        return self._driver.get_url()

    def goto(self, url):
        from marionette_driver.wait import Wait

        self._driver.navigate(url)
        # Marionette does not wait for a page whose address has the same fragment as the last one's.
        loaded = "url => location.pathname === new URL(url).pathname && document.readyState === 'complete'"
        Wait(self._driver, timeout=30, interval=0.02).until(lambda _: self.evaluate(loaded, url))

    def evaluate(self, function, argument=None):
        return self._driver.execute_script(f"return ({function})(arguments[0])", [argument])

    def click(self, selector):
        self._element(selector).click()

    def select_option(self, selector, value):
        self.click(f"{selector} option[value='{value}']")

    def type(self, selector, text):
        self._element(selector).send_keys(text)

    def press(self, selector, key):
        from marionette_driver.keys import Keys

        self.type(selector, key if len(key) == 1 else getattr(Keys, key.upper()))

    def _element(self, selector):
        return self._driver.find_element("css selector", selector)
