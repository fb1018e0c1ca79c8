import shutil
import subprocess
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from fengxiang.stream.corrections import read_corrections
from fengxiang.stream.engine import Engine
from tests.newsroom import CASE, COMMAND, FORMULA, MARKUP, comment

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails on any error of a script, and on anything that the page's own policy blocks."""
    page = browser.new_page(locale="zh-CN", timezone_id="America/New_York")
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    page.close()
    assert errors == []


def check_posts_stay_text(page):
    page.locator(".targets .name", has_text="平台").click()
    posts = page.locator("#drawer .text")
    expect(posts).to_have_count(20)
    expect(posts.nth(0)).to_have_text(MARKUP.replace("小明", "**").replace("13812345678", "*" * 11))
    expect(posts.nth(1)).to_have_text(FORMULA)
    expect(page.locator("#drawer mark")).to_have_text(["平台"] * 20)
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]


def test_numbers_open_their_posts(page, url):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    expect(page.locator("h1")).to_have_text(CASE)
    expect(page.locator(".lead")).to_contain_text("矛头最多指向平台，占 67%")
    expect(page.locator(".hero .note")).to_contain_text("2026-03-02 09:00")
    check_posts_stay_text(page)
    with page.expect_download() as download:
        page.locator("#drawer a").click()
    assert "'=HYPERLINK" in download.value.path().read_text(encoding="utf-8")
    for selector, count in (
        (".stack button >> nth=0", 2),
        (".topics .down", 10),
        (".timeline button", 1),
    ):
        page.keyboard.press("Escape")
        page.locator(selector).click()
        expect(page.locator("#drawer .post")).to_have_count(count)
    page.keyboard.press("Escape")
    canvas = page.locator(".volume canvas")
    bar = canvas.evaluate("c => Chart.getChart(c).getDatasetMeta(1).data[0].getCenterPoint()")
    canvas.click(position=bar)
    expect(page.locator("#drawer mark")).to_have_text(["司机"] * 10)
    assert all(request.startswith(url) for request in requests)


def test_a_drag_zooms_in(page, url):
    page.goto(url)
    box = page.locator(".volume canvas[width]").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 5, box["y"] + 100)
    page.mouse.up()
    expect(page.locator(".figures b").first).to_have_text("20")
    expect(page.locator("#drawer")).to_be_hidden()


def test_range_case_language_and_finance_at_phone_width(page, url):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(url)
    total = page.locator(".figures b").first
    expect(total).to_have_text("30")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="自定").click()
    page.locator("[name=start]").fill("2026-03-03T00:00")
    expect(total).to_have_text("20")
    page.get_by_role("button", name="全部", exact=True).click()
    page.locator("#bar select").select_option("<b>乙案</b>")
    expect(page.locator("h1")).to_have_text("<b>乙案</b>")
    page.get_by_role("button", name="EN").click()
    page.get_by_role("button", name="Finance").click()
    expect(page.locator(".domain h2")).to_have_text(["Consumption", "Trade"])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator(".factors .chip", has_text="出口").click()
    expect(page.locator("#drawer mark.down")).to_have_count(7)


def test_a_correction_is_stored_and_shown_again(page, url, folder):
    page.goto(url)
    page.locator(".topics .down").click()
    page.locator("#drawer [name=target]").first.click()
    page.locator(".editor select").select_option("平台")
    page.get_by_role("button", name="保存").click()
    expect(page.locator(".corrected")).to_contain_text("平台")
    (message,) = read_corrections(folder, "targets", CASE)
    assert (message.text, message.quote, message.label) == ("司机不该偏航9", "司机无罪", "平台")
    page.reload()
    page.locator(".topics .down").click()
    expect(page.locator(".corrected")).to_have_count(1)


def test_it_follows_a_writer_and_keeps_a_sentence_being_tried(page, url, folder):
    with Engine(folder) as engine:
        engine.add([comment(1, "平台", "平台", case="丙案")])
        page.goto(f"{url}/#case={quote('丙案')}")
        expect(page.locator(".figures b").first).to_have_text("1")
        page.locator("#try [name=text]").fill("<i>平台</i>就没有责任吗")
        engine.add([comment(2, "平台", "平台", case="丙案")])
        expect(page.locator(".figures b").first).to_have_text("2")
    page.locator("#try button").click()
    expect(page.locator("#try .text")).to_have_text("<i>平台</i>就没有责任吗")


def test_the_report_is_one_file_that_asks_for_nothing(page, folder, tmp_path):
    out = tmp_path / "report.html"
    options = ["--state", folder, "--case", CASE, "--start", "2026-03-03", "--out", out]
    subprocess.run([*COMMAND, "report", *options, "--lang", "en"], check=True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(out.as_uri())
    expect(page.locator(".lead")).to_contain_text("Most blame falls on 平台: 100%")
    assert page.evaluate("Object.keys(Chart.instances).length") == 2
    check_posts_stay_text(page)
    assert requests == [out.as_uri()]
    assert not any(word in out.read_text(encoding="utf-8") for word in ("乙案", "小明", "不该偏航"))
