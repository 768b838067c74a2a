import pytest

from driver import Server, chromium, new_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "home") as server:
        yield server
        assert "Traceback" not in server.log()


@pytest.fixture
def page(browser, server):
    page = new_page(browser)
    yield page
    page.context.close()
