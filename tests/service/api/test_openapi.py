import re
import subprocess
import sys

import pytest

from tests.service.problems import problem_detail
from tests.service.servers import ADMIN_TOKEN

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


@pytest.fixture(scope="module")
def document(server):
    return server.client.get("/openapi.json").json()


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(postgres_server, tmp_path):
    """On PostgreSQL, which refuses more than SQLite, and mostly against a tree that exists."""
    (tmp_path / "schemathesis.toml").write_text(f'[parameters]\ntree = "{postgres_server.plant()}"')
    options = f"--checks {CHECKS} --phases examples,fuzzing --max-examples 8 --seed 1 --no-color"
    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", *options.split()),
            *("--header", f"Authorization: Bearer {ADMIN_TOKEN}"),
            *("--request-timeout", "120"),
            f"{postgres_server.url}/openapi.json",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0 and "generated" in run.stdout, run.stdout + run.stderr


def test_every_operation_is_described_and_every_body_has_an_example(document):
    for path, operations in document["paths"].items():
        for operation in operations.values():
            assert operation["description"], path
            for name in re.findall(r"schemas/(\w+)", str(operation.get("requestBody"))):
                assert document["components"]["schemas"][name]["examples"], name


def test_admin_operations_declare_their_token_and_problems(document):
    operation = document["paths"]["/v1/admin/trees/{tree}/rebuild"]["post"]
    assert operation["security"] == [{"AdminToken": []}]
    for status in ("401", "404", "422"):
        assert list(operation["responses"][status]["content"]) == ["application/problem+json"]


def test_the_docs_page_loads_nothing_from_another_host(server):
    page = server.client.get("/docs").text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert links and "//" not in "".join(links)
    assert all(server.client.get(link).is_success for link in links)


def test_every_operation_refuses_a_query_parameter_that_it_does_not_declare(server, document):
    for path, operations in document["paths"].items():
        address = re.sub(r"{\w+}", "1", path)
        for method in operations:
            response = server.admin.request(method, address, params={"colour": "red"})
            assert "colour: Unknown query" in problem_detail(response, 422), (method, path)
    assert server.client.get("/v1/trees/default", params={"tree": "other"}).status_code == 422
    assert server.admin.get("/v1/admin/trees/default/diff?from=1&to=1").is_success
    assert server.client.get("/?utm_source=mail").is_success
