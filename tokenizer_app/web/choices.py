"""Choices that outlast a change of page or language, a reload and a restart.

A tab has its own copy of them. A new tab starts from the last ones made, or from its address.
"""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from tokenizer_app.view.translation import language, t
from tokenizer_app.web import session
from tokenizer_app.workspace import home, scheduler
from tokenizer_core.base import storage
from tokenizer_core.base.errors import Message

TOKENIZER = "tokenizer"
"""The run that Inspect and Export show."""
IN_ADDRESS = (TOKENIZER, "to", "view", "base", "reference")
"""The choices that make a useful link."""


def _choices() -> dict[str, Any]:
    if "choices" not in st.session_state:
        linked = {name: st.query_params[name] for name in IN_ADDRESS if name in st.query_params}
        st.session_state["choices"] = home.preferences_of(session.workspace()).choices | linked
    return st.session_state["choices"]


def get(name: str, default: Any = None) -> Any:
    return _choices().get(name, default)


def choose(name: str, value: Any) -> None:
    """`value` is anything that JSON can hold."""
    _choices()[name] = value
    stored = home.preferences_of(session.workspace()).choices
    home.change_preferences(session.workspace(), choices=stored | {name: value})


def control(
    widget: Callable[..., Any],
    label: str,
    name: str,
    default: Any,
    offered: Mapping[Any, str] | None = None,
    lasts: bool = True,
    **settings: Any,
) -> Any:
    """Draw a Streamlit widget whose value is the choice `name`. `offered` has its options' labels.

    A choice that is not on offer shows as `default`, but is kept: a run is chosen before it exists.
    Without `lasts` it is kept for this tab only, for a control that a later visit could overlook.
    """
    wanted = get(name, default)
    key = name
    if offered is not None:
        settings |= {"options": list(offered), "format_func": offered.__getitem__}
        # The browser knows an option by its label, so new labels need a new widget.
        key += f"-{storage.fingerprint(list(offered.items()), language())}"
        if isinstance(wanted, list):
            wanted = [each for each in wanted if each in offered]
        elif wanted not in offered:
            wanted = default
    # The choice is the widget's default, and a choice made elsewhere makes a new widget. A value
    # set through the session state is sent only once, and is lost if that run is interrupted.
    shown, renewals = st.session_state.get(f"shown-{key}", (wanted, 0))
    renewals += shown != wanted
    st.session_state[f"shown-{key}"] = (wanted, renewals)
    value = widget(
        label, key=f"{key}-{renewals}", **_starting_at(widget, wanted, offered), **settings
    )
    if value != wanted:
        _choices()[name] = value
        st.session_state[f"shown-{key}"] = (value, renewals)
        if lasts:
            choose(name, value)
    is_linked = value != default or name in st.query_params
    if name in IN_ADDRESS and is_linked and st.query_params.get(name) != value:
        st.query_params[name] = value
    return value


def _starting_at(
    widget: Callable[..., Any], value: Any, offered: Mapping[Any, str] | None
) -> dict[str, Any]:
    if offered is None:
        return {"value": value}
    takes_index = widget in (st.selectbox, st.radio)
    return {"index": list(offered).index(value)} if takes_index else {"default": value}


def expect_run(job_id: str, run_id: str, confirmation: Message | None) -> None:
    """`confirmation` is shown as Markdown, so it must hold no text of the user's."""
    choose(TOKENIZER, run_id)
    choose("hidden", [id_ for id_ in get("hidden", []) if id_ != run_id])
    if confirmation:
        st.session_state.setdefault("expected", {})[job_id] = (run_id, confirmation)


def announce_runs() -> None:
    workspace = session.workspace()
    expected = st.session_state.get("expected", {})
    for job_id in expected.keys() - (scheduler.running_in(workspace) if expected else set()):
        run_id, confirmation = expected.pop(job_id)
        if run_id in workspace.names("runs"):
            st.toast(t(confirmation), icon=":material/check:")
