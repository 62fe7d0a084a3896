# SPDX-License-Identifier: MIT
# Runs: check on host
"""The manual's links."""
import re
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PAGES = [*TOP.glob("*.md"), *TOP.glob("docs/*.md")]


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def links():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            yield page, (page.parent / path).resolve() if path else page, anchor


class Links(unittest.TestCase):
    def test_every_link_leads_somewhere(self):
        self.assertEqual([f"{page.name}: {target.name}#{anchor}" for page, target, anchor in links()
                          if not target.exists() or anchor and anchor not in anchors(target)], [])

    def test_every_page_is_named_in_the_readme(self):
        named = {target for page, target, _ in links() if page.name == "README.md"}
        self.assertEqual(set(PAGES) - named, {TOP / "README.md"})
