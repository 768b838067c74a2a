"""A visit to the app without a browser. Controls are found by label, and HTML by class."""

import io
import json
import zipfile

from lxml import html
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.element_tree import Widget

from support import wait
from tokenizer_app.workspace import scheduler
from tokenizer_app.workspace.home import Workspace

_SCRIPTS = {"inspect": "inspect_tokenizer"}


class Visitor:
    """Each action returns once the jobs that it started have ended and the page shows that.

    `downloads` is where the fixture records the data of download buttons, by label.
    """

    def __init__(self, script, downloads):
        self.workspace = Workspace.local()
        self._script = script
        self._downloads = downloads

    def open(self, page="corpus", **query):
        """Start a new session, as a link or a reload does."""
        self.app = AppTest.from_file(self._script, default_timeout=180)
        self.app.query_params = query
        self.app.run()  # AppTest knows the pages only after a run.
        self.app.query_params = query
        self.go_to(page)

    def reload(self):
        self.open(self._page, **self.app.query_params)

    def go_to(self, page):
        self._page = page
        self.app.switch_page(f"pages/{_SCRIPTS.get(page, page)}.py")
        self.run()

    def run(self):
        self.toasts = []
        self._draw()
        while self.texts("tl-steps"):
            # In a browser, the progress bars' poll reruns the page at this point.
            wait(lambda: not scheduler.running_in(self.workspace))
            self._draw()

    def _draw(self):
        self._downloads.clear()
        self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        self.toasts += [toast.value for toast in self.app.toast]

    def controls(self, label, kind=Widget):
        """`kind` is an element's type, such as "selectbox", for a label that two sorts share."""
        found = self.app.get(kind) if isinstance(kind, str) else self.app
        return [each for each in found if isinstance(each, Widget) and _label(each) == label]

    def control(self, label, kind=Widget):
        """The first with that label."""
        found = self.controls(label, kind)
        assert found, f"{label!r} is not among {[*filter(None, map(_label, self.app))]}"
        return found[0]

    def press(self, label):
        self.control(label, "button").click()
        self.run()

    def set(self, label, value):
        self.control(label).set_value(value)
        self._changed(label)

    def choose(self, label, option):
        """Pick the option with that text. Of several that can be picked, add it."""
        control = self.control(label)
        assert option in control.options
        # A control gives the options' texts. Its function for them has their values.
        labels = getattr(control.format_func, "__self__", {})
        value = next((key for key in labels if labels[key] == option), option)
        control.set_value([*control.value, value] if isinstance(control.value, list) else value)
        self._changed(label)

    def open_tab(self, label):
        self.app.session_state["tab"] = label
        self.run()

    def chosen(self, label):
        """The text of a drop-down list's choice."""
        control = self.control(label, "selectbox")
        return control.options[control.index]

    def upload(self, label, *paths):
        """As in a browser, the files join any that the uploader still holds."""
        control = self.control(label)
        held = [(file.name, file.getvalue(), file.type) for file in _as_list(control.value)]
        files = [(path.name, path.read_bytes(), "application/octet-stream") for path in paths]
        control.set_value(held + files)
        self._changed(label)

    def _changed(self, label):
        if not self.control(label).form_id:  # A form waits for its button.
            self.run()

    def add_corpus(self, *paths):
        self.upload("Corpus files", *paths)

    def read_again(self):
        self.press("Read again with these options")

    def import_files(self, *paths):
        self.upload("Or its files", *paths)
        self.press("Add it")

    def texts(self, css_class, below=""):
        """The texts of the HTML elements of a class, or of what the XPath `below` finds in them."""
        found = (each for body in self._html() for each in body.find_class(css_class))
        return [part.text_content() for each in found for part in each.xpath(f".{below}")]

    def text(self, css_class):
        return "\n".join(self.texts(css_class))

    def row(self, heading):
        """The cells of the one table row whose first cell starts with `heading`."""
        rows = (row for body in self._html() for row in body.iter("tr"))
        cells = ([cell.text_content() for cell in row] for row in rows)
        (found,) = [row for row in cells if row and row[0].startswith(heading)]
        return found

    def _html(self):
        return [html.fragment_fromstring(each.value, create_parent=True) for each in self.app.html]

    @property
    def all_text(self):
        written = (*self.app.subheader, *self.app.markdown, *self.app.caption)
        parts = [body.text_content() for body in self._html()] + [each.value for each in written]
        return "\n".join(parts)

    def figure(self, key):
        """The Plotly figure of a chart, as JSON."""
        (chart,) = [each for each in self.app.get("plotly_chart") if each.key == f"chart-{key}"]
        return json.loads(chart.proto.spec)

    def download(self, label):
        assert self.control(label, "download_button")
        return self._downloads[label]

    def download_zip(self, label="Download zip"):
        return zipfile.ZipFile(io.BytesIO(self.download(label)))


def _label(element):
    return getattr(element, "label", None)


def _as_list(files):
    return files if isinstance(files, list) else [*filter(None, [files])]
