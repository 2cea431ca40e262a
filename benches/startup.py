"""What it costs to load the package, and to draw a request's first ID."""

import sys
import time
from statistics import median

from subjects import machine, table
from support import ROOT, run
from support.php import Site, php_site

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
const uniflake = require(process.argv[1]);
const took = performance.now() - began;
uniflake.nextId();
const grown = read() - before;
console.log(took, grown);"""
PHP = f"""$read = fn () => preg_match('/{PRIVATE}/', file_get_contents('/proc/self/smaps_rollup'), $m) * $m[1];
[$before, $began] = [$read(), hrtime(true)];
require "$argv[1]/php/autoload.php";
Uniflake\\Uniflake::parseId('1');
$took = hrtime(true) - $began;
Uniflake\\Uniflake::nextId();
echo $took / 1e6, ' ', $read() - $before;"""
FIRST_ID = """$began = hrtime(true);
Uniflake::nextId();
$between = hrtime(true);
for ($left = 20; $left > 0; --$left) uniqid();
echo $between - $began, ' ', (hrtime(true) - $between) / 20;"""

# The pause before each request, and how many there are. A permit lasts for a second.
PACES = {"busy": (0, 3000), "idle for 0.1 s": (0.1, 61), "idle for 1.2 s": (1.2, 15)}


def medians(outputs: list[str]) -> list[float]:
    return [median(column) for column in zip(*(map(float, output.split()) for output in outputs), strict=True)]


def loading() -> None:
    python = ["env", f"PYTHONPATH={ROOT}/python", sys.executable]
    commands: dict[str, list[object]] = {
        "Python, uniflake": [*python, "-c", PYTHON.format("uniflake", "next_id")],
        "Python, uuid-utils": [sys.executable, "-c", PYTHON.format("uuid_utils", "uuid7")],
        "Node, uniflake": ["node", "-e", NODE, ROOT],
        "PHP, uniflake": ["php", "-r", PHP, ROOT],
    }
    with machine() as env:
        rounds = [{name: run(*command, env=env) for name, command in commands.items()} for _ in range(31)]
    results = {name: medians([outputs[name] for outputs in rounds]) for name in commands}
    rows = [[name, f"{ms:.2f}", f"{kb / 1024:.2f}"] for name, (ms, kb) in sorted(results.items())]
    table("Loading", ["Package", "Time, ms", "Private memory after one ID, MB"], *rows)


def after(pause_s: float, site: Site) -> str:
    time.sleep(pause_s)
    return str(site.get("/first.php")[0])


def first_id() -> None:
    rows = []
    with php_site() as site:
        site.page("first.php", FIRST_ID)
        for mode in site.modes:
            with site.served(mode):
                for worker, (pause_s, count) in PACES.items():
                    ours, theirs = medians([after(pause_s, site) for _ in range(count)])
                    rows.append([mode, worker, f"{ours / 1000:.1f}", f"{theirs / 1000:.2f}", f"{ours / theirs:.1f}"])
    head = ["ffi.enable", "Worker", "First ID, µs", "uniqid(), µs", "Ratio"]
    table("A php-fpm request's first ID", head, *rows)
