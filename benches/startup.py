"""What it costs to load the package, and to draw a request's first ID.

The variable BASELINE names another built checkout, such as the last release, to measure in the same run.
"""

import os
import shutil
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from subjects import BENCHES, machine, table
from support import ROOT, run
from support.php import Site, php_site

CHECKOUTS = {"uniflake": ROOT} | ({"baseline": Path(os.environ["BASELINE"])} if "BASELINE" in os.environ else {})
SYMFONY = ROOT / "build/php-trixie/root/usr/share/php/Symfony"
PRIVATE = r"Private_Dirty:\s+(\d+)"
PYTHON = """import time
private = lambda: int(open("/proc/self/smaps_rollup").read().split("Private_Dirty:")[1].split()[0])
before, began = private(), time.perf_counter()
import {0}
took = time.perf_counter() - began
{0}.{1}()
print(took * 1000, private() - before)"""
NODE = f"""const read = () => /{PRIVATE}/.exec(require('fs').readFileSync('/proc/self/smaps_rollup', 'utf8'))[1];
const [before, began] = [read(), performance.now()];
const loaded = require(process.argv[1]);
const took = performance.now() - began;
loaded.nextId ? loaded.nextId() : loaded.TwitterSnowflake.generate();
const grown = read() - before;
console.log(took, grown);"""
PHP = f"""$read = fn () => preg_match('/{PRIVATE}/', file_get_contents('/proc/self/smaps_rollup'), $m) * $m[1];
[$before, $began] = [$read(), hrtime(true)];
require "$argv[1]/php/autoload.php";
Uniflake\\Uniflake::parseId('1');
$took = hrtime(true) - $began;
Uniflake\\Uniflake::nextId();
echo $took / 1e6, ' ', $read() - $before;"""

# An autoloader that costs what Composer's class map does. The timed call loads its own classes through it.
PAGE = """<?php $classes = {classes};
spl_autoload_register(static function ($class) use ($classes) {{ require $classes[$class]; }});
$began = hrtime(true);
{call};
echo hrtime(true) - $began;"""
# The least that a request can pay to reach the library: one declaration, and one call that does nothing.
LEAST = """<?php class Least {{
static function call() {{ FFI::cdef('int uniflake_fingerprint(void);', '{library}')->uniflake_fingerprint(); }}
}}"""
UUID_CLASSES = ("TimeBasedUidInterface", "AbstractUid", "Uuid", "UuidV7")

# The pause before each request, and how many there are. A permit lasts for a second.
PACES = {"busy": (0, 1000), "idle for 0.1 s": (0.1, 41), "idle for 1.2 s": (1.2, 11)}


def medians(outputs: list[str]) -> list[float]:
    return [median(column) for column in zip(*(map(float, output.split()) for output in outputs), strict=True)]


def loading() -> None:
    commands: dict[str, list[object]] = {
        "Python, uuid-utils": [sys.executable, "-c", PYTHON.format("uuid_utils", "uuid7")],
        "Node, @sapphire/snowflake": ["node", "-e", NODE, BENCHES / "node_modules/@sapphire/snowflake"],
    }
    for name, root in CHECKOUTS.items():
        # An installed package has its bytecode.
        run(sys.executable, "-m", "compileall", "-q", root / "python")
        python = ["env", f"PYTHONPATH={root}/python", sys.executable]
        commands[f"Python, {name}"] = [*python, "-c", PYTHON.format("uniflake", "next_id")]
        commands[f"Node, {name}"] = ["node", "-e", NODE, root]
        commands[f"PHP, {name}"] = ["php", "-r", PHP, root]
    with ExitStack() as stack:
        envs = {name: stack.enter_context(machine()) for name in commands}
        rounds = [{name: run(*command, env=envs[name]) for name, command in commands.items()} for _ in range(31)]
    results = {name: medians([outputs[name] for outputs in rounds]) for name in commands}
    rows = [[name, f"{ms:.2f}", f"{kb / 1024:.2f}"] for name, (ms, kb) in sorted(results.items())]
    table("Loading", ["Package", "Time, ms", "Private memory after one ID, MB"], *rows)


def write_pages(site: Site) -> None:
    """Gives the site a page for each first call, and has all their classes preloaded alike."""
    uid = shutil.copytree(SYMFONY / "Component/Uid", site.root / "Uid")
    theirs = {f"Symfony\\Component\\Uid\\{name}": uid / f"{name}.php" for name in UUID_CLASSES}
    source = site.root / "php/src"
    ours = {"\\".join(["Uniflake", *it.relative_to(source).with_suffix("").parts]): it for it in source.rglob("*.php")}
    ours["Least"] = site.root / "ffi.php"
    classes = "[" + ", ".join(f"'{name}' => '{path}'" for name, path in (ours | theirs).items()) + "]"
    calls = {"ours": "Uniflake\\Uniflake::nextId()", "theirs": "(string) Symfony\\Component\\Uid\\Uuid::v7()"}
    calls["least"] = "Least::call()"
    for name, call in calls.items():
        (site.root / f"{name}.php").write_text(PAGE.format(classes=classes, call=call))
    (site.root / "ffi.php").write_text(LEAST.format(library=site.root / "php/lib/libuniflake.so"))
    with open(site.root / "php/preload.php", "a") as preload:
        preload.writelines(f"opcache_compile_file('{path}');\n" for path in theirs.values())
        preload.write(f"opcache_compile_file('{site.root}/ffi.php');\n")


def first_id() -> None:
    rows = []
    with ExitStack() as stack:
        sites = {name: stack.enter_context(php_site(root)) for name, root in CHECKOUTS.items()}
        for site in sites.values():
            write_pages(site)
        pages = {name: (site, "/ours.php") for name, site in sites.items()}
        pages["symfony/uid"] = (sites["uniflake"], "/theirs.php")
        pages["An empty FFI call"] = (sites["uniflake"], "/least.php")
        for mode in sites["uniflake"].modes:
            with ExitStack() as servers:
                for site in sites.values():
                    servers.enter_context(site.served(mode))
                for worker, (pause_s, count) in PACES.items():
                    turns = [" ".join(after(pause_s, *page) for page in pages.values()) for _ in range(count)]
                    rows.append([mode, worker, *(f"{ns / 1000:.1f}" for ns in medians(turns))])
    table("A php-fpm request's first ID, µs", ["ffi.enable", "Worker", *pages], *rows)


def after(pause_s: float, site: Site, path: str) -> str:
    """The nanoseconds that a page reports. A busy worker has just served the same page."""
    time.sleep(pause_s)
    return str(site.get(path, 1 if pause_s else 3)[-1])
