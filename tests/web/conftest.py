"""Opens pages in headless Chromium. A test fails if its page logs, throws or asks for anything."""

import shutil

import pytest
from cli_harness import Shell

sync_api = pytest.importorskip("playwright.sync_api")


@pytest.fixture
def shell(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("s"))


@pytest.fixture(scope="module")
def tab():
    """One for all, since a new one costs more than most tests."""
    path = shutil.which("chromium")
    if not path:
        pytest.skip("Chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 768}, offline=True)
        page.set_default_timeout(20_000)
        yield page
        browser.close()


@pytest.fixture
def show(tab, shell):
    """Takes the arguments of `report`, and gives the page."""
    opened, complaints = [], []

    def on_request(request):
        if request.url.split("#")[0] not in opened:
            complaints.append(request.url)

    listeners = {
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(error.stack),
        "request": on_request,
    }

    def open_report(*words, view="overview"):
        path = shell.folder / f"page{len(opened)}.html"
        shell.run("report", *(words or ["run.wm"]), "--format", "html", "-o", path)
        opened.append(path.as_uri())
        tab.goto(f"{opened[-1]}#{view}")
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.emulate_media(color_scheme="light")
    yield open_report
    tab.evaluate("new Promise(requestAnimationFrame)")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not complaints
