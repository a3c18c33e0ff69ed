"""A short way to the routing endpoints.

FastAPI's middleware, route matching and dependency solving add over a third to the processor time
of routing a vector under load. The endpoints stay registered with it for the OpenAPI, for 405s and
for refusing query parameters.
"""

from typing import Any, get_type_hints

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from topictree.service.api.bodies import JsonRequest
from topictree.service.api.problems import answer_failure


class Shortcut:
    """Middleware that calls POST endpoints of the form `(request, *path parameters, body)`."""

    def __init__(self, app: FastAPI, endpoints: APIRouter) -> None:
        self._app = app
        self._routes = [
            (route, get_type_hints(route.endpoint)["body"])
            for route in endpoints.routes
            if isinstance(route, APIRoute)
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_plain_post = scope.get("method") == "POST" and not scope["query_string"]
        for route, model in self._routes if is_plain_post else ():
            if found := route.path_regex.match(scope["path"]):
                scope.update(app=self._app, route=route, path_params=found.groupdict())
                with JsonRequest(scope, receive) as request:
                    try:
                        body = _validated(model, await request.json())
                        response = await route.endpoint(request, *found.groups(), body)
                    except Exception as error:
                        response = await answer_failure(request, error)
                await response(scope, receive, send)
                return
        await self._app(scope, receive, send)


def _validated(model: type[BaseModel], body: Any) -> BaseModel:
    try:
        return model.model_validate(body)
    except ValidationError as error:
        errors = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(errors) from None
