from pathlib import Path
from pkgutil import resolve_name

import pytest

from callbox.features import registry
from callbox.jobs.registry import AGGREGATE_CLASSES, FAILURE_HANDLERS, JOB_HANDLERS
from callbox_web import pages
from tests.public_interface.snapshot import INTERFACES, SNAPSHOT_DIRECTORY


@pytest.mark.parametrize("interface", INTERFACES)
def test_the_public_interface_equals_its_snapshot(interface):
    expected = (SNAPSHOT_DIRECTORY / f"{interface}.txt").read_text(encoding="utf-8").splitlines()
    assert INTERFACES[interface]() == expected, "If this is intended: python -m tests.public_interface.snapshot"


def test_every_stored_job_and_aggregate_name_has_its_code():
    assert all(callable(resolve_name(path)) for path in (*JOB_HANDLERS.values(), *FAILURE_HANDLERS.values()))
    assert [resolve_name(path).name for path in AGGREGATE_CLASSES.values()] == list(AGGREGATE_CLASSES)


@pytest.mark.parametrize(
    ("package", "pattern", "registered"),
    [
        (registry, "tables.py", registry.TABLE_MODULES),
        (registry, "routes.py", registry.ROUTE_MODULES),
        (pages, "[!_]*.py", pages.PAGE_MODULES),
    ],
)
def test_every_table_route_and_page_module_is_registered(package, pattern, registered):
    root = Path(package.__file__).parent
    assert {".".join(path.relative_to(root).with_suffix("").parts) for path in root.rglob(pattern)} == set(registered)
