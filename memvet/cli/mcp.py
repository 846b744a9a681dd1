"""`memvet mcp`."""

from typing import Annotated

import typer

from memvet.cli.options import Stores, Tenant, command, label_option

app = typer.Typer()


@command(app)
def mcp(
    tenant: Tenant,
    subject: Annotated[str, label_option("The person whom the memories are about.")],
    purpose: Annotated[str, label_option("What the memories are kept and recalled for.")],
    stores: Stores,
    writer: Annotated[
        str | None, label_option("The writer that the client is. Default: `mcp:` and the name that it gives.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(help="A running `memvet serve`, in place of the stores.", envvar="MEMVET_URL"),
    ] = None,
    token: Annotated[
        str | None, typer.Option(help="A writer's token for that server.", envvar="MEMVET_TOKEN")
    ] = None,
) -> None:
    """Serve one person's memory to an MCP client, over stdio.

    The tools are remember(text, source, source_ref, key), recall(query, limit, budget, and filters),
    forget(memory_id, source) and explain(candidate_id). A call with an unknown argument is refused. Several
    clients can share a data folder, with each other and with `memvet serve`.

    A client's name is its own word, so it earns nothing: if you raise the standing of `mcp:NAME`, a client that
    only claims the name is refused. Use --writer then, and wherever one client might take the name of another
    that the person has allowed. With --url, register a writer for each client, with --ask-subject to hold its
    first writes. A memory's agent_id is always `mcp:` and the client's name.
    """
    if url and not token:
        raise typer.BadParameter("a server needs a writer's token", param_hint="--token")
    if url and writer:
        raise typer.BadParameter("with --url, the token says who writes", param_hint="--writer")

    import asyncio
    from contextlib import closing

    from memvet.client import AsyncClient
    from memvet.integrations.mcp import build_server, embedded, remote
    from memvet.schemas.recall import Reader

    Reader(tenant_id=tenant, subject_id=subject, purpose=purpose)  # Fail now, not at the first call.

    async def serve_through(client: AsyncClient) -> None:
        async with client:
            await build_server(remote(client, subject)).run_stdio_async()

    if url and token:
        asyncio.run(serve_through(AsyncClient(url, token=token, tenant_id=tenant, purpose=purpose)))
    else:
        from memvet.integrations.local import LocalStores

        with closing(LocalStores(stores.open(create=True, follow_active_policy=True))) as deployment:
            build_server(embedded(deployment, tenant, subject, purpose, writer)).run()
