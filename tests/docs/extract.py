"""Copies a page's code blocks of one language into a file: extract.py PAGE LANGUAGE OUTPUT"""

import re
import sys
from pathlib import Path

page, language, output = sys.argv[1:]
blocks = re.findall(rf"^```{language}\n(.*?)^```$", Path(page).read_text(), re.M | re.S)
if not blocks:
    sys.exit(f"{page} has no {language} code")
Path(output).write_text("\n".join(blocks))
