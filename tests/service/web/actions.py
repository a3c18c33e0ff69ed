"""What a person does on the served page."""

from playwright.sync_api import expect

from tests.service.servers import ADMIN_TOKEN

HOSTILE = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
PHONE = {"width": 360, "height": 740}


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def follow(place, name):
    place.get_by_role("link", name=name, exact=True).click()


def sign_in(page):
    press(page.locator(".masthead"), "Admin")
    page.get_by_label("Admin token").fill(ADMIN_TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Add a file")).to_be_visible()


def confirm(page, action, version):
    press(page.get_by_role("dialog"), action)
    expect(page.get_by_text(f"Version {version} is live.")).to_be_visible()


def route(page, text):
    page.get_by_label("Text to route").fill(text)
    page.keyboard.press("Enter")


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def topics_of(server, tree):
    return {t["id"]: t for t in server.client.get(f"/v1/trees/{tree}").json()["topics"]}


def post(server, tree, path, **body):
    return server.admin.post(f"/v1/admin/trees/{tree}/{path}", json=body).raise_for_status().json()
