"""Describe what users' programs depend on. `python -m tests.public_interface.snapshot` rewrites the stored files."""

import inspect
import json
import tempfile
from contextlib import closing
from pathlib import Path

import typer.main

import callbox.client
from callbox.cli.main import app as cli
from callbox.settings import Settings
from callbox.storage.backend import Backend
from callbox_web.app import create_app

SNAPSHOT_DIRECTORY = Path(__file__).parent / "snapshots"


def _strip_prose(value):
    """Drop descriptions and titles, but no field that has such a name."""
    if isinstance(value, dict):
        prose_keys = {key for key in ("description", "summary", "title") if isinstance(value.get(key), str)}
        return {key: _strip_prose(item) for key, item in value.items() if key not in prose_keys}
    return [_strip_prose(item) for item in value] if isinstance(value, list) else value


def describe_openapi():
    with tempfile.TemporaryDirectory() as directory, closing(Backend(Settings(data_dir=Path(directory)))) as backend:
        document = _strip_prose(create_app(backend).openapi())
    entries = dict(document["components"]["schemas"])
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            del operation["responses"]["4XX"], operation["security"]
            entries[f"{path} {method.upper()}"] = operation
    return [f"{name} {json.dumps(entry, sort_keys=True)}" for name, entry in sorted(entries.items())]


def describe_client():
    lines = sorted(callbox.client.__all__)
    for name, method in inspect.getmembers(callbox.client.Client, inspect.isfunction):
        if not name.startswith("_"):
            parameters = [
                parameter.replace(
                    annotation=parameter.empty,
                    default=...
                    if callable(parameter.default) and parameter.default is not parameter.empty
                    else parameter.default,
                )
                for parameter in inspect.signature(method).parameters.values()
            ]
            lines.append(f"{name}{inspect.Signature(parameters)}")
    return lines


def describe_cli(command=None, path="callbox"):
    command = command or typer.main.get_command(cli)
    lines = [f"{path}: {' '.join((command.help or '').split())}"]
    for parameter in command.params:
        kind = "required" if parameter.required else f"default {json.dumps(parameter.default, default=str)}"
        lines.append(f"{path} {'|'.join(parameter.opts + parameter.secondary_opts)} ({kind}): {parameter.help or ''}")
    for name, subcommand in sorted(getattr(command, "commands", {}).items()):
        lines += describe_cli(subcommand, f"{path} {name}")
    return [line.rstrip() for line in lines]


def describe_settings():
    return [
        f"CALLBOX_{name.upper()} {'(computed)' if field.default_factory else json.dumps(field.default, default=str)}"
        for name, field in sorted(Settings.model_fields.items())
    ]


INTERFACES = {
    "openapi": describe_openapi,
    "client": describe_client,
    "cli": describe_cli,
    "settings": describe_settings,
}

if __name__ == "__main__":
    for interface, describe in INTERFACES.items():
        (SNAPSHOT_DIRECTORY / f"{interface}.txt").write_text("\n".join(describe()) + "\n", encoding="utf-8")
