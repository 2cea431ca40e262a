"""The troubleshooting page quotes messages that the product really gives."""

import re

from support import ROOT

COMMENT = r"//[^\n]*|/\*.*?\*/"
DOUBLE, SINGLE, BACKTICK = (rf"{quote}(?:\\.|[^\\{quote}])*{quote}" for quote in "\"'`")
# For each language: what to pass over, and its string literals. In Rust, a single quote may begin a lifetime.
SYNTAX = {
    ".rs": (rf"{COMMENT}|'(?:\\.|[^\\'])'|#\[cfg\(test\)\]\s*mod \w+ \{{.*", rf'\br#".*?"#|{DOUBLE}'),
    ".php": (COMMENT, f"{DOUBLE}|{SINGLE}"),
    ".js": (COMMENT, f"{DOUBLE}|{SINGLE}|{BACKTICK}"),
}


def literals(source, suffix):
    """The text of the string literals, without comments and unit tests."""
    ignored, literal = SYNTAX[suffix]
    return re.sub(r"\\\n\s*", "", "\n".join(re.findall(f"{ignored}|({literal})", source, re.S)))


def test_only_string_literals_count():
    for suffix in SYNTAX:
        source = """// it's "one"\n/* "two" */ fail('"', "redis://three"); // four"""
        assert re.findall("one|two|three|four", literals(source, suffix)) == ["three"]
    assert literals('#[cfg(test)]\nmod tests { "five" }', ".rs") == ""


def test_each_quoted_message_is_in_the_source():
    paths = [*ROOT.glob("core/**/src/**/*.rs"), *ROOT.glob("php/src/**/*.php"), *ROOT.glob("node/*.js")]
    product = [path for path in paths if "proof" not in path.parts]
    messages = "\n".join(literals(path.read_text(), path.suffix) for path in product)
    quoted = re.findall(r"^\| `([^`]+)` \|", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert len(quoted) > 25 and [words for words in quoted if words not in messages] == []
