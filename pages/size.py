"""Which tokenizer, and how large: the recommendation, then the curves that it is read from."""

from functools import partial

import streamlit as st

from tokenizer_app.view import markup, report
from tokenizer_app.view.charts import compute_curves, figure_curves
from tokenizer_app.view.figures import QUALITY_HELP
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, shell, size_page
from tokenizer_core.evaluation.advice import overlapping
from tokenizer_core.evaluation.curves import ALL_LOSE, point_rows, recommend

corpus, _ = shell.require_corpus()
answer = st.container()
with st.container(border=True):
    planned = size_page.planned_characters()
    stored, options = size_page.curves_of(corpus)
if not stored:
    answer.write(
        t(
            "Each kind is trained once and measured at eight sizes, to find the one that suits "
            "your model."
        )
    )
    shell.stop()

curves = [each.curve for each in stored]
model = choices.MODEL.get()
rows = point_rows(curves, model, planned)
advice = recommend(curves, model, planned)
notes = [*overlapping(stored[0].overlap), *(w for each in stored for w in each.warnings)]
warnings = list(dict.fromkeys(map(t, notes)))
with answer:
    size_page.answer(corpus, curves, advice, options)
    elements.callout("warning", *map(t, advice.cautions if advice else [ALL_LOSE]), *warnings)
    with st.container(border=True):
        elements.chart(compute_curves(rows, advice))

why, costs, points = st.tabs([t("Why"), t("Cost for your model"), t("Every point")])
with why:
    elements.bullets(*map(t, advice.reasons if advice else ()))
    charts = figure_curves(rows)
    elements.side_by_side(*charts[:2])
    elements.side_by_side(*charts[2:])
with costs:
    st.html(markup.costs_at_size_table(curves, advice, model))
with points:
    st.html(markup.points_table(rows))
    elements.caption(t(QUALITY_HELP))
    if all("sources" in row for row in rows):
        st.html(markup.points_by_source(rows))
elements.download_buttons(
    "sweep",
    "points",
    rows,
    partial(report.of_sweep, curves, warnings, model, planned, corpus.name, options),
)
