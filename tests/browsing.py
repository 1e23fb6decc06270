"""A headless browser that reaches nothing but this machine."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)>"
SCREEN = {"width": 1280, "height": 720}
_PATIENCE = 60_000  # milliseconds
_NO_OTHER_HOST = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"]
_NO_OTHER_HOST_IN_FIREFOX = {"network.dns.disabled": True, "network.proxy.type": 0}


@contextmanager
def _launched():
    """Chromium; or Firefox, with FREDDIE_TEST_BROWSER=firefox. Meanwhile an event loop runs in the main thread."""
    firefox = os.environ.get("FREDDIE_TEST_BROWSER") == "firefox"
    names = ["firefox", "firefox-esr"] if firefox else ["chromium", "chromium-browser", "google-chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs {names[0]}")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        if firefox:
            options = {"channel": "moz-firefox", "firefox_user_prefs": _NO_OTHER_HOST_IN_FIREFOX}
            yield playwright.firefox.launch(executable_path=program, **options)
        else:
            yield playwright.chromium.launch(executable_path=program, args=_NO_OTHER_HOST)


@contextmanager
def watched_page(own_address, **options):
    """It must ask for no other address, and raise no error or dialog. A new one costs more than most tests."""
    own, trouble = (own_address, "blob:", "data:", "about:"), []

    def note_error(message):
        # A refusal by the server is the page's to handle.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            trouble.append(message.text)

    with _launched() as browser:
        page = browser.new_page(timezone_id="Asia/Kolkata", viewport=SCREEN, **options)
        page.set_default_timeout(_PATIENCE)
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        page.on("console", note_error)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        yield page
    assert not trouble
