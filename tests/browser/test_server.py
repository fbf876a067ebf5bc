"""What the server does around the pages."""

import sys
import time
from urllib.parse import urlsplit

import pytest

from benchmarks.browser import Visitor, server
from kernet_core.ui.server import Tokens

# The dashboard on a machine where XGBoost does not load. It notes every temporary file, drops a
# browser's work a second after it has left, and notes when that is freed.
WATCHED = """
import os, sys
sys.modules["xgboost"] = None
def note(event, details):
    if event == "tempfile.mkstemp" or event == "open" and details[2] & os.O_TMPFILE == os.O_TMPFILE:
        if not str(details[0]).startswith(os.environ["KERNET_CACHE"]):
            with open(os.environ["NOTES"], "a") as notes:
                print(details, file=notes)
sys.addaudithook(note)
from kernet_core.cli import main
from kernet_core.ui import server
from kernet_core.ui.state import analysis, browsers
browsers.IDLE_SECONDS, server.SWEEP_SECONDS = 1, 1
analysis.Analysis.__del__ = lambda _: open(os.environ["NOTES"] + ".freed", "w").close()
main()
"""
OPEN_SOCKET = """() => new Promise((done) => {
  const socket = new WebSocket(`ws://${location.host}/_stcore/stream`, "streamlit");
  socket.onopen = () => done(true);
  socket.onerror = () => done(false);
})"""


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    return tmp_path_factory.mktemp("watched") / "notes.txt"


@pytest.fixture(scope="module")
def launched(clinic_file, notes):
    places = {"KERNET_CACHE": str(notes.with_name("cache")), "NOTES": str(notes)}
    with server(str(clinic_file), command=(sys.executable, "-c", WATCHED), **places) as address:
        yield address


def test_a_file_named_at_launch_is_shown_only_with_the_printed_token(browser, launched):
    root, stranger = f"http://{urlsplit(launched).netloc}", browser.new_page()
    for path in ("/", "/clusters", "/?token=", "/?token=wr%C3%B6ng"):
        assert stranger.goto(root + path).status == 403
    assert "needs a token" in stranger.content()
    assert not stranger.evaluate(OPEN_SOCKET)
    stranger.context.close()

    owner = Visitor.arrive(browser, launched)
    assert "clinic.csv" in owner.text
    assert "token" not in owner.page.url
    assert owner.page.evaluate(OPEN_SOCKET)
    assert "clinic.csv" in owner.second_tab("/data").text
    owner.page.context.close()


def test_the_token_on_a_browsers_command_line_works_once():
    tokens = Tokens()
    given = tokens.single_use
    assert [tokens.admit(token) for token in (given, given, "")] == [True, False, False]
    assert tokens.admit(tokens.lasting) and tokens.admit(tokens.lasting)


@pytest.mark.skipif(sys.platform != "linux", reason="It watches for Linux's nameless files.")
def test_training_needs_no_xgboost_an_upload_no_disk_and_leaving_frees_all(
    browser, launched, notes, clinic_file, tmp_path
):
    header, *lines = clinic_file.read_text().splitlines()
    padded = [f"{header},notes", *(f"{line},{'x' * 2500}" for line in lines)]
    (large := tmp_path / "large.csv").write_text("\n".join(padded))
    visitor = Visitor.arrive(browser, launched)
    visitor.train()
    visitor.click("Accuracy")
    assert "Cox" in visitor.text
    assert "unexpectedly" not in visitor.text

    notes.write_text("")
    visitor.click("Data")
    visitor.upload(large)
    assert large.stat().st_size > 2 * 2**20
    assert "large.csv" in visitor.text
    assert notes.read_text() == ""

    visitor.click("Clusters")  # Its download buttons hold on to the analysis.
    freed, deadline = notes.with_suffix(".txt.freed"), time.monotonic() + 60
    assert not freed.exists()
    visitor.page.context.close()
    while not freed.exists():
        assert time.monotonic() < deadline, "The analysis outlived its browser."
        time.sleep(0.1)
