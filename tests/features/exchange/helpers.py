"""Imports and exports as a script would make them."""

import csv
import io
import zipfile


def post_import(person, project, tables, **options):
    """Post `tables`, a text or a dict of names and contents. Return the response, whatever its status."""
    named = tables if isinstance(tables, dict) else {"table.csv": tables}
    files = [("file", (name, content)) for name, content in named.items()]
    return person.http.post(f"/projects/{project}/imports", files=files, data=options)


def import_tables(person, project, tables, **options):
    response = post_import(person, project, tables, **options)
    assert response.is_success, response.text
    return response.json()


def download_export(person, project, format, **filters):
    if format == "clips":
        person.release_audio(project)
    response = person.http.get(f"/projects/{project}/export", params={"format": format, **filters})
    assert response.status_code == 200, response.text
    return response.content


def export_rows(person, project, format="csv", **filters):
    return list(csv.DictReader(io.StringIO(download_export(person, project, format, **filters).decode(), newline="")))


def export_archive(person, project, format, **filters):
    with zipfile.ZipFile(io.BytesIO(download_export(person, project, format, **filters))) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def export_window_states(person, project, label, **filters):
    """Return the window states of `label` as a string, such as "10??"."""
    return "".join(row[label] or "?" for row in export_rows(person, project, "windows", **filters))
