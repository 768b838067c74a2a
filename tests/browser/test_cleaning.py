from playwright.sync_api import expect

from driver import button, choose, settle, upload, wait_for_charts
from support import INPUTS


def test_a_novel_is_uploaded_cleaned_and_trained(page, server):
    page.goto(server.url)
    upload(page, INPUTS / "novel.txt")
    expect(page.locator(".tl-banners")).to_contain_text("本书由某某书屋整理")
    button(page, "Drop the lines that contain them").click()
    expect(page.get_by_role("row", name="lines that contain ===")).to_contain_text("2")
    expect(page.locator("del").first).to_contain_text("本书由")

    page.get_by_text("Reading options and cleaning").click()
    page.get_by_text("Drop empty lines").click()
    button(page, "Read again with these options").click()
    expect(page.get_by_role("row", name="empty lines")).to_be_visible()
    clean = (INPUTS / "clean.txt").read_text("utf-8").split("\n")[:-1]
    expect(page.locator(".tl-preview p")).to_have_text(clean)
    button(page, "Train and compare").click()
    wait_for_charts(page)


def test_a_refused_table_is_mended_with_the_field_picker(page, server):
    page.goto(server.url)
    upload(page, INPUTS / "numbers.csv")
    expect(page.get_by_role("alert")).to_contain_text("It has: date, price")
    settle(page)
    choose(page, "Text fields", "price")
    page.keyboard.press("Escape")
    button(page, "Read again with these options").click()
    expect(page.get_by_text("Text taken from: price")).to_be_visible()
