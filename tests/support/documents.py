"""The examples in the documentation."""

import re

from support.data import ROOT


def code_blocks(page, language):
    """The fenced blocks of docs/<page>.md in one language, in order."""
    text = (ROOT / "docs" / f"{page}.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
