import socket

import httpx
import pytest

from tests.service.problems import problem_detail
from tests.service.servers import ADMIN_TOKEN, raw_post, refusal_to_serve, serve

API_TOKEN = "api-token-for-tests"


@pytest.fixture(scope="module")
def guarded(server):
    with serve(server.database.url, "--no-builds", api_token=API_TOKEN) as guarded:
        yield guarded


def operations(server, prefix):
    for path, methods in server.client.get("/openapi.json").json()["paths"].items():
        if path.startswith(prefix):
            yield from (
                (method, path.format(tree="default", id="x", version=1)) for method in methods
            )


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_every_admin_endpoint_needs_the_admin_token(guarded):
    found = list(operations(guarded, "/v1/admin"))
    assert len(found) > 20
    for method, path in found:
        assert "admin token" in problem_detail(guarded.client.request(method, path), 403)
        wrong = guarded.client.request(method, path, headers=bearer(ADMIN_TOKEN[:-1]))
        assert "admin token" in problem_detail(wrong, 401)


@pytest.mark.parametrize("header", [b"", b"Bearer", b"Bearer \xff", f"Basic {API_TOKEN}".encode()])
def test_routing_trees_and_metrics_need_the_api_token_once_it_is_set(guarded, header):
    for method, path in [*operations(guarded, "/v1/trees"), ("get", "/metrics")]:
        response = guarded.client.request(method, path, headers={"Authorization": header})
        assert "API token" in problem_detail(response, 401)
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_either_token_opens_the_trees_under_any_host_name(guarded):
    for client in (guarded.client, guarded.admin):
        assert client.get("/v1/trees/default", headers={"Host": "trees.example"}).is_success


def test_health_and_pages_need_no_token(guarded):
    with httpx.Client(base_url=guarded.url, trust_env=False) as anonymous:
        for path in ("/healthz", "/readyz", "/docs", "/openapi.json", "/"):
            assert anonymous.get(path).status_code == 200


def test_a_page_can_learn_what_its_token_opens(server, guarded):
    def role(target, token):
        return target.client.get("/v1/access", headers=bearer(token)).json()["role"]

    tokens = ("wrong", API_TOKEN, ADMIN_TOKEN)
    assert [role(guarded, token) for token in tokens] == ["none", "client", "admin"]
    assert [role(server, token) for token in tokens] == ["client", "client", "admin"]
    assert guarded.client.get("/v1/access").json()["token_required"]
    assert not server.client.get("/v1/access").json()["token_required"]


def test_the_token_is_checked_before_the_body_arrives(guarded):
    with socket.create_connection(guarded.address) as connection:
        connection.sendall(raw_post("/v1/trees/default/route", b"", length=1000))
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_with_no_settings_and_no_tree_it_is_ready_and_says_how_to_turn_admin_on(tmp_path):
    with serve(f"sqlite:///{tmp_path}/new.db", admin_token=None) as bare:
        assert bare.client.get("/v1/trees").json() == {"items": [], "next_offset": None}
        for method, path in operations(bare, "/v1/admin"):
            response = bare.client.request(method, path, headers={"Authorization": "Bearer"})
            assert "TOPICTREE_ADMIN_TOKEN" in problem_detail(response, 403)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "[::1]:8000", "topics.example:443"])
def test_with_no_token_loopback_and_listed_names_are_served(server, host):
    assert server.client.get("/v1/trees", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.example", "127.0.0.1.example", "["])
def test_with_no_token_other_host_names_are_refused(server, host):
    assert "loopback" in problem_detail(server.client.get("/", headers={"Host": host}), 403)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_with_no_token_pages_from_other_origins_are_refused(server, headers):
    for method in ("POST", "OPTIONS"):
        path = "/v1/trees/default/route"
        response = server.client.request(method, path, json={"text": ""}, headers=headers)
        assert "other origins" in problem_detail(response, 403)
        assert "Access-Control-Allow-Origin" not in response.headers


def test_the_servers_own_page_and_links_to_it_are_served(server):
    own = {"Origin": server.url, "Sec-Fetch-Site": "same-origin"}
    assert server.client.post("/v1/trees/default/route", json={"text": ""}, headers=own).is_success
    assert server.client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).is_success


@pytest.mark.parametrize("media_type", ["text/plain", "application/x-www-form-urlencoded", None])
def test_what_a_form_can_send_is_refused(server, media_type):
    headers = {"Content-Type": media_type} if media_type else {}
    response = server.client.post("/v1/trees/default/route", content='{"text":""}', headers=headers)
    assert "application/json" in problem_detail(response, 415)


def test_serving_beyond_loopback_needs_the_api_token_and_not_just_the_admin_one(server):
    # The port is taken, so that nothing is exposed even if the check were broken.
    arguments = ("--host", "0.0.0.0", "--port", str(server.address[1]))
    assert "TOPICTREE_API_TOKEN" in refusal_to_serve(server.database.url, *arguments)
