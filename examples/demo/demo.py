"""Python, Node and PHP draw IDs at once, with no coordination but a shared state directory."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uniflake

HERE = Path(__file__).parent
EACH = 1_000_000
# Short uniqids come at 32,000 a second, and PHP's own need longer to meet.
UNIQIDS, PHPS_UNIQIDS = 20_000, 250_000


def at_once(commands: list[list[str]]) -> list[list[str]]:
    """The words that each command prints."""
    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(lambda command: subprocess.check_output(command, cwd=HERE, text=True).split(), commands))


def report(title: str, streams: list[list[str]]) -> int:
    total = sum(map(len, streams))
    repeats = total - len({id for stream in streams for id in stream})
    print(f"{title:<38}{total:>10,} IDs {repeats:>8,} duplicates")
    return repeats


def main() -> int:
    programs = {"Python": [sys.executable, "draw.py"], "Node": ["node", "draw.js"], "PHP": ["php", "draw.php"]}
    streams = at_once([[*command, str(EACH)] for command in programs.values()])
    repeats = report("uniflake in Python, Node and PHP", streams)
    repeats += report("uniflake's uniqid(), 4 PHP processes", at_once([["php", "draw.php", str(UNIQIDS), "ours"]] * 4))
    report("PHP's own uniqid(), 4 PHP processes", at_once([["php", "draw.php", str(PHPS_UNIQIDS), "own"]] * 4))
    print()
    for language, stream in zip(programs, streams, strict=True):
        id = uniflake.decode(stream[-1], "twitter")
        print(f"{language:<7}{id.id}  {id.time:%Y-%m-%d %H:%M:%S.%f} UTC  node {id.node}  sequence {id.sequence}")
    return 1 if repeats else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state_dir:
        # Asking for the random node keeps the demo working inside a Kubernetes pod.
        os.environ.update(UNIFLAKE_STATE_DIR=state_dir, UNIFLAKE_NODE="random", UNIFLAKE_STORE="", UNIFLAKE_LAYOUT="")
        sys.exit(main())
