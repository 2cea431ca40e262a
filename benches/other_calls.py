"""The calls beside `next_id`, each with what a programmer would otherwise use."""

import json
import sys

from subjects import BENCHES, machine, table
from support import run

PROGRAMS = {
    "Python": [sys.executable, BENCHES / "calls/calls.py"],
    "Node": ["node", BENCHES / "calls/calls.js"],
    "PHP": ["php", BENCHES / "calls/calls.php"],
}


def measure() -> None:
    rows = []
    for language, program in PROGRAMS.items():
        with machine() as env:
            rows += [[language, name, f"{ns:.1f}"] for name, ns in json.loads(run(*program, env=env)).items()]
    table("Other calls", ["Language", "Call", "ns"], *rows)
