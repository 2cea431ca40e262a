"""What is particular to the PHP package, on the command line and under php-fpm."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import uniflake
from support import ids
from support.php import php_site
from support.process import held_by, refused

MODES = ["preload", "true"]
SHOW_ERROR = "try { echo Uniflake::nextId(); } catch (\\Uniflake\\UniflakeException $e) { echo $e->getMessage(); }"


@pytest.fixture
def site():
    with php_site() as site:
        yield site


# The workers' descriptors can be counted only by root.
@pytest.mark.root
@pytest.mark.parametrize("mode", MODES)
def test_php_fpm_beside_python_and_node(site, start, logs, mode):
    site.page("id.php", "echo Uniflake::nextId(), ' ', (new \\Uniflake\\IdGenerator())->nextId(), ' ', getmypid();")
    with site.served(mode, {"UNIFLAKE_NODE": 7}, workers=8), ThreadPoolExecutor(9) as pool:
        others = [start(language, node=7, state_dir=site.state_dir) for language in ("python", "node")]

        def serve(requests):
            replies = [pool.submit(site.get, "/id.php", requests // 8) for _ in range(8)]
            while not all(reply.done() for reply in replies):
                for other in [other.record(logs(), 2000) for other in others]:
                    other.receive()
                time.sleep(0.02)
            return [body.split() for reply in replies for body in reply.result()]

        served = serve(2000)
        workers = site.fpm.workers()
        assert {int(pid) for *_, pid in served} == set(workers) and len(workers) == 8
        assert not any(map(is_root, workers))
        before = idle_holdings(workers)
        served += serve(50_000)
        assert idle_holdings(workers) == before
    drawn = [int(id) for *pair, _ in served for id in pair] + ids.unique(logs.paths).tolist()
    assert ids.duplicates(drawn) == 0 and {uniflake.decode(id).node for id in drawn[::97]} == {7}


def is_root(pid):
    return re.search(r"Uid:\s+0\s", Path(f"/proc/{pid}/status").read_text())


def idle_holdings(workers):
    # A worker closes its connection just after the reply.
    time.sleep(0.3)
    return [held_by(pid) for pid in workers]


@pytest.mark.parametrize("ini", ["ffi.enable=false", "ffi.enable=preload"])
def test_with_ffi_off_the_exception_says_what_to_set(site, ini):
    site.page("id.php", SHOW_ERROR)
    with site.served(ini):
        [message] = site.get("/id.php")
    assert "ffi.enable=true" in message and "uniflake-install" in message


def test_without_the_extension_or_the_library(script):
    assert "extension=ffi" in script("php", SHOW_ERROR, "-n")
    assert "uniflake-install" in script("php", SHOW_ERROR, UNIFLAKE_LIBRARY="/nowhere/libuniflake.so")


@pytest.mark.parametrize("mode", MODES)
def test_each_request_has_its_own_settings(site, mode):
    show = "echo Uniflake::status()['layout'], ' ', Uniflake::decode(Uniflake::nextId())->node;"
    site.page("server.php", show)
    site.page("dotenv.php", f"$_ENV['UNIFLAKE_LAYOUT'] = 'tsid'; {show}")
    site.page("configure.php", f"Uniflake::configure(layout: 'discord', node: 13); {show}")
    site.page("own.php", "$own = new \\Uniflake\\IdGenerator(node: 14); echo $own->decode($own->nextId())->node;")
    expected = {"/server.php": "twitter 12", "/own.php": "14", "/dotenv.php": "tsid 12", "/configure.php": "discord 13"}
    with site.served(mode, {"UNIFLAKE_NODE": ""}, "fastcgi_param UNIFLAKE_NODE 12;"):
        for _ in range(2):
            assert {path: site.get(path)[0] for path in expected} == expected


@pytest.mark.parametrize("mode", MODES)
def test_every_class_works_under_php_fpm(site, redis, mode):
    site.page(
        "all.php",
        f"""$cipher = new \\Uniflake\\IdCipher(str_repeat('k', 16));
