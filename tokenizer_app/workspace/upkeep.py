"""Clearing away deleted corpora, leftovers, and visitors' workspaces that have expired."""

import logging
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from tokenizer_app.workspace import corpora, job_records, runs, scheduler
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
"""How long an expiry is remembered: longer than the cookie that could ask about it."""
_STARTING = threading.Lock()
_sharing = threading.Event()


def start_sharing() -> None:
    """Once in a server's life: take over an earlier server's jobs, and tidy up every hour."""
    with _STARTING:
        if not _sharing.is_set():
            LAUNCHER.keep_ready(server_limits().jobs)
            scheduler.resume(Workspace.of_all_visitors())
            threading.Thread(target=_every_hour, daemon=True).start()
            _sharing.set()


def _every_hour() -> None:
    while True:
        look_after_visitors()
        time.sleep(_HOUR)


def look_after_visitors() -> None:
    away = _downtime()
    for workspace in Workspace.of_all_visitors():
        try:
            _look_after(workspace, away)
        except Exception as error:  # One workspace's trouble must not stop the others' upkeep.
            logging.getLogger(__name__).warning("Upkeep of %s: %s", workspace.root, error)
    with suppress(OSError):
        storage.remove_leftovers(Workspace.visitors_folder(), deep=False)
        for notice in Workspace.visitors_folder().glob("*.expired"):
            if _age(notice) > _NOTICE_DAYS * _DAY:
                notice.unlink()


def _downtime() -> float:
    """How long the server was away, if over a day. Nobody could visit in that time."""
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


def note_visit(workspace: Workspace) -> None:
    """The folder's own time is that of the last visit, which a full disk can still record."""
    with suppress(OSError):
        os.utime(workspace.root)


def has_expired(workspace: Workspace) -> bool:
    """Whether the workspace was deleted for its age, and the visitor has stored nothing since."""
    if workspace.root.exists():
        _notice(workspace).unlink(missing_ok=True)
    return _notice(workspace).exists()


def delete(workspace: Workspace) -> None:
    for id_ in workspace.names("jobs"):
        scheduler.dismiss(workspace, id_)
    storage.remove_folder(workspace.root)


def tidy(workspace: Workspace) -> None:
    """Remove half-written files, and uploads that nothing came to use."""
    storage.remove_leftovers(workspace.root)
    needed = {upload for record in job_records.list_all(workspace) for upload in record.job.uploads}
    uploads = workspace.names("uploads")
    old = {name for name in uploads if _age(workspace.folder("uploads", name)) > _HOUR}
    corpora.release_uploads(workspace, old - needed)


def _notice(workspace: Workspace) -> Path:
    return workspace.root.with_suffix(".expired")


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def delete_corpus(workspace: Workspace, corpus_id: str) -> None:
    for status in scheduler.list_for(workspace, corpus_id):
        scheduler.dismiss(workspace, status.id)
    for run in list(workspace.records("runs", "run.json", Run)):
        if run.corpus == corpus_id:
            runs.remove(workspace, run.id)
    corpora.remove(workspace, corpus_id)


def delete_if_unused(workspace: Workspace, corpus_id: str) -> None:
    """For a corpus that another has replaced before any work was done on it."""
    folder = workspace.folder("corpora", corpus_id)
    has_results = any((folder / name).exists() for name in ("curves", "extensions", "prunings"))
    jobs = [status.job for status in scheduler.list_for(workspace, corpus_id)]
    is_busy = any(isinstance(job, TrainJob | SweepJob | ExtendJob | PruneJob) for job in jobs)
    if not (has_results or is_busy or runs.list_for(workspace, corpus_id)):
        delete_corpus(workspace, corpus_id)


def delete_refused(workspace: Workspace, but: str) -> None:
    """Uploads that could not be read, and that the user left without trying other options."""
    for corpus in corpora.list_all(workspace):
        is_left = corpus.id != but and corpus.role == "train" and corpus.options == ReadOptions()
        is_refused = is_left and corpora.refused_report(workspace, corpus.id)
        if is_refused and not corpora.reading_of(workspace, corpus.id):
            delete_if_unused(workspace, corpus.id)
