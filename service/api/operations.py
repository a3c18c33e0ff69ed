"""The endpoints about the server itself: health, metrics, and what a token opens."""

import asyncio
from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from topictree.routing.errors import Unavailable
from topictree.service.api.access import Role
from topictree.service.api.metrics import exposition
from topictree.service.api.runtime import Running
from topictree.service.jobs.health import RetrainingHealth, retraining_health
from topictree.service.store.timeouts import quick_timeouts

# Well within the ten seconds after which Prometheus gives a scrape up.
_SCRAPE_PATIENCE_SECONDS = 3


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(BaseModel):
    status: Literal["ok", "stale"] = Field(
        description="`stale` while the process routes from memory and cannot refresh a version."
    )


class Access(BaseModel):
    token_required: bool = Field(description="Whether routing needs the API token.")
    admin_enabled: bool
    role: Role = Field(description="What this request's token, or the lack of one, opens.")
    max_upload_bytes: int


endpoints = APIRouter(tags=["Operations"])


@endpoints.get("/healthz")
async def check_liveness() -> Health:
    """200 while the process answers."""
    return Health()


@endpoints.get("/readyz")
async def check_readiness(runtime: Running) -> Readiness:
    """503 until every tree is loaded and its model has run, and while the database is silent."""
    if reason := runtime.live.why_not_ready():
        raise Unavailable(reason)
    return Readiness(status="ok" if runtime.live.is_current else "stale")


@endpoints.get("/metrics", response_class=PlainTextResponse)
async def scrape_metrics(runtime: Running) -> Response:
    """In Prometheus's text format, summed over this server's processes."""
    retraining: list[RetrainingHealth] = []
    if not runtime.live.outage:
        with suppress(Unavailable, TimeoutError):
            reading = asyncio.to_thread(quick_timeouts()(retraining_health), runtime.database)
            retraining = await asyncio.wait_for(reading, _SCRAPE_PATIENCE_SECONDS)
    return Response(await asyncio.to_thread(exposition, retraining), media_type=CONTENT_TYPE_LATEST)


@endpoints.get("/v1/access")
async def show_access(request: Request, runtime: Running) -> Access:
    """Whether tokens are needed, and what the one sent opens."""
    return Access(
        token_required=runtime.settings.api_token is not None,
        admin_enabled=runtime.settings.admin_token is not None,
        role=request.state.role,
        max_upload_bytes=runtime.settings.max_upload_bytes,
    )
