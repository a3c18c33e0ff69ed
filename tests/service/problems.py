"""What every HTTP error must look like."""


def problem_detail(response, status):
    """Check that the reply is an RFC 9457 document with this status, and give its sentence."""
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    assert problem["title"] and problem["type"]
    assert problem["request_id"] == response.headers["X-Request-Id"]
    return problem["detail"]
