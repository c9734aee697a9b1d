"""What `speed` times in a running app, with Chromium on the same machine."""

import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.conftest import App

CHOOSING_SECONDS = 2  # a person chooses the folder, before the clock starts
SHOWS = """name => {
    const shows = name => [...document.querySelectorAll("button")].some(b => b.textContent.includes(name));
    return shows(name) && !shows("Stop");
}"""
LAST_ON_PAGE = {
    "Analyze": "button:has-text('Zoom in and correct')",
    "Review": ".stage[data-picture]",
    "Compare": "button:has-text('Save everything')",
}


@contextmanager
def opened(*options):
    """A page that has begun to load a new app."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        app = App(Path(folder))
        try:
            app.start(*options)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(600_000)
            page.goto(app.url)
            yield page
        finally:
            app.stop()


def press(page, name):
    """Click a button as soon as it shows. A locator alone would look for it only twice a second."""
    page.wait_for_function(SHOWS, arg=name, polling=50)
    page.locator("button", has_text=name).click()


def through_browser(images):
    """Seconds to upload the images to a running app, and from the click on Analyze to the saved CSV."""
    count = len(list(images.iterdir()))
    with opened() as page:
        uploader = page.locator("input[type=file][webkitdirectory]")
        uploader.wait_for(state="attached")
        time.sleep(CHOOSING_SECONDS)
        started = time.perf_counter()
        uploader.set_input_files(images)
        press(page, f"Analyze {count} images")
        clicked = time.perf_counter()
        with page.expect_download() as download:
            press(page, "images.csv")
        table, ended = Path(download.value.path()).read_bytes(), time.perf_counter()
    if table.count(b",ok,") != count:
        sys.exit("The browser's CSV does not hold every image.")
    return clicked - started, ended - clicked


def pages_of(study):
    """How long each page takes to open for the first time. Analyze comes first, and so loads the app too."""
    times = []
    with opened(study) as page:
        for name, last in LAST_ON_PAGE.items():
            started = time.perf_counter()
            if times:
                page.get_by_role("link", name=name).click()
            while not page.locator(last).count():
                if page.get_by_test_id("stException").count() or time.perf_counter() - started > 600:
                    sys.exit(f"The {name} page did not open.")
                time.sleep(0.05)
            times.append(f"{name} {time.perf_counter() - started:.1f} s")
    return ", ".join(times)
