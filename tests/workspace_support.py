"""Setting up a workspace and following its jobs."""

import os
import time

import psutil

from support import SAMPLES, wait
from tokenizer_app.workspace import corpora, scheduler
from tokenizer_app.workspace.job_records import record_of
from tokenizer_core.base.progress import silent

NEWS = (SAMPLES / "news.txt").read_bytes()


def added(space, data=NEWS, name="news.txt", **options):
    corpus = corpora.add(space, [corpora.store_upload(space, name, data)], **options)
    corpora.read_documents(space, corpus.id, "read", silent)
    return corpus


def finish(space, request):
    scheduler.start(space, request)
    wait(lambda: not scheduler.status_of(space, request.id).running)
    return scheduler.status_of(space, request.id)


def process_of(space, request):
    return psutil.Process(record_of(space, request.id).worker.pid)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def aged(path, days):
    os.utime(path, (time.time() - days * 86_400,) * 2)
