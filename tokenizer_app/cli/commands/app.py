"""toklab app: hand the process over to Streamlit."""

import socket
from argparse import Namespace

from tokenizer_app.cli.options import Option
from tokenizer_app.site_files import SITE
from tokenizer_app.workspace.limits import server_limits
from tokenizer_core.base.errors import InputError, check_range

OPTIONS = [
    Option("--host H", "unless it is loopback, each visitor gets a workspace", default="127.0.0.1"),
    Option("--port P", "default: 8501, or the next free one", int),
]


def run(arguments: Namespace) -> None:
    check_range("port", arguments.port, 1, 65535)
    server_limits()  # A mistyped setting is refused here, and not on every visitor's page.
    _check_address(arguments.host, arguments.port)
    from streamlit.web import cli

    command = ["run", str(SITE / "app.py"), "--server.address", arguments.host]
    if arguments.port:
        command += ["--server.port", str(arguments.port)]
    cli.main(command, prog_name="streamlit")


def _check_address(host: str, port: int | None) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port or 0), family=family).close()
    except (OSError, UnicodeError) as error:
        raise InputError(
            "The app cannot listen on {address} ({reason}). Choose another --port or --host.",
            address=f"{host}:{port}" if port else host,
            reason=str(error).partition(" (while")[0],
        ) from error
