from topictree import Client
from topictree.routing.router.router import Router
from topictree.service.versions.loading import load_version

TEXT = " My speaker will not connect to the wifi. Also, I was charged twice this month."


def test_the_server_and_the_client_give_the_parts_that_the_library_gives(server, tickets):
    [local] = Router(load_version(server.database, "tickets").fitted).route([TEXT], multi=True)
    spans = [part.spans for part in local.parts]
    reply = server.client.post("/v1/trees/tickets/route", json={"text": TEXT, "multi": True})
    assert [tuple(map(tuple, part["spans"])) for part in reply.json()["parts"]] == spans
    with Client(server.url) as client:
        both, broken = client.route([TEXT, object()], "tickets", multi=True)
        assert client.route([TEXT], "tickets")[0].parts is None
    assert len(spans) == 2 and [part.spans for part in both.parts] == spans and broken.parts == ()
