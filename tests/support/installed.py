"""Programs that use an installed package, as its user would, and print an ID."""

import re
import time

from support import ROOT, run

PYTHON = ("-c", "import uniflake; print(uniflake.next_id())")
REQUIRE = ("-e", "console.log(require('uniflake').nextString())")
IMPORT = ("--input-type=module", "-e", "import { nextId } from 'uniflake'; console.log(`${nextId()}`)")
PHP = ("-r", "require 'vendor/autoload.php'; echo Uniflake\\Uniflake::nextId();")

TWITTER_EPOCH_MS = 1288834974657


def assert_is_a_new_id(text):
    unix_ms = (int(text) >> 22) + TWITTER_EPOCH_MS
    assert abs(unix_ms - time.time() * 1000) < 60_000


def assert_prints_an_id(*command, **options):
    assert_is_a_new_id(run(*command, **options))


def code_blocks(page, heading):
    """The texts of the code blocks in one section of a page of the manual."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    [section] = re.findall(f"^## {heading}\n(.*?)(?=^## |\\Z)", text, re.M | re.S)
    return re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S)


def start_lines(heading, word):
    """The commands in a section of the manual's first page that hold this word."""
    return [line for block in code_blocks("start.md", heading) for line in block.splitlines() if word in line.split()]
