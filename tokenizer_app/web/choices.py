"""The user's choices. Every page draws, reads and keeps them through this module.

Every choice lasts through a change of page and a change of language. It is also saved in the
workspace, and so lasts through a reload and a restart, unless it is declared with `saved=False`.
That is for three sorts, which end with the browser tab:

- Text with no limit on its length, such as a dictionary. It can be large or private.
- What a later visit could act on without noticing: the Train page's folded options, a consent, or
  an edit that has not been applied.
- A position, such as the page of a table.

A choice that is `of` a corpus or a run is kept for each, and is deleted with it. Each tab has its
own copy of the choices, which starts from those saved and from the tab's address.

The fields of an `st.form` are not choices. Submitting the form stores them where they belong.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from tokenizer_app.workspace import home, runs
from tokenizer_app.workspace.home import Workspace
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.fields import SURROGATE
from tokenizer_core.evaluation.cost import Model

Widget = Callable[..., Any]
"""A Streamlit function such as `st.selectbox`."""

_IN_ADDRESS = ("lang", "tokenizer", "to", "view", "base", "reference")
"""These choices are also written into the address, because they make a useful link."""
_FIELDS = ("corpus", "model", "training_characters", "parallel")
"""These are saved as fields of `Preferences`. The others are saved as JSON in its `choices`."""
_OWNER = re.compile(r"-([0-9a-f]{16})\Z")


@dataclass(frozen=True)
class Choice:
    """One thing that the user can choose. Saved choices are found by name, so never rename one."""

    name: str
    default: Any = None
    of: str | None = None
    """The id of the corpus or run that it belongs to."""
    saved: bool = True

    @property
    def key(self) -> str:
        return f"{self.name}-{self.of}" if self.of else self.name

    def get(self) -> Any:
        return _tab().values.get(self.key, self.default)

    def getter(self) -> Callable[[], Any]:
        """A `get` that also works outside the session, where a download is built."""
        values = _tab().values
        return lambda: values.get(self.key, self.default)

    def set(self, value: Any, save: bool = True) -> None:
        """Without `save`, only this tab changes, even if the choice is a saved one."""
        tab = _tab()
        tab.values[self.key] = value
        if not (save and self.saved and tab.workspace):
            return
        if self.key in _FIELDS:
            home.change_preferences(tab.workspace, **{self.key: value})
        else:
            stored = home.preferences_of(tab.workspace).choices
            home.change_preferences(tab.workspace, choices=stored | {self.key: value})

    def draw(
        self, widget: Widget, label: Any, options: Mapping[Any, str] | None = None, **settings: Any
    ) -> Any:
        """Draw the choice's control, and return its value. `options` maps values to labels.

        A value that the control does not offer is shown as the default. It is still kept, because
        a run is chosen before it exists.
        """
        value = self.get()
        if isinstance(value, list) and options is not None:
            offered = [each for each in value if each in options]
            value = offered if offered or not value else self.default
        elif not _is_offered(value, options, settings.get("max_value")):
            value = self.default
        can_be_empty = widget is st.number_input and self.default is None
        value = control(widget, label, self.key, value, self.set, options, can_be_empty, **settings)
        is_linked = value != self.default or self.key in st.query_params
        if self.key in _IN_ADDRESS and is_linked and st.query_params.get(self.key) != value:
            st.query_params[self.key] = value
        return value


def _is_offered(value: Any, options: Mapping[Any, str] | None, maximum: float | None) -> bool:
    if options is not None:
        return value in options
    return maximum is None or not isinstance(value, int | float) or value <= maximum


# These choices are used by several pages. Any other is declared beside its control.
CORPUS = Choice("corpus")
MODEL = Choice("model", Model())
"""The model that the tokenizer is for."""
TOKENIZER = Choice("tokenizer")
"""The run that Inspect and Export show."""
VIEW = Choice("view", "input")
"""What Inspect shows of it."""
BASE = Choice("base")
"""The run that Extend starts from."""
HIDDEN = Choice("hidden", ())
"""The runs that are left out of comparisons."""


@dataclass
class _Shown:
    """What the browser's copy of a widget holds. The widget's key ends in its `generation`."""

    value: Any
    generation: int = 0


@dataclass
class _Tab:
    values: dict[str, Any]
    workspace: Workspace | None = None
    widgets: dict[str, _Shown] = field(default_factory=dict)


def _tab() -> _Tab:
    if "choices" not in st.session_state:
        linked = {name: st.query_params[name] for name in _IN_ADDRESS if name in st.query_params}
        st.session_state["choices"] = _Tab(linked)
    return st.session_state["choices"]


def load(workspace: Workspace) -> None:
    """Call this before each page. Until the first call, a tab has only its address's choices."""
    tab = _tab()
    stored = home.preferences_of(workspace)
    if tab.workspace not in (None, workspace):  # Another visitor has signed in on this tab.
        tab.values.clear()
        for shown in tab.widgets.values():
            shown.generation += 1
    if tab.workspace != workspace:
        tab.values.update(_from_preferences(stored) | _linked_corpus(workspace) | tab.values)
    tab.workspace = workspace
    # All tabs share the parallel text, because the workspace keeps only the saved one's files.
    tab.values["parallel"] = stored.parallel

    # A choice can hold text of its corpus, such as a test sentence, so it must not outlive it.
    existing = {*workspace.names("corpora"), *workspace.names("runs")}
    orphans = {
        key
        for key in (*tab.values, *stored.choices)
        if (owner := _OWNER.search(key)) and owner[1] not in existing
    }
    for key in orphans:
        tab.values.pop(key, None)
    if orphans & stored.choices.keys():
        kept = {key: value for key, value in stored.choices.items() if key not in orphans}
        home.change_preferences(workspace, choices=kept)


