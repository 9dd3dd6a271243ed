import pytest

NINE_MEGABYTES = bytes(9 * 1024**2)


@pytest.mark.parametrize("in_chunks", [False, True])
def test_a_body_past_the_limit_gets_a_problem_that_names_the_limit(server, in_chunks):
    content = iter([NINE_MEGABYTES]) if in_chunks else NINE_MEGABYTES
    response = server.create_user().http.post(
        "/projects", content=content, headers={"Content-Type": "application/json"}
    )

    assert (response.status_code, response.headers["content-type"]) == (413, "application/problem+json")
    assert "8 MB" in response.json()["detail"]


def test_a_large_upload_with_an_expired_token_is_told_about_the_token(server):
    ana = server.create_user()
    upload = {"url": f"/projects/{ana.create_project()}/recordings", "files": {"file": ("a.wav", NINE_MEGABYTES)}}
    response = ana.http.post(**upload, headers={"Authorization": "Bearer expired"})

    assert (response.status_code, "expired" in response.json()["detail"]) == (401, True)
