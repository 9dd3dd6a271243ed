"""Generate the client's methods and types from the OpenAPI document: `python -m tools.generate_client`."""

import keyword
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "services/callbox/client/generated"
HEADER = "# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.\n# ruff: noqa: E501\n"
IMPORTS = """
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any, BinaryIO, Literal, NotRequired, TypedDict, cast
from urllib.parse import quote
"""
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


def to_identifier(name):
    name = re.sub(r"\W+", "_", name)
    return f"{name}_" if keyword.iskeyword(name) else name


def format_docstring(text):
    return '"""' + " ".join(text.split()).replace("\\", "\\\\").replace('"', "'") + '"""'


class Generator:
    def __init__(self, document):
        self.document = document
        self.schemas = document["components"]["schemas"]
        # The schemas that the signatures use, each with whether it can appear in a request.
        self.used = {}

    def render_modules(self):
        groups = defaultdict(list)
        for path, operations in self.document["paths"].items():
            for verb, operation in operations.items():
                groups[to_identifier(operation.get("tags", ["other"])[0].lower())].append(
                    self.render_method(verb.upper(), path.removeprefix("/api/v1"), operation)
                )
        classes = {group: group.title().replace("_", "") + "Routes" for group in sorted(groups)}
        transport = "from callbox.client.transport import UNSET, File, Transport, Unset\n"
        modules = {
            f"{group}.py": f"{IMPORTS}from callbox.client.generated import schemas\n{transport}"
            f"class {name}(Transport):\n{''.join(groups[group])}"
            for group, name in classes.items()
        }
        modules["__init__.py"] = (
            "".join(f"from callbox.client.generated.{group} import {name}\n" for group, name in classes.items())
            + f"class Api({', '.join(classes.values())}):\n    {format_docstring('A method for each REST route.')}\n"
        )
        modules["schemas.py"] = f"from __future__ import annotations\n{IMPORTS}{self.render_typed_dicts()}"
        return {name: HEADER + text for name, text in modules.items()}

    def render_method(self, verb, path, operation):
        parameters = operation.get("parameters", [])
        in_path = {
            parameter["name"]: self.render_type(parameter["schema"], is_request=True)
            for parameter in parameters
            if parameter["in"] == "path"
        }
        query = {parameter["name"]: parameter for parameter in parameters if parameter["in"] == "query"}
        call, returned, suffix = self.describe_response(operation["responses"], paged="cursor" in query)
        if call == "_pages":
            query = {name: parameter for name, parameter in query.items() if name not in ("cursor", "limit")}
        keywords = [
            self.render_keyword(name, parameter["schema"], parameter.get("required"), "None")
            for name, parameter in query.items()
        ]
        for name, kind in in_path.items():
            path = path if kind == "int" else path.replace(f"{{{name}}}", f"{{quote(str({name}), safe='')}}")
        arguments = [repr(verb), f'f"{path}"' if in_path else repr(path)]
        if query or call == "_pages":
            arguments.append(f"query={self.render_mapping(query)}")
        self.add_body(operation.get("requestBody"), keywords, arguments, reserved_names={*query, *in_path})
        if call == "_download":
            keywords.append("to: str | Path | BinaryIO")
            arguments.append("to=to")
        signature = ["self", *(f"{name}: {kind}" for name, kind in in_path.items()), *["*"] * bool(keywords), *keywords]
        request = f"self.{call}({', '.join(arguments)}){suffix}"
        if call not in ("_bytes", "_download") and returned not in ("None", "Any"):
            request = f"cast({returned}, {request})"
        summary = operation.get("description") or f"{operation['summary'].capitalize()}."
        return (
            f"    def {operation['operationId']}({', '.join(signature)}) -> {returned}:\n"
            f"        {format_docstring(summary)}\n        {'' if returned == 'None' else 'return '}{request}\n"
        )

    def describe_response(self, responses, *, paged):
        """Return the transport method, the return type, and the suffix that extracts the value from the response."""
        successes = {
            status: response.get("content", {})
            for status, response in sorted(responses.items())
            if status.startswith("2")
        }
        media = {kind for content in successes.values() for kind in content}
        if other := media - {"application/json"}:
            small = all(kind.startswith(("image/", "audio/", "text/html")) for kind in other)
            return ("_bytes", "bytes", "") if small else ("_download", "Path | None", "")
        bodies = {status: content["application/json"]["schema"] for status, content in successes.items() if content}
        call = "_json"
        if len(bodies) > 1 and bodies.get("202", {}).get("$ref", "").endswith("/JobOut"):
            call = "_result"
            del bodies["202"]
        first = next(iter(bodies.values()), {})
        if "/Page_" in first.get("$ref", ""):
            items = self.render_type(self.resolve_reference(first)["properties"]["items"])
            return ("_pages", items, "") if paged and call == "_json" else (call, items, '["items"]')
        kinds = [*map(self.render_type, bodies.values()), *["None"] * ("204" in successes)]
        return call, " | ".join(dict.fromkeys(kinds)), ""

    def add_body(self, request_body, keywords, arguments, *, reserved_names):
        if request_body is None:
            return
        media, content = next(iter(request_body["content"].items()))
        schema = self.resolve_reference(content["schema"].get("anyOf", [content["schema"]])[0])
        if media == "application/octet-stream":
            keywords.append("content: bytes")
            arguments.append("content=content")
        elif "properties" not in schema:
            keywords.append(f"body: {self.render_type(schema, is_request=True)}")
            arguments.append("body=body")
        elif fields := {name: field for name, field in schema["properties"].items() if name not in reserved_names}:
            required = schema.get("required", [])
            keywords += [self.render_keyword(name, field, name in required, "UNSET") for name, field in fields.items()]
            files = [
                name
                for name, field in fields.items()
                if "File" in re.findall(r"\w+", self.render_type(field, is_request=True))
            ]
            rest = self.render_mapping(name for name in fields if name not in files)
            is_json = media == "application/json"
            arguments += [f"body={rest}"] if is_json else [f"form={rest}", f"files={self.render_mapping(files)}"]

    def render_keyword(self, name, schema, required, default):
        kind = self.render_type(schema, is_request=True)
        if required:
            return f"{to_identifier(name)}: {kind}"
        bare, takes_none = kind.removesuffix(" | None"), default == "None" or kind.endswith(" | None")
        return f"{to_identifier(name)}: {bare}{' | Unset' * (default == 'UNSET')}{' | None' * takes_none} = {default}"

    def render_mapping(self, names):
        return "{" + ", ".join(f"{name!r}: {to_identifier(name)}" for name in names) + "}"

    def resolve_reference(self, schema):
        return self.schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def render_type(self, schema, *, is_request=False, prefix="schemas."):
        def render_nested(nested):
            return self.render_type(nested, is_request=is_request, prefix=prefix)

        if "$ref" in schema and "properties" in self.resolve_reference(schema):
            name = schema["$ref"].rpartition("/")[2]
            self.used[name] = self.used.get(name, False) or is_request
            return prefix + self.to_class_name(name)
        schema = self.resolve_reference(schema)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return " | ".join(sorted(dict.fromkeys(map(render_nested, options)), key="None".__eq__))
        if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
            return f"Literal[{', '.join(map(repr, values))}]"
        if schema.get("type") == "array":
            item = render_nested(
                {"anyOf": schema["prefixItems"]} if "prefixItems" in schema else schema.get("items", {})
            )
            return f"{'Sequence' if is_request else 'list'}[{item}]"
        if schema.get("type") == "object":
            values = schema.get("additionalProperties")
            value_type = render_nested(values) if isinstance(values, dict) else "Any"
            return f"{'Mapping' if is_request else 'dict'}[str, {value_type}]"
        request_types = {"binary": "File", "date": "date | str", "date-time": "datetime | str"}
        return (is_request and request_types.get(schema.get("format"))) or SCALARS.get(schema.get("type"), "Any")

    def to_class_name(self, name):
        """Shorten the module-qualified names that FastAPI gives to same-named schemas."""
        parts = name.removeprefix("callbox__features__").split("__")
        words = re.findall(r"[^\W_]+", " ".join(parts).replace("routes", ""))
        return "".join(word[0].upper() + word[1:] for word in words)

    def render_typed_dicts(self):
        written = {}
        while waiting := [pair for pair in self.used.items() if written.get(pair[0], [None])[0] != pair[1]]:
            for name, is_request in waiting:
                written[name] = is_request, self.render_typed_dict(name, is_request)
        return "".join(text for _, (_, text) in sorted(written.items()))

    def render_typed_dict(self, name, is_request):
        schema, lines = self.schemas[name], []
        for field, field_schema in schema["properties"].items():
            kind = self.render_type(field_schema, is_request=is_request, prefix="")
            # A response has every field, including those with a default.
            lines.append(
                f"{field}: {f'NotRequired[{kind}]' if is_request and field not in schema.get('required', []) else kind}"
            )
            lines += [format_docstring(field_schema["description"])] if "description" in field_schema else []
        return f"class {self.to_class_name(name)}(TypedDict):\n" + "".join(
            f"    {line}\n" for line in lines or ["pass"]
        )