def last_saved_corpus(workspace: Workspace) -> str | None:
    """The corpus that any tab chose last."""
    return home.preferences_of(workspace).corpus


def _from_preferences(stored: home.Preferences) -> dict[str, Any]:
    return stored.choices | {name: getattr(stored, name) for name in _FIELDS}


def _linked_corpus(workspace: Workspace) -> dict[str, str]:
    """A link to a run also chooses the run's corpus."""
    with suppress(InputError):
        corpus = runs.get(workspace, TOKENIZER.get() or "").corpus
        if corpus != runs.PRETRAINED:
            return {CORPUS.key: corpus}
    return {}


def control(
    widget: Widget,
    label: Any,
    name: str,
    value: Any,
    change: Callable[[Any], object],
    options: Mapping[Any, str] | None = None,
    can_be_empty: bool = False,
    **settings: Any,
) -> Any:
    """Draw a widget that shows `value`, and call `change` with each new value that the user gives.

    Use it where a widget and a choice are not one to one, as for one field of the model; `change`
    then sets the choice. Otherwise use `Choice.draw`.
    """
    if options is not None:
        settings |= {"options": list(options), "format_func": options.__getitem__}
        # The browser knows an option by its label, so new labels need a new widget.
        name += f"-{storage.fingerprint(list(options.items()))}"

    # The value is the widget's default, so a value that changed elsewhere needs a new widget too.
    # Streamlit sends a value from the session state only once, and an interrupted run loses it.
    widgets = _tab().widgets
    shown = widgets.setdefault(name, _Shown(value))
    if shown.value != value:
        shown = widgets[name] = _Shown(value, shown.generation + 1)
    key = f"{name}-{shown.generation}"
    if can_be_empty:
        # Only a number with no default can be cleared, so its value is sent on every run instead.
        st.session_state[key] = st.session_state.get(key, value)
        value = None

    def receive(given: Any) -> None:
        if (given := _plain(given)) != shown.value:
            shown.value = given
            change(given)

    # The callback makes a change known to the whole page before it is drawn. Streamlit drops a
    # callback when another run overtakes its own, so the widget's result is received as well.
    settings |= _starting_at(widget, value, options)
    receive(widget(label, key=key, on_change=lambda: receive(st.session_state[key]), **settings))
    return shown.value


def _starting_at(widget: Widget, value: Any, options: Mapping[Any, str] | None) -> dict[str, Any]:
    if options is not None and widget in (st.selectbox, st.radio):
        return {"index": None if value is None else list(options).index(value)}
    return {"value": value} if options is None and widget != st.pagination else {"default": value}


def _plain(value: Any) -> Any:
    """A widget's value as JSON holds it."""
    if isinstance(value, str):
        # A browser applies a length limit in UTF-16, which can leave half of an emoji.
        return SURROGATE.sub("", value)
    return list(value) if isinstance(value, tuple) else value


def table(key: str, columns: Mapping[str, list[Any]], **settings: Any) -> None:
    """Draw an editable table. Each cell that the user may edit is a `Choice`."""

    def receive() -> None:
        for row, edits in st.session_state[key]["edited_rows"].items():
            for column, value in edits.items():
                cell = columns[column][int(row)]
                if value is not None and value != cell.get():
                    cell.set(type(cell.default)(_plain(value)))  # The browser sends 3.0 as 3.

    shown = {
        column: [cell.get() if isinstance(cell, Choice) else cell for cell in cells]
        for column, cells in columns.items()
    }
    st.data_editor(shown, key=key, on_change=receive, hide_index=True, **settings)
    receive()
