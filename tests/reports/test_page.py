"""The HTML report, used in a real browser."""

import shutil

import numpy as np
import pytest

from vxcheck.reports import html, text
from vxcheck.spec.load import builtin_suite
from vxcheck.spec.tolerance import parse
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.picture import picture
from vxcheck.verdict.result import Finding, LayerErrors, Report, Result, Stats


def failing():
    """Of 360 elements, 5 are NaN, 30 are off by 1, and the rest by a tolerated 0.001."""
    want = np.linspace(1, 2, 360, dtype=np.float32).reshape(2, 3, 6, 10)
    got = want + np.float32(0.001)
    got[0, 1, :3] += 1
    got[1, 2, 5, :5] = np.nan
    expected = Expected(Tensor(want), parse("abs=0.01"))
    stats = compare(Tensor(got), expected)
    stats.picture = picture(Tensor(got), expected, stats)
    return stats


def suite():
    results = [Result(f"f::ok{i}", f"Op{i}", engine, "pass") for i in range(300) for engine in ("npu", "gpu")]
    for i in range(97):
        reason = f"there is no function Op{i}" if i < 90 else "floats only"
        results.append(Result(f"f::absent{i}", f"Op{i}", "gpu", "unsupported", reason=reason))
    for name, engine in (("a[n=1 & 2]#", "npu"), ("b", "npu"), ("b", "gpu")):
        spec = str(builtin_suite() / "onnx" / "convolution.yaml")
        findings = [Finding("tail", "the last rows are wrong")]
        results.append(Result(f"f::{name}", "Op1", engine, "fail", [failing()], findings, file=spec, line=3))
    results.append(Result("f::wide", "Op2", "gpu", "inconclusive", reason="zeros would pass; shorten the sum"))
    profiles = {"gpu": {"name": "cuda", "content": {"rules": []}}}
    return Report(results, {"npu": "1.2", "gpu": "3"}, profiles=profiles)


def network():
    results = []
    for i in range(40):
        layer = LayerErrors(
            0.2 if i == 12 else 1e-7 * (1 + i % 3), 0.1 if i > 12 else 1e-7 * i, float("inf") if i == 39 else 0.1
        )
        outputs = [failing()] if i == 12 else [Stats(shape=[1, 64, 56, 56], compared=9, bound_used=0.1)]
        name = f"/layer{i // 10}/block.{i}/conv/Conv_output_0"
        results.append(Result(name, "Conv+Relu", "diff", "fail" if i == 12 else "pass", outputs, layer=layer))
    return Report(results, {"diff": ""}, ordered=True)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("no chromium")
    with api.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. The page may raise no error, and load nothing but itself."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))

    def show_report(report):
        html.write(report, str(tmp_path / "r.html"))
        page.goto((tmp_path / "r.html").as_uri())
        return page

    yield show_report
    page.close()
    assert not problems


def listed(page, count):
    page.locator("#count span", has_text=f"{count} of ").wait_for()
    return page.locator("#list .id").all_inner_texts()


def test_a_failure_has_a_link_and_back_returns(show):
    page = show(suite())
    everything = listed(page, 4)
    assert everything[-1] == "f::wide"
    page.locator(".own").first.click()
    assert listed(page, 1) == ["f::a[n=1 & 2]#"]
    page.reload()
    assert listed(page, 1) == ["f::a[n=1 & 2]#"]
    assert "rerun: vxcheck run builtin:onnx/convolution -e npu" in page.locator("#list pre").inner_text()
    page.go_back()
    assert listed(page, 4) == everything


def test_search_is_the_first_stop_finds_an_engine_and_says_what_is_hidden(show):
    page = show(suite())
    page.keyboard.press("Tab")
    page.keyboard.type("npu")
    assert listed(page, 2) == ["f::a[n=1 & 2]#", "f::b"]
    page.get_by_text("300 more with another status are hidden").click()
    listed(page, 302)
    page.go_back()
    page.go_back()
    listed(page, 4)
    page.select_option("#engine", "gpu")
    assert listed(page, 2) == ["f::b", "f::wide"]


def test_a_status_lists_only_itself_with_its_reasons_grouped(show):
    page = show(suite())
    page.get_by_text("97 unsupported").click()
    assert all(name.startswith("f::absent") for name in listed(page, 97))
    assert page.locator("#groups li").all_inner_texts() == ["90 there is no function OP", "7 floats only"]
    page.locator("#groups a").last.click()
    listed(page, 7)
    page.locator("#matrix tr", has_text="2 fail").get_by_text("1 unsupported").click()
    assert listed(page, 1) == ["f::absent1"]


def test_pictures_tell_failures_from_tolerated_errors(show):
    page = show(suite())
    bars = {bar.get_attribute("title"): bar.get_attribute("class") for bar in page.locator(".bin div").all()}
    assert bars == {"325 tolerated, near 0": "within", "30 failing, near 1": "outside", "5 NaN or infinite": "outside"}
    first = page.locator("figure", has=page.locator("canvas")).first
    assert first.inner_text().split() == [
        "failures:",
        "axis",
        "2",
        "down,",
        "axis",
        "3",
        "across",
        "0",
        "5",
        "0",
        "9",
        "none",
        "a",
        "few",
        "all",
    ]


def test_layers_have_a_table_and_a_chart(show):
    page = show(network())
    row = page.locator("#layers tr.missed td").all_inner_texts()
    assert row[:8] == [
        "13",
        "/layer1/block.12/conv/Conv_output_0",
        "Conv+Relu",
        "fail",
        "\N{MULTIPLICATION SIGN}".join(["2", "3", "6", "10"]),
        "35",
        "2.0e-1",
        "1.2e-6",
    ]
    heights = [bar.bounding_box()["height"] for bar in page.locator("#chart rect").all()]
    assert len(heights) == 40 and heights[-1] > 3 * max(heights[:-1])
    assert len(page.locator("#chart polyline").get_attribute("points").split()) == 40
    page.locator("#layers tbody a").first.click()
    page.locator("#list .status", has_text="PASS").wait_for()


@pytest.mark.parametrize("report", [suite, network])
def test_nothing_is_wider_than_a_phone(show, report):
    page = show(report())
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("aside").evaluate("aside => aside.scrollWidth <= aside.clientWidth")


def test_only_what_is_shown_is_built(show):
    results = [Result(f"f::c{i}", f"Op{i % 7}", "e", "fail", findings=[Finding("tail", "x")]) for i in range(50_000)]
    page = show(Report(results, {"e": "1"}))
    assert len(listed(page, "50,000")) == 100 and page.locator("*").count() < 2000


def test_users_text_is_never_markup(show):
    name = "</script><img src=x onerror=alert(1)>@DATA@"
    results = [Result(name, name, name, "fail", findings=[Finding(name, name)], layer=LayerErrors(total=1.0))]
    page = show(Report(results, {name: name}, notes=[name], profiles={name: {"name": name, "content": name}}))
    assert listed(page, 1) == [name] and not page.locator("img").count()


def test_an_installed_spec_is_rerun_by_its_builtin_name():
    result = Result("f::a", "Add", "e", "fail", file="/opt/site-packages/vxcheck/suite/specs/onnx/unary.yaml", line=1)
    assert text.rerun(result) == "vxcheck run builtin:onnx/unary -e e -k a"
