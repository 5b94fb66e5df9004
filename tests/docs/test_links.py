"""Links and anchors, from page to page and from the code's messages."""

import re

import pytest

from docs import pages
from support.shared import CHECKOUT


@pytest.mark.parametrize("page", [*pages.PAGES, CHECKOUT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in pages.links(page):
        if not link.startswith(("http://", "https://")):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            assert target.exists(), link
            assert not anchor or anchor in pages.anchors(target), link


def test_a_link_leads_to_every_page():
    linked = {page.parent / link.partition("#")[0] for page in pages.PAGES for link in pages.links(page)}
    assert set(pages.PAGES[1:]) <= linked


def test_pages_that_the_code_names_exist():
    sources = [file for folder in (CHECKOUT / "src/moetrack").glob("*/") for file in folder.rglob("*.py")]
    sources += [CHECKOUT / "Makefile", *(CHECKOUT / "deploy").iterdir()]
    named = {page for file in sources for page in re.findall(r"\bdocs/[\w-]+\.md", file.read_text(encoding="utf-8"))}
    assert named and [page for page in named if not (CHECKOUT / page).exists()] == []


def test_files_that_the_architecture_page_names_exist():
    """A bare file name is in the folder of the path before it."""
    folder = CHECKOUT
    for span in pages.code_spans(CHECKOUT / "docs/architecture.md"):
        if re.fullmatch(r"[\w/]+(/|\.py)", span):
            path = CHECKOUT / span if "/" in span else folder / span
            assert path.exists(), span
            folder = path.parent
