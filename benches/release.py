"""This build's speed beside the last release's. The two take turns, so that both meet the same noise."""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

from subjects import BENCHES, machine, table
from support import ROOT, run
from support.php import php_site

VERSIONS = {"release": ROOT / "build/released-optimised", "this build": ROOT}
TURNS, BURSTS = 15, 200
PAUSES, PAUSE_S = 24, 1.1
FIRST_ID = "$began = hrtime(true); Uniflake::nextId(); echo hrtime(true) - $began;"


def commands(packages: Path, scratch: Path) -> dict[str, list[object]]:
    """Each takes a number of bursts, and prints the nanoseconds of each one's 1,000 IDs."""
    bursts, library = BENCHES / "bursts", packages / "php/lib"
    linking = [f"-I{packages}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-luniflake"]
    run("cc", "-O2", bursts / "bursts.c", *linking, "-o", scratch)
    return {
        "Python": ["env", f"PYTHONPATH={packages}/python", sys.executable, bursts / "bursts.py"],
        "Node": ["node", bursts / "bursts.js", packages],
        "PHP": ["php", bursts / "bursts.php", packages],
        "C": [scratch],
    }


def compared(old: float, new: float) -> list[str]:
    return [f"{old:.1f}", f"{new:.1f}", f"{new / old:.3f}"]


def next_id() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        programs = {name: commands(packages, Path(scratch, name)) for name, packages in VERSIONS.items()}
        for language in programs["release"]:
            times: dict[str, list[float]] = {name: [] for name in VERSIONS}
            for name in list(VERSIONS) * TURNS:
                with machine() as env:
                    output = run(*programs[name][language], BURSTS, env=env)
                times[name].append(median(map(int, output.split())) / 1000)
            # Whole turns are slowed by whatever else shares the core, so the quickest ones count.
            rows.append([language, *compared(*(quantiles(turns)[0] for turns in times.values()))])
    table("next_id() beside the release", ["Language", "Release, ns", "This build, ns", "Ratio"], *rows)


def first_id() -> None:
    rows = []
    for mode in ("preload", "true"):
        with ExitStack() as stack:
            sites = [stack.enter_context(php_site(packages)) for packages in VERSIONS.values()]
            for site in sites:
                site.page("first.php", FIRST_ID)
                stack.enter_context(site.served(mode))
            busy: list[list[float]] = [[], []]
            paused: list[list[float]] = [[], []]
            for at in [0, 1] * TURNS:
                busy[at] += [int(body) / 1000 for body in sites[at].get("/first.php", 200)]
            for at in [0, 1] * PAUSES:
                time.sleep(PAUSE_S / 2)
                paused[at].append(int(sites[at].get("/first.php")[0]) / 1000)
        rows.append([mode, "back to back, median", *compared(*map(median, busy))])
        # At this pace every other request raises the ceiling, so the median would fall between two kinds.
        for title, at in (("lower quartile", 0), ("upper quartile, with a sync", 2)):
            quartiles = (quantiles(times, method="inclusive")[at] for times in paused)
            rows.append([mode, f"{PAUSE_S} s apart, {title}", *compared(*quartiles)])
    head = ["ffi.enable", "Requests", "Release, µs", "This build, µs", "Ratio"]
    table("A php-fpm request's first ID beside the release", head, *rows)


def measure() -> None:
    next_id()
    first_id()
