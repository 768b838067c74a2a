"""A busy server, on which a page that has found no runs looks for the job only after its end.

It does so once, after the test has created `late`, and creates `waiting` while it holds the page.
"""

import os
import sys
import time
from pathlib import Path

HOME = Path(os.environ["TOKLAB_HOME"])

if "app" in sys.orig_argv:
    from tokenizer_app.workspace import scheduler

    real_list_for = scheduler.list_for

    def list_for(workspace, *arguments):
        if (HOME / "late").exists():
            (HOME / "late").rename(HOME / "waiting")
            while any(status.running for status in real_list_for(workspace, *arguments)):
                time.sleep(0.05)
        return real_list_for(workspace, *arguments)

    scheduler.list_for = list_for
