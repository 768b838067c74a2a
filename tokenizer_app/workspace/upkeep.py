"""Deleting corpora and leftover files, and a shared server's hourly upkeep of its workspaces."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tokenizer_app.workspace import corpora, job_records, migrations, runs, scheduler
from tokenizer_app.workspace.adapting_jobs import ExtendJob, PruneJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.limits import server_limits
from tokenizer_app.workspace.runs import Run
from tokenizer_app.workspace.scheduler import LAUNCHER
from tokenizer_app.workspace.training_jobs import SweepJob, TrainJob
from tokenizer_core.base import storage
from tokenizer_core.corpus.file_splits import ReadOptions

_HOUR = 3600
_DAY = 24 * _HOUR
_NOTICE_DAYS = 400
"""How long a workspace's expiry is remembered. This is longer than a visitor's cookie lasts."""
_STARTING = threading.Lock()
_sharing = threading.Event()


def delete_corpus(workspace: Workspace, corpus_id: str) -> None:
    """Delete a corpus with its jobs and runs."""
    for status in scheduler.list_for(workspace, corpus_id):
        scheduler.dismiss(workspace, status.id)
    for run in list(workspace.records("runs", "run.json", Run)):
        if run.corpus == corpus_id:
            runs.remove(workspace, run.id)
    corpora.remove(workspace, corpus_id)


def delete_if_unused(workspace: Workspace, corpus_id: str) -> None:
    """Delete a corpus unless it has runs, other results, or a job that is making some."""
    folder = workspace.folder("corpora", corpus_id)
    has_results = any((folder / name).exists() for name in ("curves", "extensions", "prunings"))
    jobs = [status.job for status in scheduler.list_for(workspace, corpus_id)]
    is_busy = any(isinstance(job, TrainJob | SweepJob | ExtendJob | PruneJob) for job in jobs)
    if not (has_results or is_busy or runs.list_for(workspace, corpus_id)):
        delete_corpus(workspace, corpus_id)


def delete_refused(workspace: Workspace, but: str) -> None:
    """Delete unreadable corpora that the user left without trying other options, except `but`."""
    for corpus in corpora.list_all(workspace):
        is_left = corpus.id != but and corpus.role == "train" and corpus.options == ReadOptions()
        is_refused = is_left and corpora.refused_report(workspace, corpus.id)
        if is_refused and not corpora.reading_of(workspace, corpus.id):
            delete_if_unused(workspace, corpus.id)


def delete(workspace: Workspace) -> None:
    for id_ in workspace.names("jobs"):
        scheduler.dismiss(workspace, id_)
    storage.remove_folder(workspace.root)


def tidy(workspace: Workspace) -> None:
    """Remove half-written files, and uploads that nothing uses an hour after they were stored."""
    storage.remove_leftovers(workspace.root)
    migrations.upgrade(workspace)  # Every record must be readable to see which uploads are used.
    needed = {upload for record in job_records.list_all(workspace) for upload in record.job.uploads}
    uploads = workspace.names("uploads")
    old = {name for name in uploads if _age(workspace.folder("uploads", name)) > _HOUR}
    corpora.release_uploads(workspace, old - needed)


def start_sharing() -> None:
    """Take over a previous server's jobs, and start the hourly upkeep. Later calls do nothing."""
    with _STARTING:
        if not _sharing.is_set():
            LAUNCHER.keep_ready(server_limits().jobs)
            resume_jobs()
            threading.Thread(target=_every_hour, daemon=True).start()
            _sharing.set()


def resume_jobs() -> None:
    """Workspaces with no jobs are not opened here, so that many visitors do not delay the start."""
    with_jobs = [each for each in Workspace.of_all_visitors() if each.names("jobs")]
    for workspace in with_jobs:
        with _logging_errors(workspace):
            migrations.upgrade(workspace)
    scheduler.resume(with_jobs)


def _every_hour() -> None:
    while True:
        look_after_visitors()
        time.sleep(_HOUR)


def look_after_visitors() -> None:
    """Delete the workspaces that have expired, and tidy the others."""
    away = _downtime()
    for workspace in Workspace.of_all_visitors():
        with _logging_errors(workspace):
            _look_after(workspace, away)
    with suppress(OSError):
        storage.remove_leftovers(Workspace.visitors_folder(), deep=False)
        for notice in Workspace.visitors_folder().glob("*.expired"):
            if _age(notice) > _NOTICE_DAYS * _DAY:
                notice.unlink()


def _downtime() -> float:
    """The seconds that the server was down, if over a day. They do not count towards expiry."""
    beat = Workspace.visitors_folder() / "heartbeat"
    away = 0.0
    with suppress(OSError):
        away = _age(beat)
    with suppress(OSError):
        beat.touch()
    return away if away > _DAY else 0


def _look_after(workspace: Workspace, away: float) -> None:
    visited = min(time.time(), workspace.root.stat().st_mtime + away)
    if time.time() - visited > server_limits().keep_days * _DAY:
        delete(workspace)
        _notice(workspace).touch()
        return
    if away:
        os.utime(workspace.root, (visited, visited))
    tidy(workspace)


@contextmanager
def _logging_errors(workspace: Workspace) -> Iterator[None]:
    """An error in one workspace must not stop the upkeep of the others."""
    try:
        yield
    except Exception as error:
        logging.getLogger(__name__).warning("Upkeep of %s: %s", workspace.root, error)


def note_visit(workspace: Workspace) -> None:
    """Record a visit as the folder's modification time, which works even on a full disk."""
    with suppress(OSError):
        os.utime(workspace.root)


def has_expired(workspace: Workspace) -> bool:
    """Whether the workspace expired, and the visitor has stored nothing since."""
    if workspace.root.exists():
        _notice(workspace).unlink(missing_ok=True)
    return _notice(workspace).exists()


def _notice(workspace: Workspace) -> Path:
    """The empty file that marks a workspace as expired."""
    return workspace.root.with_suffix(".expired")


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
