from playwright.sync_api import expect

from tests.service.servers import serve


def test_the_api_docs_work_under_a_proxys_path_prefix(browser, tmp_path):
    with serve(f"sqlite:///{tmp_path}/empty.db", "--no-builds") as server:
        prefix, strays = f"{server.url}/tools/topics", []

        def strip_prefix(route):
            if not route.request.url.startswith(prefix):
                strays.append(route.request.url)
                return route.abort()
            reply = server.client.get(route.request.url.removeprefix(prefix))
            return route.fulfill(
                status=reply.status_code,
                content_type=reply.headers["content-type"],
                body=reply.content,
            )

        page = browser.new_page()
        page.route("**/*", strip_prefix)
        page.goto(f"{prefix}/docs#/Operations/check_liveness")
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
        expect(page.locator(".request-url")).to_contain_text(f"{prefix}/healthz")
        page.close()
    assert strays == []
