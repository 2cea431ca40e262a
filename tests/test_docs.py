"""The manual's first examples run, and its links lead somewhere."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from support import ROOT, run
from support.installed import assert_is_a_new_id, code_blocks
from support.process import PROGRAMS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {"python": ("python", "py"), "node": ("js", "mjs"), "php": ("php", "php")}


def test_the_readmes_examples(env, tmp_path, language):
    fence, suffix = EXAMPLES[language]
    [source] = re.findall(f"```{fence}\n(.*?)```", PAGES[0].read_text(), re.S)
    head = f"<?php require '{ROOT}/php/autoload.php';\n" if language == "php" else ""
    (tmp_path / f"example.{suffix}").write_text(head + source)
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/uniflake").symlink_to(ROOT)
    assert re.match(r"\d{19}n? \S", run(PROGRAMS[language], f"example.{suffix}", env=env, cwd=tmp_path))


def test_the_first_program_stores_the_key_that_it_prints(env, tmp_path):
    _, source = code_blocks("start.md", "Python")
    printed = json.loads(run(PROGRAMS["python"], "-c", source, env=env, cwd=tmp_path))["id"]
    assert_is_a_new_id(printed)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        assert [str(id) for (id,) in db.execute("SELECT id FROM orders")] == [printed]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_published_vectors_of_public_ids(start, language):
    keys, process = {"A": bytes(range(16)), "B": bytes(range(32))}, start(language)
    vectors = re.findall(
        r"^\| `(\w+)` \| (A|A, B) \| (\d+) \| `(\w+)` \|", (ROOT / "docs/formats.md").read_text(), re.M
    )
    assert len(vectors) == 6
    for prefix, names, id, text in vectors:
        public = process.PublicIds(prefix, [keys[name] for name in names.split(", ")])
        assert (public.encode(int(id)), public.decode(text)) == (text, int(id))
