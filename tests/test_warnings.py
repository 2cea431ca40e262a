"""Warnings reach the place where each language's users look."""

import pytest

from support.neighbour import NEIGHBOUR_WARNING, add_neighbour
from support.php import php_site

FIRST_CALLS = {
    "next_id": lambda u: u.next_id(),
    "next_ids": lambda u: u.next_ids(2),
    "next_base32": lambda u: u.next_base32(),
    "uniqid": lambda u: u.uniqid(),
    "generator": lambda u: u.IdGenerator().next_id(),
}
PSR_LOGGER = """require 'Psr/Log/autoload.php';
ini_set('error_log', 'errors');
Uniflake::setLogger(new class extends Psr\\Log\\AbstractLogger {
    public function log($level, $message, array $context = []): void { %s }
});
echo 'drew ' . strlen(Uniflake::uniqid());"""


@pytest.mark.parametrize("call", FIRST_CALLS)
def test_a_warning_comes_once_with_the_call_that_caused_it(start, warned, language, call):
    process = start(language, **warned)
    assert process.warnings() == []
    FIRST_CALLS[call](process)
    [warning] = process.warnings()
    assert NEIGHBOUR_WARNING in warning
    process.IdGenerator().next_ids(10_000)
    assert process.warnings() == [warning]


def test_a_node_promise_brings_its_warning(start, warned):
    process = start("node", **warned)
    process.next_id_async()
    assert NEIGHBOUR_WARNING in process.warnings()[0]


def test_python_imports_logging_only_for_a_warning(script, warned):
    source = "import sys; uniflake.next_id(); print('logging' in sys.modules)"
    assert (script("python", source, "-S", **warned), script("python", source, "-S")) == ("True\n", "False\n")


def test_a_php_logger_takes_the_place_of_error_log_and_may_draw_ids(script, warned):
    source = PSR_LOGGER % 'echo "$level ", strlen(Uniflake::uniqid("", true)), " $message\\n";'
    logged, drew = script("php", source, **warned).splitlines()
    assert logged.startswith("warning 23 uniflake: ") and NEIGHBOUR_WARNING in logged and drew == "drew 13"


def test_a_broken_php_logger_costs_neither_the_id_nor_the_warning(script, warned, tmp_path):
    source = PSR_LOGGER % "throw new RuntimeException('the disk is full');"
    assert script("php", source, **warned) == "drew 13"
    assert NEIGHBOUR_WARNING in (tmp_path / "errors").read_text()


def test_a_php_fpm_worker_warns_once():
    with php_site() as site:
        log = site.state_dir / "errors"
        site.page("id.php", "echo Uniflake::nextId();")
        with site.served(f"{site.modes['preload']}\nerror_log={log}", {"UNIFLAKE_NODE": ""}):
            add_neighbour(site.state_dir)
            assert all(body.isdigit() for body in site.get("/id.php", 20))
            [line] = [line for line in log.read_text().splitlines() if NEIGHBOUR_WARNING in line]
    assert "uniflake: " in line
