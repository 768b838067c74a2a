"""Imports transformers once, and then runs each request in a fork, so that none affects another.

A request is a line of JSON with a `script` or a `module` to run, and its `input`, `environment`
and `folder`. The reply is a line with the exit status, the output and the errors.
"""

import gc
import io
import json
import os
import runpy
import sys
import tempfile
import traceback
from importlib import import_module


def run(request):
    """Do what a new Python process would do with the request, and return its exit status."""
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    # transformers read this variable when it was imported.
    modules = import_module("transformers.dynamic_module_utils")
    modules.HF_MODULES_CACHE = os.environ["HF_MODULES_CACHE"]
    sys.stdin = io.StringIO(request["input"])
    try:
        if "module" in request:
            runpy.run_module(request["module"], run_name="__main__")
        else:
            exec(request["script"], {"__name__": "__main__"})
    except SystemExit as stop:
        if not isinstance(stop.code, str):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def run_in_fork(request):
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        if not (child := os.fork()):
            status = 1
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.dup2(output.fileno(), 1)
                os.dup2(errors.fileno(), 2)
                status = run(request)
                sys.stdout.flush()
                sys.stderr.flush()
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        errors.seek(0)
        return status, output.read().decode(), errors.read().decode(errors="replace")


def main():
    """The arguments are further modules to import beforehand."""
    sys.modules["torch"] = None  # It takes seconds to import, and no tokenizer needs it.
    from transformers import AutoTokenizer, PreTrainedTokenizerFast  # noqa: F401

    for name in sys.argv[1:]:
        import_module(name)
    gc.freeze()  # Otherwise a fork's garbage collector would touch, and so copy, every page.
    for line in sys.stdin:
        print(json.dumps(run_in_fork(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
