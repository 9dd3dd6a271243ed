import pytest

from tests.web.workspace.driver import SpectrogramDriver, create_two_tone_project


@pytest.fixture
def workspace(server):
    """A project with one recording, which holds two tones."""
    return create_two_tone_project(server)


@pytest.fixture
def plot(workspace, open_page):
    return SpectrogramDriver(open_page(workspace.server, workspace.ana, workspace.path))
