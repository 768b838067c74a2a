import pytest

from driver import button, expect, settle

pytestmark = pytest.mark.full


def test_from_the_sample_to_a_fairer_vocabulary(page, server):
    page.goto(f"{server.url}/languages")
    button(page, "Use the sample in ten languages").click()
    expect(page.locator(".st-key-chart-shares .point")).to_have_count(20)
    settle(page)
    page.get_by_role("button", name="Train", exact=True).click()
    rows = page.locator(".tl-fairness tbody tr")
    expect(rows).to_have_count(3)
    expect(page.locator(".st-key-chart-heat-map g.ytick")).to_have_count(10)
    expect(page.locator(".st-key-chart-temperature .point")).to_have_count(6)
    expect(page.locator(".tl-reasons")).to_contain_text("Measured on 16 lines")
    page.get_by_role("tab", name="One sentence").click()
    arabic = page.get_by_role("row").filter(
        has=page.get_by_role("cell", name="Arabic (ar)", exact=True)
    )
    expect(arabic.locator(".tl-inline")).to_have_css("direction", "rtl")
    settle(page)

    button(page, "Train for parity").click()
    expect(rows).to_have_count(4)
    expect(rows.filter(has_text="parity")).to_have_count(1)
    expect(page.locator(".tl-reasons")).to_contain_text("Measured on 8 lines")
