"""The dashboard in headless Chromium, used as a person would use it."""

import json
import os
import pty
import re
import shutil
import subprocess
import urllib.parse
import urllib.request
from collections.abc import Iterator

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from answers import Call, Json
from proxy import ADMIN_TOKEN, BINARY, KEY, TIMEOUT, Tersa
from upstream import Upstream

expect.set_options(timeout=30_000)

MARKUP = '"></textarea></a><img class=injected src=x>'
USER = f"ana {MARKUP}"
SESSION = f"../trip?x=1&y#z {MARKUP}"
TOOL = "mcp__harbour_master__find_an_available_boat_by_name"
MEMORY = f"Wants every page to start with {MARKUP} at the top."

# The texts of what must scroll sideways, and of the figures that take more than one line.
CUT_OR_BROKEN = """() => {
    const lines = node => { const range = new Range(); range.selectNode(node); return range.getClientRects().length; };
    const cut = [...document.querySelectorAll(".scroll, .card")].filter(box => box.scrollWidth > box.clientWidth + 1);
    const figures = [...document.querySelectorAll(".value, td.number")].map(cell => cell.firstChild);
    return [...cut, ...figures.filter(text => lines(text) > 1)].map(node => node.textContent.trim().slice(0, 60));
}"""


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    path = shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "install Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"], timeout=TIMEOUT * 1000)


@pytest.fixture
def page(browser: Browser, tersa: Tersa) -> Iterator[Page]:
    """Signed in, with scripts off. It fails a test whose pages break their own policy or load from elsewhere."""
    faults: list[str] = []
    with browser.new_context(java_script_enabled=False) as context:
        context.set_default_timeout(TIMEOUT * 1000)
        page = context.new_page()
        page.on("console", lambda line: faults.append(line.text) if "Security Policy" in line.text else None)
        page.on("request", lambda sent: None if "/_tersa/" in sent.url else faults.append(sent.url))
        page.goto(f"{tersa.url}/_tersa/")
        page.get_by_label("Admin token").fill(ADMIN_TOKEN)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("heading", name="Overview").wait_for()
        yield page
    assert not faults


def post(tersa: Tersa, path: str, body: Json) -> Json:
    headers = {"authorization": f"Bearer {KEY}", "x-tersa-user": USER, "x-tersa-session": SESSION}
    request = urllib.request.Request(tersa.url + path, json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=TIMEOUT) as response:
        answer: Json = json.load(response)
        return answer


@pytest.fixture
def traffic(tersa: Tersa, upstream: Upstream) -> None:
    """A conversation that folds, with a tool call and two memories, and markup wherever a client can put it."""
    upstream.script([Call(TOOL, {"note": MARKUP}), *["Watch the wind and trim the sail. " * 20] * 14])
    messages: list[Json] = [{"role": "user", "content": "I prefer my reports as PDF."}]
    for turn in range(15):
        answer = post(tersa, "/v1/chat/completions", {"model": "gpt-4o-mini", "messages": messages})
        messages.append(answer["choices"][0]["message"])
        results = [
            {"role": "tool", "tool_call_id": c["id"], "content": MARKUP} for c in messages[-1].get("tool_calls", [])
        ]
        messages += results or [{"role": "user", "content": f"What comes in lesson {turn}?"}]
    post(tersa, f"/_tersa/v1/memories?{urllib.parse.urlencode({'user': USER})}", {"text": MEMORY})
    tersa.flush()


def test_empty_pages_say_what_to_do_and_signing_out_closes_them(page: Page, tersa: Tersa) -> None:
    for section, advice in [("Overview", "tersa demo"), ("Sessions", "x-tersa-session"), ("Memories", "x-tersa-user")]:
        page.get_by_role("link", name=section).click()
        expect(page.get_by_role("main")).to_contain_text(advice)
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("main")).to_contain_text(f"export OPENAI_BASE_URL={tersa.url}/v1")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Admin token")).to_be_visible()


