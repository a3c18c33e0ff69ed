"""The HTTP application. A request passes the observer, then the guard, then its endpoint."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from starlette.types import ASGIApp

from topictree.service.api import (
    curation,
    documents,
    labels,
    openapi,
    operations,
    retraining,
    route,
    tree_files,
    trees,
    uploads,
    versions,
)
from topictree.service.api.access import Guard
from topictree.service.api.bodies import BodyBudget
from topictree.service.api.docs_page import mount_docs
from topictree.service.api.observing import Observer
from topictree.service.api.problems import FAILURES, answer_failure
from topictree.service.api.queries import refuse_unknown_parameters
from topictree.service.api.runtime import running
from topictree.service.api.shortcut import Shortcut
from topictree.service.settings import Settings
from topictree.service.web.page import mount_explorer


def create_app(settings: Settings) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with running(settings) as app.state.runtime:
            yield

    app = FastAPI(
        title="topictree",
        version=version("topictree"),
        description=openapi.DESCRIPTION,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys(FAILURES, answer_failure),
        dependencies=[Depends(refuse_unknown_parameters)],
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's own OpenTelemetry would record bodies, and export them if the environment asks.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.body_budget = BodyBudget(settings.max_body_bytes)
    admin = (documents, uploads, retraining, versions, tree_files, curation, labels)
    for group in (route, trees, *admin, operations):
        app.include_router(group.endpoints)
    mount_explorer(app)
    mount_docs(app)
    return Observer(Guard(Shortcut(app, route.endpoints), settings))
