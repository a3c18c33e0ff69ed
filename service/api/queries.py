"""Refusing query parameters that an endpoint does not declare."""

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError


async def refuse_unknown_parameters(request: Request) -> None:
    """A dependency of every endpoint. Ignored, a mistyped filter would look as if it had applied.

    Pages for browsers are exempt, since links pick up tracking parameters on their way.
    """
    route = request.scope["route"]
    if not request.scope["query_string"] or not route.include_in_schema:
        return
    known = {field.alias for field in get_flat_params(route.dependant)} - set(request.path_params)
    if unknown := [name for name in request.query_params if name not in known]:
        taken = ", ".join(sorted(known)) or "none"
        message = f"Unknown query parameter. This endpoint takes {taken}"
        raise RequestValidationError(
            [{"type": "extra_forbidden", "loc": ("query", unknown[0]), "msg": message}]
        )
