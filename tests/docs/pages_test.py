"""The manual's links lead somewhere, and the README shows the example that is built."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = (ROOT / "README.md").read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Pages(unittest.TestCase):
    def test_the_readme_shows_the_example(self):
        example = (ROOT / "examples/minimal.c").read_text()
        self.assertIn(f"```c\n{example}```", README)

    def test_the_readme_lists_every_page(self):
        for page in (ROOT / "docs").glob("*.md"):
            self.assertIn(f"](docs/{page.name})", README)

    def test_the_chart_shows_the_table(self):
        subprocess.run([sys.executable, ROOT / "bench/chart.py", "--check"], check=True)

    def test_links_lead_to_files_and_headings(self):
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
            for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))


if __name__ == "__main__":
    unittest.main()
