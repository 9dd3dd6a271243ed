import re
import shlex
from contextlib import closing

import psycopg
import pytest
import redis

from tests.deployment.compose import ROOT, ComposeStack, read_services
from tests.deployment.main_workflow import run_main_workflow
from tests.deployment.sample_recordings import load_sample_recordings
from tests.support.api_user import ApiUser
from tests.support.processes import wait_until_embedded
from tests.support.servers import wait_until


def get_published_ports(services):
    return {
        name: [(port["host_ip"], port["published"]) for port in service["ports"]]
        for name, service in services.items()
        if "ports" in service
    }


def test_only_the_web_port_is_published_and_on_loopback_until_the_operator_says_otherwise():
    assert get_published_ports(read_services()) == {"web": [("127.0.0.1", "8000")]}
    public = read_services(CALLBOX_PUBLISH_ON="192.0.2.7", CALLBOX_PORT="80", CALLBOX_PUBLIC_URL="http://lab.example")
    assert get_published_ports(public) == {"web": [("192.0.2.7", "80")]}
    assert public["web"]["environment"]["CALLBOX_PUBLIC_URL"] == "http://lab.example"


def test_whatever_keeps_running_has_a_health_check_and_callbox_is_never_root():
    services = read_services()
    long_running = {name for name, service in services.items() if service.get("restart") == "unless-stopped"}
    assert long_running == {"postgres", "redis", "web", "worker-embed", "worker-learn"}
    assert all("healthcheck" in services[name] for name in long_running)
    assert not any("user" in service for service in services.values())
    assert re.findall(r"^USER (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["callbox"]


@pytest.fixture
def stack(birdnet_path):
    with closing(ComposeStack(CALLBOX_BIRDNET_PATH=str(birdnet_path))) as started:
        started.start_all()
        yield started


def read_secrets(stack):
    return {path.name: path.read_text() for path in (stack.directory / "secrets").iterdir()}


def test_the_services_do_the_main_workflow_with_birdnet_behind_passwords_that_are_made_once(stack, shared_data):
    assert f"{stack.url}/setup?key=" in stack.read_log("web")
    run_main_workflow(stack, stack.create_user(), embedder="birdnet", recordings=load_sample_recordings(shared_data))

    initial_secrets = read_secrets(stack)
    with psycopg.connect(initial_secrets["callbox_database_url"].strip()) as connection:
        assert connection.execute("SELECT sum(length(data)) FROM blob_chunks").fetchone()[0] > 1_000_000
    assert not (stack.directory / "data/blobs").exists()
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(f"postgresql://callbox:callbox@127.0.0.1:{stack.ports['5432']}/callbox")
    with pytest.raises(redis.AuthenticationError), redis.Redis("127.0.0.1", stack.ports["6379"]) as client:
        client.ping()

    assert len(initial_secrets["postgres-password"]) == 48
    assert initial_secrets["postgres-password"] != initial_secrets["redis-password"]
    assert stack.exec("secrets", *stack.services["secrets"]["command"]).returncode == 0
    assert read_secrets(stack) == initial_secrets
    for name in "web", "worker-embed", "worker-learn":
        assert stack.stop(name) == 0
        assert "Traceback" not in stack.read_log(name)


@pytest.mark.soak
def test_workers_are_unhealthy_without_redis_and_go_on_when_it_and_postgres_return(stack):
    ana = stack.create_user()
    project_id = ana.create_project()
    ana.upload(project_id)
    wait_until_embedded(ana, project_id)

    stack.stop("redis")
    wait_until(lambda: not stack.is_healthy("worker-embed"), "the worker to notice")
    ana.upload(project_id)
    stack.stop("postgres")
    assert not stack.is_healthy("web")
    stack.start("postgres")
    stack.start("redis")

    for name in "web", "worker-embed", "worker-learn":
        stack.wait_until_healthy(name)
    assert wait_until_embedded(ana, project_id)["ready"] == 2


def read_documented_command(task):
    """Return the command that docs/deployment.md runs in the web container for `task`."""
    row = re.search(rf"\| {task}.*?exec (?:-T )?web (.*?)( <\S+)?`", (ROOT / "docs/deployment.md").read_text())
    return shlex.split(row[1])


@pytest.mark.soak
def test_the_documented_commands_move_a_backup_into_a_new_installation(stack, birdnet_path):
    ana = stack.create_user()
    project_id = ana.create_project()
    recording_id = ana.upload(project_id)
    ana.post(f"/recordings/{recording_id}/annotations", start_s=1, end_s=2, label="Wren")
    assert stack.exec("web", *read_documented_command("Back up")).returncode == 0

    with closing(ComposeStack(CALLBOX_BIRDNET_PATH=str(birdnet_path))) as new:
        new.start_all()
        with (stack.directory / "data/backup.zip").open("rb") as backup:
            restored = new.exec("web", *read_documented_command("Restore"), stdin=backup)
        assert restored.returncode == 0, restored.stderr
        ana = ApiUser(new.url, ana.name, ana.token)
        assert [box["label"] for box in ana.items(f"/recordings/{recording_id}/annotations")] == ["Wren"]
        ana.upload(project_id)
        assert wait_until_embedded(ana, project_id)["ready"] == 2
