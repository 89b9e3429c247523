"""The page in Chromium, by keyboard alone."""

import json
import shutil
from collections.abc import Iterator

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from conftest import MARKUP, Server

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser: Browser, server: Server) -> Iterator[Page]:
    """A test fails if the page throws, or asks for anything but its own few paths."""
    page, urls, errors = browser.new_page(), [], []
    page.on("request", lambda request: urls.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.page)
    expect(page.locator("#model")).to_have_text("smollm2")
    yield page
    page.close()
    assert not errors
    assert all(url.startswith((server.page, f"{server.url}/page/", f"{server.url}/v1/models")) for url in urls)


def ask(page: Page, question: str) -> None:
    page.keyboard.type(question)
    page.keyboard.press("Enter")


def test_a_checked_figure_opens_its_source_at_the_line(page: Page) -> None:
    ask(page, "How tall was Nikolai Gumilev?")
    expect(page.locator("#status")).to_contain_text("tokens/s")
    expect(page.locator("details pre").last).to_be_hidden()
    page.locator("summary").press("Enter")
    expect(page.locator("details pre").last).to_contain_text("Born in 1886", use_inner_text=True)
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="176", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".line:has(mark)")).to_have_text("4Height: 176 cm.")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


def test_markup_in_a_document_stays_text(page: Page) -> None:
    ask(page, "Open markup.txt")
    expect(page.locator(".answer")).to_contain_text(MARKUP.strip())
    page.locator("button.source").press("Enter")
    expect(page.locator("#lines")).to_contain_text("<img src=")
    assert (page.locator("img, a, article script").count(), page.title()) == (0, "ruki")


def test_a_figure_that_no_source_holds_is_marked(page: Page) -> None:
    """The real model seldom gives one, so this reply is scripted."""
    timings = {"writing_s": 1, "total_s": 1}
    answer = {
        "unsupported": ["70"],
        "figures": [],
        "sources": [],
        "usage": {"completion_tokens": 9},
        "timings": timings,
    }
    done = {"answer": answer, "places": [], "labels": {"unsupported": "In no source"}, "messages": []}
    events = [{"type": "text", "data": "In 1970 he weighed 70 kg."}, {"type": "done", "data": done}]
    page.route("**/page/ask", lambda route: route.fulfill(body="".join(f"data: {json.dumps(e)}\n\n" for e in events)))
    ask(page, "Weight?")
    expect(page.locator("mark.unsupported")).to_have_text(["70"])


@pytest.mark.parametrize(("keys", "result"), [(["Enter"], "did not allow"), (["Tab", "Enter"], "have been watered")])
def test_a_tool_waits_for_approval(page: Page, keys: list[str], result: str) -> None:
    ask(page, "Water the plants.")
    expect(page.get_by_role("button", name="Refuse")).to_be_focused()
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("details").first).to_contain_text(result)


def test_escape_stops_a_reply(page: Page, server: Server) -> None:
    ask(page, "Write a very long story about a fox.")
    expect(page.locator(".answer")).not_to_be_empty()
    page.keyboard.press("Escape")
    expect(page.locator("article")).to_contain_text("Stopped.")
    page.wait_for_timeout(1000)
    assert page.request.get(f"{server.url}/health").json()["running"] == 0


def test_it_fits_a_narrow_window_in_light_and_dark(page: Page) -> None:
    page.set_viewport_size({"width": 320, "height": 560})
    ask(page, "Open markup.txt")
    expect(page.locator("button.source")).to_be_visible()
    assert page.evaluate("[document.documentElement, log].every(part => part.scrollWidth <= part.clientWidth)")
    paper = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(paper)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) != light