def write_modules(document, directory):
    for name, text in Generator(document).render_modules().items():
        (directory / name).write_text(text)
    ruff = [sys.executable, "-m", "ruff", "--config", str(OUTPUT_DIRECTORY.parents[3] / "pyproject.toml")]
    first_party = ["--config", "lint.isort.known-first-party=['callbox']"]
    for command in (["check", "--fix-only", "--unsafe-fixes", "--select=F401,I", *first_party], ["format"]):
        subprocess.run([*ruff, *command, "--quiet", "--no-cache", directory], check=True)
    for path in directory.glob("*.py"):
        # Only long docstrings need the exemption, and ruff objects to one that is not needed.
        if all(len(line) <= 120 for line in path.read_text().splitlines()):
            path.write_text(path.read_text().replace("# ruff: noqa: E501\n", ""))
    return {path.name: path.read_text() for path in directory.glob("*.py")}


def main():
    from callbox.settings import Settings
    from callbox.storage.backend import Backend
    from callbox_web.app import create_app

    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Backend(Settings(data_dir=Path(scratch, "data")))) as backend,
    ):
        modules = write_modules(create_app(backend).openapi(), Path(scratch))
    for name, text in modules.items():
        (OUTPUT_DIRECTORY / name).write_text(text)
    for path in OUTPUT_DIRECTORY.glob("*.py"):
        if path.name not in modules:
            path.unlink()


if __name__ == "__main__":
    main()
