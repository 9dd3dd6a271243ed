from types import SimpleNamespace

import pytest


def _create_scenario(server):
    ana = server.create_user()
    project = ana.create_project()
    dawn, dusk = (ana.upload(project, name=name) for name in ("dawn.wav", "dusk.wav"))
    return SimpleNamespace(server=server, ana=ana, project=project, dawn=dawn, dusk=dusk)


@pytest.fixture
def scenario(server):
    """Ana's project, with the labels Wren and Robin and two recordings of 12 s."""
    return _create_scenario(server)


@pytest.fixture
def any_scenario(any_server):
    return _create_scenario(any_server)
