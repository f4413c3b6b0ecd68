"""Headless Chromium, for the report and the exported site."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


# Playwright holds an event loop while it is open, which other modules' tests must not inherit.
@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


class Visit:
    """A fresh browser profile, with a record of its errors and requests."""

    def __init__(self, browser, width=1100):
        self.page = browser.new_context(viewport={"width": width, "height": 800}).new_page()
        self.page.set_default_timeout(20_000)
        self.errors, self.requests = [], []
        self.page.on("console", lambda message: message.type in ("error", "warning") and self.errors.append(message))
        self.page.on("pageerror", self.errors.append)
        self.page.on("dialog", lambda dialog: (self.errors.append(dialog.message), dialog.dismiss()))
        self.page.on("request", lambda request: request.url.startswith("data:") or self.requests.append(request.url))

    @property
    def overflows(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")
