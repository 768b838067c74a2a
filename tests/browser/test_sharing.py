import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest

from driver import (
    ROOT,
    Server,
    button,
    download,
    expect,
    go_to,
    new_page,
    settle,
    upload,
    wait_for_charts,
    wait_until,
)
from support import SAMPLES
from tokenizer_app.workspace import upkeep
from tokenizer_app.workspace.home import Workspace
from workspace_support import aged


def test_visitors_are_kept_apart_and_told_the_limits(browser, tmp_path, write):
    with Server(
        tmp_path / "home", TOKLAB_SHARED="1", TOKLAB_QUOTA="2MB", TOKLAB_KEEP_DAYS="7"
    ) as server:
        mine = new_page(browser)
        theirs = new_page(browser)
        mine.goto(server.url)
        upload(mine, SAMPLES / "chat.txt")
        expect(button(mine, "Train and compare")).to_be_visible()
        mine.reload()
        expect(mine.locator(".tl-title")).to_have_text("chat.txt")
        theirs.goto(server.url)
        expect(
            theirs.get_by_text("It holds 2 MB, and is deleted after 7 days").last
        ).to_be_visible()
        assert theirs.get_by_role("tab").all_text_contents() == ["Upload", "Paste"]
        assert "chat.txt" not in theirs.content()

        upload(mine, write("large.txt", "好书\n" * 400_000))
        expect(mine.get_by_role("alert")).to_contain_text("does not fit in your workspace")
        expect(button(mine, "Train and compare")).to_be_visible()

        aged(Workspace.of_all_visitors()[0].root, 31)
        upkeep.look_after_visitors()
        mine.reload()
        expect(mine.get_by_text("Your earlier workspace was deleted")).to_be_visible()

        upload(theirs, SAMPLES / "news.txt")
        expect(button(theirs, "Train and compare")).to_be_visible()
        settle(theirs)
        button(theirs, "of 2 MB").click()
        theirs.get_by_text("I no longer need").click()
        button(theirs, "Delete them all").click()
        expect(theirs.get_by_text("Start with a corpus")).to_be_visible()
        assert Workspace.of_all_visitors() == []
    assert "Traceback" not in server.log()


@contextmanager
def documented_proxy(folder, port):
    """nginx with the block of docs/sharing.md, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        own = probe.getsockname()[1]
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/sharing.md").read_text("utf-8"), re.S)[1]
    block = (
        block.replace("443", f"127.0.0.1:{own}")
        .replace(":8501", f":{port}")
        .replace("/etc/nginx", str(folder))
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {paths} {block} }}")
    (folder / "toklab.users").write_text("first:{PLAIN}one\nsecond:{PLAIN}two\n")
    certificate = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    certificate += " -keyout toklab.key -out toklab.crt"
    subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)
    process = subprocess.Popen([NGINX, "-e", folder / "errors", "-c", folder / "nginx.conf"])

    def is_up():
        assert process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", own)):
            return True

    try:
        wait_until(is_up)
        yield own
    finally:
        process.kill()
        process.wait()


NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
@pytest.mark.full
def test_behind_the_documented_proxy_a_workspace_follows_its_person(browser, tmp_path):
    with (
        Server(tmp_path / "home", TOKLAB_USER_HEADER="X-Forwarded-User") as server,
        documented_proxy(tmp_path, server.port) as port,
    ):

        def signed_in(name, password, **options):
            credentials = {"username": name, "password": password}
            page = new_page(
                browser, http_credentials=credentials, ignore_https_errors=True, **options
            )
            page.goto(f"https://127.0.0.1:{port}")
            return page

        page = signed_in("first", "one")
        upload(page, SAMPLES / "chat.txt")
        button(page, "Train and compare").click()
        wait_for_charts(page)
        expect(page.locator(".st-key-chart-quality")).to_be_attached()
        settle(page)
        button(page, "Make the report").click()
        with page.expect_download() as started:
            page.get_by_test_id("stDownloadButton").get_by_text("Report").first.click()
        assert started.value.suggested_filename == "comparison.html"
        go_to(page, "Export")
        assert download(page, "Download zip").suggested_filename.endswith("huggingface.zip")

        expect(signed_in("first", "one").locator(".tl-title")).to_have_text("chat.txt")
        other = signed_in("second", "two", extra_http_headers={"X-Forwarded-User": "first"})
        expect(other.get_by_text("Start with a corpus")).to_be_visible()
        direct = new_page(browser)
        direct.goto(server.url)
        expect(direct.get_by_role("alert")).to_contain_text("people who have signed in")
