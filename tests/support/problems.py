def get_error_code(response):
    """Return the stable code in the `type` of a problem response."""
    return response.json()["type"].removeprefix("urn:callbox:problem:")
