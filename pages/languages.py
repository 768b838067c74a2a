"""What each language pays for the same text, and training a vocabulary that shares more fairly."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import session, shell
from tokenizer_app.web.languages import parallel_text, results, training_form
from tokenizer_app.web.parts import bring_form, job_progress, run_picker
from tokenizer_core.workspace.jobs.adding import ReadJob
from tokenizer_core.workspace.jobs.measuring import FairnessJob
from tokenizer_core.workspace.jobs.training import TrainJob
from tokenizer_core.workspace.store import fairness, runs
from tokenizer_core.workspace.store.fairness import FairnessRequest

current = session.corpus()
corpus, reading = shell.corpus_if_read()
if current and current.options.by_language and not reading:
    job_progress.ensure(ReadJob(corpus=current.id))
    shell.stop()
sizes = reading.profile.languages if reading else {}

training = st.container(border=True)
all_runs = session.comparable_runs(corpus, on_other_text=not sizes)
with st.container(horizontal=True, vertical_alignment="bottom"):
    chosen = run_picker.several(all_runs) if all_runs else []
    bring_form.button()
    text = parallel_text.choose(sizes)
bring_form.progress()
with training:
    if corpus and reading and len(sizes) > 1:
        training_form.draw(corpus, reading, text)
    else:
        training_form.offer_languages(corpus, reading)
    busy = corpus and job_progress.show_jobs(corpus.id, TrainJob)
if busy:
    shell.stop()
if not chosen:
    st.caption(t("Train a tokenizer, or bring a pretrained one."))
    shell.stop()

labelled_corpus = corpus.id if corpus and sizes else None
run_ids = tuple(run.id for run in chosen)
request = FairnessRequest(run_ids, text.files, text.languages, text.reference, labelled_corpus)
result = fairness.result_of(session.workspace(), request)
if result is None:
    job_progress.ensure(FairnessJob(corpus=corpus.id if corpus else runs.BROUGHT, request=request))
    shell.stop()

results.verdict(chosen, result, text, sizes)
results.heat_map(chosen, result)
results.temperature_chart(
    chosen, result, {text.column_of.get(name, name): size for name, size in sizes.items()}
)
st.header(t("One sentence in several languages"), anchor=False)
results.one_sentence(chosen, result)
