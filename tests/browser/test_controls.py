"""The menu, the search, the folds and the ledger's links."""

import re

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


def test_the_phone_menu_leads_to_a_chapter(visit):
    page = visit("index", "phone")
    link = page.locator(".bd-links a[href$='landscape.html']")
    expect(link).not_to_be_in_viewport()
    page.locator(".bd-header-article .primary-toggle").tap()
    link.tap()
    expect(page).to_have_url(re.compile("book/landscape.html$"))


def test_the_desktop_menu_lists_every_page(visit, site):
    page = visit("index")
    links = page.locator(".bd-links a[href^='book/']")
    listed = {link.get_attribute("href") for link in links.all() if link.is_visible()}
    assert listed == {path.relative_to(site).as_posix() for path in site.glob("book/**/*.html")}


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_search_finds_a_chapter(visit, screen):
    page = visit("index", screen)
    page.locator(".search-button__button:visible").first.click()
    page.locator("input[type=search]:visible").fill("hypercontractivity")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("search.html"))
    page.locator("#search-results a[href*='book/problem.html']").first.click()
    expect(page).to_have_url(re.compile("book/problem.html"))


@pytest.mark.parametrize("kind", ["proof", "solution", "code"])
def test_a_fold_opens_by_touch_and_closes_by_keyboard(visit, kind):
    fold = visit("book/landscape", "phone").locator(f"details.fold-{kind}").first
    summary, body = fold.locator("> summary"), fold.locator("> .fold-body")
    expect(body).to_be_hidden()
    summary.tap()
    expect(body).to_be_visible()
    summary.press("Enter")
    expect(body).to_be_hidden()


def test_printing_unfolds_proofs_and_then_folds_them_again(visit):
    page = visit("book/landscape")
    proof = page.locator(".fold-proof > .fold-body").first
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(proof).to_be_visible()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(proof).to_be_hidden()


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_ledger_row_leads_to_its_claim(visit, screen):
    page = visit("book/reference/ledger", screen)
    page.get_by_role("link", name="Lemma C.7", exact=True).first.click()
    page.wait_for_url(re.compile("#.*claim"))
    page.evaluate("MathJax.startup.promise")
    claim = page.locator(".claim:target")
    expect(claim).to_contain_text("Lemma C.7")
    expect(claim).to_be_in_viewport()
