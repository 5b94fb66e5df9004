"""Reads the manual: its pages, their fenced blocks, and the code within their sentences."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from support.shared import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """Indented blocks too, which name no language."""
    found = (token for token in tokens(page) if token.type in ("fence", "code_block"))
    return [Block(f"{page.name}:{token.map[0] + 1}", token.info.strip(), token.content) for token in found]


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def code_spans(page):
    return [span.content for span in inline(page, "code_inline")]


def links(page):
    return [token.attrs.get("href") or token.attrs["src"] for token in inline(page, "link_open", "image")]


def anchors(page):
    """As GitHub makes them."""
    parsed = tokens(page)
    headings = (parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