echo (new \\Uniflake\\IdCounter('{redis.url}', 'orders'))->nextId(), ' ', $cipher->decrypt($cipher->encrypt(5)), ' ',
    new \\Uniflake\\Layout('js53'), ' ', strlen(\\Uniflake\\uniqid() . Uniflake::uuid7()), ' ',
    count(Uniflake::nextIds(3));""",
    )
    uniflake.create_counter(redis.url, "orders")
    with site.served(mode, workers=3):
        assert site.get("/all.php", 300) == [f"{number} 5 js53 49 3" for number in range(1, 301)]


DRAW = "$own = new \\Uniflake\\IdGenerator(layout: 'tsid'); echo Uniflake::nextId(), ' ', $own->nextId(), ' ';"
ENDINGS = {
    "ordinary": DRAW,
    "exit": f"{DRAW} exit;",
    "uncaught exception": f"{DRAW} throw new Exception();",
    "out of memory": f"{DRAW} str_repeat('x', 1 << 40);",
    "first ID in a destructor": f"$late = new class {{ function __destruct() {{ {DRAW} }} }};",
    "IDs after a fatal error": f"""{DRAW}
register_shutdown_function(function () use ($own) {{ Uniflake::nextId(); $own->nextId(); }});
str_repeat('x', 1 << 40);""",
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_worker_goes_on_however_a_request_ends(site, mode, ending):
    site.page("end.php", ENDINGS[ending])
    with site.served(mode, {"UNIFLAKE_NODE": 614}):
        first, second = ([int(id) for id in body.split()[:2]] for body in site.get("/end.php", 2))
    assert 0 < first[0] < second[0] and 0 < first[1] < second[1]


def test_requests_that_end_in_a_fatal_error_leak_no_handles(site):
    site.page(
        "fatal.php",
        """for ($left = 200; $left > 0; --$left) {
    $kept[] = [new \\Uniflake\\IdGenerator(), new \\Uniflake\\IdCipher(str_repeat('k', 32))];
}
echo preg_match('/RssAnon:\\s+(\\d+)/', file_get_contents('/proc/self/status'), $kb) * $kb[1], ' ';
str_repeat('x', 1 << 40);""",
    )
    with site.served("preload"):
        sizes_kb = [int(body.split()[0]) for body in site.get("/fatal.php", 60)]
    # The 10,000 ciphers of the last 50 requests alone would take several megabytes.
    assert sizes_kb[-1] - sizes_kb[10] < 500


def test_false_means_that_a_setting_is_not_given(script, state_dir):
    source = """$_SERVER['UNIFLAKE_LAYOUT'] = getenv('UNSET');
Uniflake::configure(stateDir: getenv('UNSET'), store: getenv('UNSET'), node: getenv('UNSET'));
echo Uniflake::status()['stateFile'], ' ', Uniflake::decode(Uniflake::nextId())->node;"""
    state_file, node = script("php", source, UNIFLAKE_NODE=616).split()
    assert (Path(state_file).parent, node) == (state_dir, "616")


def test_false_turns_strict_off(start):
    process = start("php", node=None, strict="true")
    with refused("config", "strict"):
        process.next_id()
    process.configure(strict=False)
    assert process.next_id() > 0


def test_a_destructor_can_draw_an_id_as_the_request_ends(script):
    source = """class Late { static $kept; function __destruct() { echo ' ', Uniflake::nextId(); } }
echo Uniflake::nextId();
Late::$kept = new Late();
register_shutdown_function(fn () => print(' ' . Uniflake::nextId()));"""
    drawn = [int(word) for word in script("php", source).split()]
    assert len(drawn) == 3 and ids.is_increasing(drawn)


def test_one_use_line_replaces_uniqid(script):
    source = """use function Uniflake\\uniqid;
echo (new ReflectionFunction(uniqid(...)))->name, ' ', bin2hex(uniqid(prefix: "\\xff", more_entropy: true));"""
    name, spelt = script("php", source).split()
    assert name == "Uniflake\\uniqid" and re.fullmatch(rb"\xff[0-9a-f]{13}\d\.\d{8}", bytes.fromhex(spelt))


def test_a_stack_trace_shows_no_password_or_key(script):
    source = """foreach ([
    fn () => Uniflake::configure(store: 'redis://:hunter22@127.0.0.1:1', node: 1),
    fn () => Uniflake::initStore('redis://:hunter22@127.0.0.1:1'),
    fn () => (new \\Uniflake\\IdCounter('redis://:hunter22@127.0.0.1:1', ''))->nextId(),
    fn () => new \\Uniflake\\IdCipher('hunter22'),
] as $call) try { $call(); } catch (Exception $e) { echo $e, print_r($e->getTrace(), true); }"""
    shown = script("php", source, "-dzend.exception_ignore_args=0", "-dzend.exception_string_param_max_len=999")
    assert len(re.findall(r"Uniflake\\\w+Exception: ", shown)) >= 4 and "hunter22" not in shown
