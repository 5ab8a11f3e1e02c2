import re
from itertools import pairwise
from urllib.parse import urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, tokens


def links(page):
    parts = (part for token in tokens(page) for part in token.children or [])
    addresses = (
        urlsplit(address) for part in parts if (address := part.attrs.get("href", part.attrs.get("src")))
    )
    return [
        ((page.parent / to.path).resolve() if to.path else page, to.fragment)
        for to in addresses
        if not to.scheme
    ]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = (text.content for token, text in pairwise(tokens(page)) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(ROOT / page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_every_page_and_picture_of_the_manual_is_linked_to():
    linked = {file for page in PAGES for file, _ in links(ROOT / page) if file != ROOT / page}
    assert {file for file in (ROOT / "docs").rglob("*") if file.suffix in (".md", ".png")} <= linked
