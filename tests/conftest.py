import os
import shutil
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import pytest

import callbox  # noqa: F401 - turns ONNX Runtime's telemetry off before a test can import it

pytest.register_assert_rewrite("tests.support", "tests.features.annotations.resolution.consumers")

_EXTERNAL_FIXTURES = {"postgres", "redis_server", "browser", "install", "shared_data", "birdnet_path", "silero_path"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as `external` each test that requests one of `_EXTERNAL_FIXTURES`, or has its name as a parameter."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if _EXTERNAL_FIXTURES & {*item.fixturenames, *(value for value in parameters if isinstance(value, str))}:
            item.add_marker("external")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Turn a skip into a failure in CI, where every test dependency is installed."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[2]}"
    return report


def _require_path(variable, description):
    path = os.environ.get(variable)
    if not path or not Path(path).exists():
        pytest.skip(f"needs {description}: set {variable}")
    return Path(path).resolve()


@pytest.fixture(scope="session")
def shared_data():
    return _require_path("CALLBOX_TEST_DATA", "the real test recordings")


@pytest.fixture(scope="session")
def birdnet_path():
    return _require_path("CALLBOX_BIRDNET_PATH", "BirdNET's weights")


@pytest.fixture(scope="session")
def silero_path():
    return _require_path("CALLBOX_SILERO_PATH", "Silero VAD")


@pytest.fixture(scope="session")
def postgres():
    from tests.support.servers import Postgres, find_postgres_directory

    if find_postgres_directory() is None:
        pytest.skip("needs PostgreSQL's initdb")
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def redis_server():
    from tests.support.servers import Redis

    if shutil.which("redis-server") is None:
        pytest.skip("needs redis-server")
    with closing(Redis()) as server:
        yield server


def _migrate_url(url):
    from callbox.settings import Settings
    from callbox.storage.database import Database
    from callbox.storage.migrate import migrate_database

    database = Database(Settings(database_url=url).database)
    migrate_database(database)
    database.engine.dispose()
    return url


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "callbox.db"
    _migrate_url(f"sqlite:///{path}")
    return path


@pytest.fixture(scope="session")
def postgres_template(postgres):
    return _migrate_url(postgres.create_database())


@pytest.fixture(params=["sqlite", "postgres"])
def database_kind(request):
    return request.param


@pytest.fixture
def make_server(request, tmp_path):
    """Return a function that starts an `AppServer` on an empty database, with settings as keyword arguments."""
    from tests.support.app_server import AppServer

    numbers = count()
    with ExitStack() as stack:

        def start_server(kind="sqlite", **settings):
            data_dir = tmp_path / f"site-{next(numbers)}"
            data_dir.mkdir()
            url = ""
            if kind == "postgres":
                url = request.getfixturevalue("postgres").create_database(request.getfixturevalue("postgres_template"))
            else:
                shutil.copy(request.getfixturevalue("sqlite_template"), data_dir / "callbox.db")
            return stack.enter_context(closing(AppServer(data_dir=data_dir, database_url=url, **settings)))

        yield start_server


@pytest.fixture
def server(make_server):
    return make_server()


@pytest.fixture
def any_server(make_server, database_kind):
    return make_server(database_kind)


@pytest.fixture
def install(tmp_path):
    """Return a function that creates an `Installation`, whose processes end with the test."""
    from tests.support.processes import Installation

    numbers = count()
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            closing(Installation(tmp_path / f"installation-{next(numbers)}", **settings))
        )


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--autoplay-policy=no-user-gesture-required", "--mute-audio"]
        with closing(playwright.chromium.launch(executable_path=program, args=flags)) as launched:
            yield launched


@pytest.fixture
def open_page(browser, make_server, install):
    """Return a function that opens a page on a server, logged in as `person`. An error in any page fails the test."""
    from callbox_web.middleware.authentication import LOGIN_COOKIE
    from tests.support.app_server import create_session_secret
    from tests.support.browser import NO_CLICKS_UNTIL_LOADED, watch_for_errors

    # It requests the server fixtures only so that pages close before their servers do.
    pages = []

    def open_new_page(server, person=None, path=None, **options):
        context = browser.new_context(**{"base_url": server.url, "viewport": {"width": 1280, "height": 800}} | options)
        context.set_default_timeout(60_000)
        context.add_init_script(NO_CLICKS_UNTIL_LOADED)
        if person:
            context.add_cookies(
                [{"name": LOGIN_COOKIE, "value": create_session_secret(server.backend, person.name), "url": server.url}]
            )
        page = context.new_page()
        watch_for_errors(page)
        pages.append(page)
        if path:
            page.goto(path)
        return page

    yield open_new_page
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert not errors
