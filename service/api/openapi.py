"""What FastAPI cannot read from the endpoints' signatures: tokens, problems and sample results."""

from typing import Any

from pydantic.json_schema import models_json_schema

from topictree.routing.router.results import RouteResult, Step
from topictree.service.api.access import role_needed
from topictree.service.api.problems import MEDIA_TYPE, Problem

DESCRIPTION = """
Route documents through a topic tree, and look after the tree.

Bodies are JSON. Errors are RFC 9457 problem documents. Lists are paged by `limit` and `offset`.
Every reply has an `X-Request-Id`.
"""

_PROBLEMS = {
    401: "The token is missing or wrong.",
    403: "The token does not open this, the admin endpoints are off, or the origin is foreign.",
    404: "There is no such tree, version, topic, document or job.",
    408: "The body stopped arriving.",
    409: "The request is sound, but not in the present state.",
    413: "The body or the batch is over its limit.",
    415: "The body is not sent as application/json.",
    422: "A value is not valid.",
    429: "The server is full. Try again after Retry-After seconds.",
    503: "The database or the model is out of reach.",
}
_TOKENS = {
    "ApiToken": "TOPICTREE_API_TOKEN. It is needed only where it is set.",
    "AdminToken": "TOPICTREE_ADMIN_TOKEN. It opens everything.",
}
_SECURITY: dict[str, list[dict[str, list[str]]]] = {
    "none": [],
    "client": [{"ApiToken": []}, {"AdminToken": []}, {}],
    "admin": [{"AdminToken": []}],
}
_RESULT = RouteResult(
    "default",
    3,
    "routed",
    path=(Step("k7qm2x", "cards", 0.97), Step("d4w9ha", "card delivery", 0.88)),
    alternatives=(Step("p2c8ne", "replacement card", 0.07),),
    typicality=0.62,
)


def complete(document: dict[str, Any]) -> dict[str, Any]:
    """Change FastAPI's document in place."""
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    _, problem_schemas = models_json_schema(
        [(Problem, "validation")], ref_template="#/components/schemas/{model}"
    )
    schemas.update(problem_schemas["$defs"])
    schemas["RouteResult"]["examples"] = [_RESULT.to_json()]
    schemas["BatchResult"]["examples"] = [{"id": "t-1", **_RESULT.to_json()}]
    document["components"]["securitySchemes"] = {
        name: {"type": "http", "scheme": "bearer", "description": description}
        for name, description in _TOKENS.items()
    }
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["security"] = _SECURITY[role_needed(path)]
            for status in _statuses(path, method, operation):
                operation["responses"][str(status)] = _response(status)
    return document


def _statuses(path: str, method: str, operation: dict[str, Any]) -> list[int]:
    role = role_needed(path)
    applies = {
        (403,): True,
        (401,): role != "none",
        (404,): "{" in path,
        (408, 413, 415, 429): "requestBody" in operation,
        (409,): role == "admin" and (method != "get" or path.endswith(("/review", "/accuracy"))),
        (422,): "parameters" in operation,
        (503,): path.startswith(("/v1/trees", "/v1/admin", "/readyz")),
    }
    return sorted(status for statuses, holds in applies.items() if holds for status in statuses)


def _response(status: int) -> dict[str, Any]:
    example = Problem.of(status, _PROBLEMS[status], "5f0c9a41d27be863")
    content = {
        "schema": {"$ref": "#/components/schemas/Problem"},
        "example": example.model_dump(exclude_none=True),
    }
    return {"description": _PROBLEMS[status], "content": {MEDIA_TYPE: content}}
