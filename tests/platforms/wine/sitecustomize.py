"""The one rule of Windows for open files that Wine lacks: the folder around one cannot be renamed.

.ci/windows installs this module, so that every Python process under Wine imports it.
"""

import _winapi
import sys
from contextlib import suppress
from pathlib import Path

DELETE = 0x10000
SHARE_ALL = 7


def refuse_a_folder_in_use(event, arguments):
    if event == "os.rename" and Path(arguments[0]).is_dir():
        for file in filter(Path.is_file, Path(arguments[0]).rglob("*")):
            # Asking for the right to delete a file raises PermissionError if a process has it open.
            with suppress(FileNotFoundError):
                handle = _winapi.CreateFile(
                    str(file), DELETE, SHARE_ALL, 0, _winapi.OPEN_EXISTING, 0, 0
                )
                _winapi.CloseHandle(handle)


sys.addaudithook(refuse_a_folder_in_use)
