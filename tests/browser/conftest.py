import shutil

import pytest

from driver import chromium, expect, new_page, settle, train_sample

from .movable_server import MovableServer


def pytest_itemcollected(item):
    """pytest calls this for the tests of this folder only."""
    item.add_marker(pytest.mark.browser)
    item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="package")
def browser():
    """It must not last the session: while Playwright runs, no other event loop can."""
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def _context(browser):
    """The tests share it for its cache of the app's scripts."""
    page = new_page(browser)
    page.close()
    return page.context


@pytest.fixture(scope="package")
def _movable_server(tmp_path_factory):
    server = MovableServer(tmp_path_factory.mktemp("server"))
    yield server
    server.stop()


@pytest.fixture
def page(_context):
    _context.clear_cookies()
    return _context.new_page()


def close_pages(browser, shared_context):
    """A page that stays open keeps polling its server, and slows the tests after it."""
    for page in shared_context.pages:
        page.close()
    for context in set(browser.contexts) - {shared_context}:
        context.close()


@pytest.fixture(autouse=True)
def _close_pages(browser, _context):
    yield
    close_pages(browser, _context)


@pytest.fixture
def server(_movable_server, browser, _context, tmp_path, request):
    """The shared server, on an empty workspace. A test that stops or faults one uses `Server`."""
    server = _movable_server
    server.move_to(tmp_path / "home")
    failures = request.session.testsfailed
    yield server
    close_pages(browser, _context)
    if request.session.testsfailed > failures:
        server.stop()
    else:
        server.finish_jobs()
    assert "Traceback" not in server.log()


@pytest.fixture
def trained_server(add_trained_sample, server):
    """The shared server, on a workspace that has the Chinese sample and its four runs."""
    add_trained_sample(server.home)
    return server


@pytest.fixture(scope="package")
def add_trained_sample(_movable_server, _context, tmp_path_factory):
    """A function that gives a TOKLAB_HOME the Chinese sample with its four runs, fully measured."""
    trained = tmp_path_factory.mktemp("trained")
    _movable_server.move_to(trained)
    with _context.new_page() as page:
        train_sample(page, _movable_server.url)
        expect(page.locator(".st-key-chart-quality")).to_be_attached()
        settle(page)
    _movable_server.finish_jobs()
    return lambda home: shutil.copytree(trained / "local", home / "local", dirs_exist_ok=True)
