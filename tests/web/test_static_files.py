import mimetypes


def test_pages_work_when_the_system_maps_static_files_to_plain_text(server, open_page, monkeypatch):
    mimetypes.init()
    for extension in ".js", ".css", ".svg":
        monkeypatch.setitem(mimetypes.types_map, extension, "text/plain")
    assert mimetypes.guess_type("module.js")[0] == "text/plain"
    page = open_page(server, server.create_user())
    content_types = set()

    def record_content_type(response):
        if "/static/" in response.url:
            content_types.add(response.headers["content-type"].partition(";")[0])

    page.on("response", record_content_type)
    page.goto("/")

    assert content_types - {"image/svg+xml"} == {"text/javascript", "text/css"}
    assert page.evaluate("typeof htmx") == "object"
