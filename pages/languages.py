"""What each language pays for the same text, and training a vocabulary that shares more fairly."""

from dataclasses import replace

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import job_progress, languages_page, run_controls, session, shell
from tokenizer_app.web.choices import Choice
from tokenizer_app.workspace import runs
from tokenizer_app.workspace.corpus_jobs import ReadJob
from tokenizer_app.workspace.runs import FairnessRequest
from tokenizer_app.workspace.training_jobs import FairnessJob, TrainJob
from tokenizer_core.evaluation.fairness import reference_of, with_reference

current = session.corpus()
corpus, reading = session.corpus_if_read()
if current and current.options.by_language and not reading:
    job_progress.ensure(ReadJob(corpus=current.id))
    shell.stop()
sizes = reading.profile.languages if reading else {}

answer = st.container()
all_runs = session.comparable_runs(corpus, on_other_text=not sizes)
is_trained = any(not run.is_pretrained for run in all_runs)
# The form is folded for a visitor who comes back to results, and not under one who is using it.
is_open = Choice("languages-open", False, of=corpus.id if corpus else None, saved=False)
if not (is_trained and len(sizes) > 1):
    is_open.set(True)
training = st.expander(t("Train a vocabulary that shares fairly"), expanded=is_open.get())
progress = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    chosen = run_controls.pick_runs(all_runs) if all_runs else []
    run_controls.import_button()
    text = languages_page.choose_parallel_text(sizes)
run_controls.import_progress()
with training:
    if corpus and reading and len(sizes) > 1:
        languages_page.training_form(corpus, reading, text)
    else:
        languages_page.offer_languages(corpus, reading)
with progress:
    busy = corpus and job_progress.show_jobs(corpus.id, TrainJob)
if busy:
    shell.stop()
if not chosen:
    st.caption(t("Train a tokenizer, or import a pretrained one."))
    shell.stop()

# The figures are measured against the usual reference, and any other is worked out from them.
labelled_corpus = corpus.id if corpus and sizes else None
run_ids = tuple(run.id for run in chosen)
usual = reference_of(text.languages)
request = FairnessRequest(run_ids, text.files, text.languages, usual, labelled_corpus)
result = runs.fairness_of(session.workspace(), request)
if result is None:
    with answer:
        job_progress.ensure(
            FairnessJob(corpus=corpus.id if corpus else runs.PRETRAINED, request=request)
        )
    shell.stop()
result = replace(result, on_parallel=with_reference(result.on_parallel, text.reference))

with answer:
    languages_page.verdict(chosen, result, text, sizes)
    languages_page.heat_map(chosen, result)
fairness, sentence = st.tabs([t("Fairness and cost"), t("One sentence in several languages")])
with fairness:
    languages_page.gini_table(chosen, result, sizes)
    languages_page.temperature_chart(
        chosen, result, {text.column_of.get(name, name): size for name, size in sizes.items()}
    )
with sentence:
    languages_page.one_sentence(chosen, result)
