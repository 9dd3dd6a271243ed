import httpx
import pytest

from tests.support.teams import create_team_project


@pytest.fixture
def team(server):
    return create_team_project(server)


@pytest.fixture
def any_team(any_server):
    return create_team_project(any_server)


@pytest.fixture
def unscreened_team(make_server, database_kind):
    """A team project with the default privacy settings, on a server without the voice detector."""
    team = create_team_project(make_server(database_kind, silero_path=None))
    team.ana.patch(team.project, share_unscreened=False)
    team.server.run_jobs()
    return team


@pytest.fixture
def make_web_client(server):
    """Return a factory of HTTP clients, each with its own cookie jar."""
    clients = []

    def make_client():
        clients.append(httpx.Client(base_url=server.url, headers={"Origin": server.url}, verify=False, trust_env=False))
        return clients[-1]

    yield make_client
    for client in clients:
        client.close()
