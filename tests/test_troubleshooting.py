"""The troubleshooting page quotes messages that the product really gives."""

import re

from support import ROOT


def test_each_quoted_message_is_in_the_source():
    paths = [*ROOT.glob("core/src/**/*.rs"), *ROOT.glob("php/src/**/*.php"), *ROOT.glob("node/*.js")]
    source = re.sub(r"\\\n\s*", "", "".join(path.read_text() for path in paths))
    quoted = re.findall(r"^\| `([^`]+)` \|", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert len(quoted) > 25 and [words for words in quoted if words not in source] == []
