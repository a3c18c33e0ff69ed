"""`topictree serve`."""

from typing import Annotated

import typer

from topictree.service.cli.options import OPERATE

commands = typer.Typer()


@commands.command(rich_help_panel=OPERATE)
def serve(
    host: Annotated[
        str, typer.Option(help="Address to listen on. Beyond loopback, set TOPICTREE_API_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    workers: Annotated[
        int, typer.Option(min=1, help="Server processes. Each loads the model.")
    ] = 1,
    builds: Annotated[bool, typer.Option(help="Also run queued and scheduled builds.")] = True,
) -> None:
    """Serve routing, the admin endpoints and the explorer over HTTP."""
    from topictree.service.api.server import run_server
    from topictree.service.settings import read_settings

    run_server(read_settings(), host, port, workers, builds)
