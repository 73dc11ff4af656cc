import os
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings
from support.certificates import Authority
from support.cli import Project
from support.postgres import Postgres
from support.server import Site

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def new_site():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(Site(**options)))


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def new_project(tmp_path):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(closing(Project(tmp_path / name)))


@pytest.fixture
def project(new_project):
    return new_project("project")


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def on_both(request, project):
    """The project, once with each kind of store."""
    if request.param == "postgresql":
        project.settings["SITEMAPPER_STORE"] = request.getfixturevalue("postgres").new_database()
    return project


def pytest_sessionfinish(session):
    """CI sets SITEMAPPER_NO_SKIPS, since it has installed all that the tests need."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("SITEMAPPER_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
