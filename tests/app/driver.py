"""Drives the pages without a browser, through Streamlit's AppTest."""

from dataclasses import replace
from pathlib import Path

from streamlit.testing.v1 import AppTest

import app
from kernet_core.ui.state import browsers

ROOT = Path(__file__).parents[2]
PAGES = list(app.PAGES)


class Dashboard:
    def __init__(self):
        self.app = AppTest.from_file(Path(__file__).with_name("entry.py"), default_timeout=120)
        self.seen = ""
        self.run()

    @property
    def workspace(self):
        return browsers.BROWSERS.visit(self.app.session_state["browser"], "test", now=0)

    @property
    def text(self):
        kinds = ("markdown", "caption", "info", "success", "warning", "error", "subheader", "code")
        parts = [element.value for kind in kinds for element in self.app.get(kind)]
        parts += [f"{metric.label} {metric.value}" for metric in self.app.metric]
        return "\n".join(parts + self.tables).replace("\\", "").replace("\u2060", "")

    @property
    def tables(self):
        bodies = [element.proto.body for element in self.app.get("html")]
        return [body for body in bodies if not body.startswith("<script>")]

    @property
    def errors(self):
        return [error.value.replace("\\", "") for error in self.app.error]

    def run(self):
        """Run the page, and again after each background job, as its progress bar would."""
        while True:
            self.app.run()
            assert not self.app.exception, [(e.value, e.stack_trace) for e in self.app.exception]
            if not self.app.get("progress"):
                self.seen += f"\n{self.text}"
                return self
            analysis = self.workspace.analysis
            jobs = [job for _, job in analysis.jobs.values()] if analysis else []
            assert all(job.finished(120) for job in filter(None, [self.workspace.training, *jobs]))

    def go(self, page):
        return self.app.switch_page(str(ROOT / "pages" / f"{page}.py"))

    def open(self, page, tab=None):
        self.go(page)
        if tab:
            self.app.query_params["tab"] = self.app.session_state["tab"] = tab
        self.run()
        if tab and self.app.tabs:
            assert tab in [each.label for each in self.app.tabs if each.children], (
                "It did not open."
            )
        return self

    def widget(self, kind, label):
        return next(w for w in self.app.get(kind) if w.label.replace("\\", "").startswith(label))

    def set(self, kind, label, value):
        self.widget(kind, label).set_value(value)
        return self.run()

    def click(self, label):
        self.widget("button", label).click()
        return self.run()

    def upload(self, name, content, label="Upload"):
        return self.set("file_uploader", label, (name, content, "application/octet-stream"))

    def define(self, **changes):
        """Change the outcome's definition, as the Data page's form would."""
        draft = self.workspace.draft
        draft.start_over(replace(draft.definition, **changes), draft.overruled)
        return self.run()

    def train(self):
        return self.click("Confirm").open("train").click("Train")

    def visit_everything(self, pages=PAGES):
        """Every page and tab, giving the errors that each showed."""
        errors = {}
        for page in pages:
            self.app.query_params.clear()
            for tab in [tab.label for tab in self.open(page).app.tabs] or [None]:
                if tab and self.app.session_state["tab"] != tab:
                    self.open(page, tab)
                errors[page, tab] = self.errors
        return {view: found for view, found in errors.items() if found}
