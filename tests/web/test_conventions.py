"""Rules that hold for the source of every page."""

import ast

import pytest

from support import ROOT
from tokenizer_app.view.translation import _CONTROLS

SOURCES = [ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("tokenizer_app/web/*.py")]
WIDGETS = {
    "checkbox",
    "color_picker",
    "data_editor",
    "date_input",
    "datetime_input",
    "feedback",
    "multiselect",
    "number_input",
    "pagination",
    "pills",
    "radio",
    "segmented_control",
    "select_slider",
    "selectbox",
    "slider",
    "text_area",
    "text_input",
    "time_input",
    "toggle",
}
STORES = {"session_state", "query_params", "preferences_of", "change_preferences"}


def bypasses(node, in_form=False):
    """Yield each store that the code touches, and each widget that it calls outside a form.

    A form is the body of `with st.form(...)`, or a function named `*_fields` that is called there.
    """
    if isinstance(node, ast.With):
        in_form |= any("st.form(" in ast.unparse(item) for item in node.items)
    elif isinstance(node, ast.FunctionDef):
        in_form |= node.name.endswith("_fields")
    elif isinstance(node, ast.Call) and not in_form:
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if name in WIDGETS or name.endswith("_fields"):
            yield name
    elif isinstance(node, ast.Attribute) and node.attr in STORES:
        yield node.attr
    elif isinstance(node, ast.alias) and node.name in STORES:
        yield node.name
    for child in ast.iter_child_nodes(node):
        yield from bypasses(child, in_form)


def test_only_the_choices_module_draws_or_keeps_a_choice():
    found = {
        path.name: names
        for path in SOURCES
        if path.name != "choices.py" and (names := [*bypasses(ast.parse(path.read_bytes()))])
    }
    # session.py writes and reads its one State there, which holds no choice.
    assert found == {"session.py": ["session_state", "session_state"]}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("st.toggle('x')", ["toggle"]),
        ("columns[0].selectbox('x', [1])", ["selectbox"]),
        ("st.session_state['x'] = 1", ["session_state"]),
        ("from a.home import change_preferences", ["change_preferences"]),
        ("_my_fields()", ["_my_fields"]),
        ("Choice('x').draw(st.toggle, 'x')", []),
        ("with st.form('x'): st.toggle('x'); _my_fields()", []),
    ],
)
def test_a_bypass_is_noticed(code, expected):
    assert [*bypasses(ast.parse(code))] == expected


def test_each_control_that_a_message_can_name_is_on_a_page():
    labels = {
        node.args[0].value
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "t"
        if isinstance(node.args[0], ast.Constant)
    }
    assert {label.template for label in _CONTROLS.values()} - labels == set()