@pytest.mark.usefixtures("traffic")
def test_every_page_keeps_markup_as_text_and_fits_a_phone(page: Page, tersa: Tersa) -> None:
    def check(*texts: str) -> None:
        for text in texts:
            expect(page.get_by_role("main")).to_contain_text(text)
        expect(page.locator(".injected")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        assert page.evaluate(CUT_OR_BROKEN) == []

    report = tersa.api("GET", "/v1/report")
    page.set_viewport_size({"width": 320, "height": 740})
    page.reload()
    check(USER, "Net saving per hour", f"{report['original_input_tokens'] - report['forwarded_input_tokens']:,}")
    page.get_by_role("link", name=USER).click()
    check(SESSION, "Waiting for user", USER, "UTC", "gpt-4o-mini")
    page.get_by_role("link", name=SESSION).click()
    check(SESSION, TOOL, "Succeeded", "context.max_tokens", "What the model got", "## Journal")
    assert page.locator("circle.fold").count() == report["folded_calls"] > 0
    page.get_by_role("main").get_by_role("link", name="memories").click()
    check(MEMORY, "I prefer my reports as PDF", SESSION)


@pytest.mark.usefixtures("traffic")
def test_a_memory_is_found_corrected_and_forgotten(page: Page) -> None:
    memories = page.locator(".memory > .text")
    page.get_by_role("link", name="Memories").click()
    page.get_by_role("link", name=USER).click()
    expect(memories).to_have_count(2)
    page.get_by_label("Words").fill("reports")
    page.get_by_role("button", name="Search").click()
    expect(memories).to_have_text([re.compile("PDF")])

    page.get_by_text("Correct", exact=True).click()
    too_long = MARKUP + " and so on" * 1000
    page.get_by_label("New text").fill(too_long)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("at most")
    expect(page.get_by_label("New text")).to_have_value(too_long)
    page.get_by_label("New text").fill("Wants reports sent to ana@example.com.")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Corrected")
    expect(memories).to_have_text([re.compile(r"Wants reports sent to <EMAIL_\w+>")])

    page.get_by_text("Forget", exact=True).click()
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("status")).to_contain_text("Forgotten")
    page.get_by_role("link", name=USER).click()
    expect(memories).to_have_text([MEMORY])


@pytest.mark.usefixtures("traffic")
def test_a_fold_is_drawn_to_scale_and_sessions_are_filtered(page: Page) -> None:
    page.get_by_role("link", name="Sessions").click()
    page.get_by_label("Status").select_option("Completed")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("main")).to_contain_text("No session matches")
    page.get_by_label("Status").select_option("Waiting for user")
    page.get_by_label("Sort by").select_option("Cost")
    page.get_by_label("User", exact=True).fill(f"  {USER} ")
    page.get_by_role("button", name="Show").click()
    page.get_by_role("link", name=SESSION).click()

    bars = page.locator(".fold-card[open] figure")
    expect(bars).to_have_count(2)
    tokens = [int(re.sub(r"\D", "", bar.locator("figcaption").inner_text())) for bar in bars.all()]
    widths = [bar.locator("svg").evaluate("svg => svg.getBBox().width") for bar in bars.all()]
    assert tokens[1] < tokens[0]
    assert widths[1] / widths[0] == pytest.approx(tokens[1] / tokens[0], abs=0.01)


@pytest.mark.usefixtures("traffic")
def test_the_keyboard_reaches_the_numbers_behind_a_chart(page: Page) -> None:
    page.reload()
    focus = page.locator(":focus")
    page.keyboard.press("Tab")
    expect(focus).to_have_text("Skip to content")
    expect(focus).to_be_in_viewport()
    page.keyboard.press("Enter")
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Show as a table":
            break
    expect(focus).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Net saving per").get_by_role("row")).to_have_count(25)


def test_the_colours_follow_the_system(page: Page) -> None:
    def lightness() -> int:
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    light = lightness()
    page.emulate_media(color_scheme="dark")
    assert lightness() < 64 < 192 < light


def test_the_link_on_a_terminal_signs_in_once(browser: Browser, tersa: Tersa) -> None:
    screen, terminal = pty.openpty()
    environment = {"HOME": str(tersa.home), "TERSA_CONFIG": "tersa.toml"}
    with subprocess.Popen([BINARY], cwd=tersa.home, env=environment, stdout=terminal) as process, open(screen) as lines:
        os.close(terminal)
        try:
            link = next(line for line in lines if "Dashboard" in line).split()[1]
            assert (tersa.home / "data" / "admin-token").read_text().strip() not in link
            for outcome in ["Overview", "That link was used already"]:
                with browser.new_page() as page:
                    page.goto(link, timeout=TIMEOUT * 1000)
                    expect(page.get_by_role("main")).to_contain_text(outcome)
        finally:
            process.terminate()
