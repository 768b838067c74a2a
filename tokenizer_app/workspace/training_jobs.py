"""The jobs that train runs and size curves, and the jobs that measure runs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import SharePairs
from tokenizer_app.workspace.home import Workspace, save_record
from tokenizer_app.workspace.job import Job, JobProgress, resources_for
from tokenizer_app.workspace.runs import EvaluationSet, FairnessRequest, FairnessResult, RunResult
from tokenizer_core.base.progress import Progress, Stage, as_step, at_stage, silent
from tokenizer_core.corpus.corpus import batches_of
from tokenizer_core.corpus.documents import by_language, texts_in
from tokenizer_core.corpus.holdout import start_of
from tokenizer_core.evaluation.comparison import Candidate, sample_of, train_and_measure
from tokenizer_core.evaluation.fairness import fair_lines, on_parallel, per_language
from tokenizer_core.evaluation.metrics import gold_text, measure_all
from tokenizer_core.evaluation.ngram_model import estimate_quality
from tokenizer_core.evaluation.sweep import CurveResult, size_curves
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import Recipe, recipes_of
from tokenizer_core.training.trainer import Receiver, TrainingRequest, train_on_all

_SHOWN_LINES = 100


class _Trained(NamedTuple):
    recipe: Recipe
    candidate: Candidate
    seconds: float


_rehearsed: dict[str, list[_Trained]] = {}
"""The results of the one job that this process rehearsed last, by its id."""


@dataclass(frozen=True, kw_only=True)
class TrainJob(Job):
    """Trains and measures tokenizers. Each step is a kind or a candidate, and becomes a run."""

    options: TrainOptions
    shares: SharePairs = ()
    """The shares that weigh the figures. Those of the training are among its options."""
    candidates: tuple[Recipe, ...] = ()
    """If there are any, the steps are their labels, and `options` are not used."""

    @property
    def title_suffix(self) -> str:
        return "" if self.options.temperature == 1 else f"T={self.options.temperature:g}"

    @classmethod
    def for_missing(
        cls,
        workspace: Workspace,
        corpus: str,
        kinds: Sequence[str],
        options: TrainOptions,
        shares: SharePairs = (),
    ) -> Self | None:
        """The job for the kinds that have no run with these options yet. None if all have one."""
        known = {run.id for run in runs.list_for(workspace, corpus)}
        steps = [k for k in kinds if runs.id_for(corpus, Recipe.of(k, options)) not in known]
        return (
            cls(corpus=corpus, steps=tuple(steps), options=options, shares=shares)
            if steps
            else None
        )

    def rehearse(self, workspace: Workspace) -> None:
        """Train in memory and store nothing, so that `run` in this process has only to save."""
        _rehearsed.clear()
        trained: list[_Trained] = []
        self._train(workspace, silent, trained.append, lambda step, error: None)
        if len(trained) == len(self.steps):
            _rehearsed[self.id] = trained

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        def keep(trained: _Trained) -> None:
            recipe, candidate, seconds = trained
            progress(recipe.label, Stage.WRITING)
            runs.add(
                workspace,
                runs.id_for(self.corpus, recipe),
                self.corpus,
                candidate.tokenizer,
                RunResult(candidate.measurement, candidate.overlap),
                seconds,
                recipe,
                shares=self.shares,
            )

        if self.id not in _rehearsed:
            self._train(workspace, progress, keep, progress.fail)
        for each in _rehearsed.pop(self.id, ()):
            keep(each)
            progress(each.recipe.label, Stage.DONE)

    def _train(
        self,
        workspace: Workspace,
        progress: Progress,
        on_result: Callable[[_Trained], None],
        on_error: Callable[[str, Exception], None],
    ) -> None:
        started = time.monotonic()

        def timed(recipe: Recipe, candidate: Candidate) -> None:
            on_result(_Trained(recipe, candidate, time.monotonic() - started))

        recipes = [recipe for recipe in self.candidates if recipe.label in self.steps]
        recipes = recipes or recipes_of(self.steps, self.options)
        training = TrainingRequest(recipes, resources_for(workspace), progress)
        text = corpora.training_text(workspace, self.corpus)
        test = corpora.test_text(workspace, self.corpus, shares=self.shares)
        train_and_measure(training, text, test, Receiver(timed, on_error))


@dataclass(frozen=True, kw_only=True)
class FinalJob(Job):
    """Trains a run again on all of its corpus, as `toklab train` does. Its one step is the kind."""

    run_id: str
    name: str | None = None

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        started = time.monotonic()
        recipe = runs.recipe_of(workspace, runs.get(workspace, self.run_id))
        training = TrainingRequest([recipe], resources_for(workspace), progress)
        tokenizer, _ = train_on_all(training, corpora.AllDocuments(workspace, self.corpus))
        progress(self.steps[0], Stage.WRITING)
        id_ = runs.id_on_all_text(self.run_id)
        seconds = time.monotonic() - started
        named = replace(recipe, name=self.name)
        runs.add(workspace, id_, self.corpus, tokenizer, None, seconds, named, on_all_text=True)


@dataclass(frozen=True, kw_only=True)
class SweepJob(Job):
    """Trains size curves. Each step is a kind, and gets one curve."""

    options: TrainOptions
    test: str | None = None
    """The id of the corpus to measure on. With None, the held-out text is used."""

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        def keep(recipe: Recipe, result: CurveResult) -> None:
            save_record(corpora.curve_path(workspace, self.corpus, recipe, self.test), result)

        if self.test:
            corpora.read_documents(workspace, self.test, self.steps[0], progress)
        training = TrainingRequest(
            recipes_of(self.steps, self.options), resources_for(workspace), progress
        )
        text = corpora.training_text(workspace, self.corpus)
        test = corpora.test_text(workspace, self.corpus, self.test, self.options.shares)
        shares = dict(self.options.shares)
        size_curves(training, text, test, Receiver(keep, progress.fail), shares=shares)


@dataclass(frozen=True, kw_only=True)
class MeasureJob(Job):
    """Measures those of `runs` that have no figures for this evaluation set yet."""

    steps: tuple[str, ...] = ("measure",)
    runs: tuple[str, ...]
    evaluation_set: EvaluationSet

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        step = self.steps[0]
        measured_on = self.evaluation_set
        missing = [id_ for id_ in self.runs if runs.result_of(workspace, id_, measured_on) is None]
        if not missing:
            return
        for corpus_id in filter(None, (measured_on.test, measured_on.gold)):
            corpora.read_documents(workspace, corpus_id, step, progress)
        progress(step, Stage.MEASURING)
        test = corpora.test_text(
            workspace, measured_on.corpus, measured_on.test, measured_on.shares
        )
        gold = None
        if measured_on.gold:
            gold = gold_text(corpora.test_text(workspace, measured_on.corpus, measured_on.gold))
        start, _ = start_of(test)
        overlap = corpora.seen_lines(workspace, measured_on.corpus).share_of(list(texts_in(start)))
        tokenizers = [runs.tokenizer_of(workspace, id_) for id_ in missing]
        report = at_stage(Stage.MEASURING, [step], progress)
        measurements = measure_all(tokenizers, test, gold, resources_for(workspace), report)
        for id_, measurement in zip(missing, measurements, strict=True):
            runs.save_result(workspace, id_, measured_on, RunResult(measurement, overlap))


@dataclass(frozen=True, kw_only=True)
class EstimateJob(Job):
    """Adds the quality estimate to the runs that have been measured."""

    steps: tuple[str, ...] = ("estimate",)
    runs: tuple[str, ...]
    evaluation_set: EvaluationSet

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        progress(self.steps[0], Stage.MEASURING)
        measured_on = self.evaluation_set
        resources = resources_for(workspace)
        results = {
            id_: found
            for id_ in self.runs
            if (found := runs.result_of(workspace, id_, measured_on))
        }
        estimated = estimate_quality(
            [runs.tokenizer_of(workspace, id_) for id_ in results],
            [result.measurement for result in results.values()],
            sample_of(
                corpora.training_text(workspace, measured_on.corpus),
                resources,
                dict(measured_on.shares),
            ),
            corpora.test_text(workspace, measured_on.corpus, measured_on.test),
            resources,
        )
        for (id_, result), measurement in zip(results.items(), estimated, strict=True):
            runs.save_result(
                workspace, id_, measured_on, RunResult(measurement, result.overlap, estimated=True)
            )


@dataclass(frozen=True, kw_only=True)
class FairnessJob(Job):
    """Measures runs language by language, on a parallel text and on held-out text."""

    steps: tuple[str, ...] = ("measure",)
    request: FairnessRequest

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        request = self.request
        progress(self.steps[0], Stage.MEASURING)
        tokenizers = [runs.tokenizer_of(workspace, id_) for id_ in request.runs]
        every = runs.parallel_of(workspace, request.parallel)
        parallel = {name: every[name] for name in request.languages}
        held_out = corpora.test_text(workspace, request.corpus) if request.corpus else []
        lines = fair_lines(tokenizers, parallel)
        result = FairnessResult(
            on_parallel(tokenizers, parallel, request.reference, as_step(self.steps[0], progress)),
            per_language(tokenizers, by_language(batches_of(held_out))),
            {name: some[:_SHOWN_LINES] for name, some in lines.items()},
        )
        runs.save_fairness(workspace, request, result)
