"""`uniflake serve` beside nginx answering a fixed string, under wrk. Prints a table of docs/benchmarks.md."""

import os
import statistics
import tempfile
from pathlib import Path

from subjects import machine, table
from support import run
from support.servers import Nginx
from support.service import Service, allow_many_files, memory_mb

ROUNDS, SECONDS = 5, 3
# A body of the same length, with the same headers.
FIXED = """server { listen 127.0.0.1:@PORT@ backlog=4096; keepalive_requests 1000000000; server_tokens off;
default_type application/json; add_header Cache-Control no-store; return 200 '{"id":"2136721638244761600"}'; }"""
REPORT = """function done(summary, latency)
  local errors = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3, latency:percentile(99.9) / 1e3,
        errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end"""


def cpu_seconds(pid: int) -> float:
    """The time that the threads of a process and of its children have run."""
    tasks = list(Path(f"/proc/{pid}/task").iterdir())
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    own = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
    return own + sum(map(cpu_seconds, children))


def wrk(url: str, pid: int, connections: int, script: Path) -> list[float]:
    """Requests a second, p99 and p99.9 in milliseconds, failures, and the server's microseconds for a request."""
    before = cpu_seconds(pid)
    output = run("wrk", "-t1", f"-c{connections}", f"-d{SECONDS}s", "-s", script, f"{url}/id")
    figures = [float(word) for word in output.splitlines()[-1].split()]
    return [*figures, (cpu_seconds(pid) - before) * 1e6 / (figures[0] * SECONDS)]


def measure() -> None:
    """wrk has one core. Each server has a worker for each of the others."""
    allow_many_files()
    workers = max(1, len(os.sched_getaffinity(0)) - 1)
    rows: list[list[object]] = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        machine() as env,
        Nginx(FIXED, workers=workers) as nginx,
        Service("--threads", workers, env=env, log=Path(scratch, "log")) as service,
    ):
        script = Path(scratch, "report.lua")
        script.write_text(REPORT)
        for connections in (64, 1000):
            rounds = [
                [wrk(it.url, it.process.pid, connections, script) for it in (nginx, service)] for _ in range(ROUNDS)
            ]
            for at, name in enumerate(("nginx", "uniflake")):
                rates, p99, p999, failures, cpu = zip(*(pair[at] for pair in rounds), strict=True)
                ratio = statistics.median(pair[at][0] / pair[0][0] for pair in rounds)
                rate, *tails = map(statistics.median, (rates, p99, p999))
                figures = [f"{rate:,.0f}", f"{ratio:.2f}", *(f"{ms:.1f}" for ms in tails), int(sum(failures))]
                rows.append([connections, name, *figures, f"{statistics.median(cpu):.1f}"])
        memory = memory_mb(service.process.pid)
    head: list[object] = ["Connections", "Server", "Requests a second", "Ratio", "p99, ms", "p99.9, ms", "Failures"]
    table("The service", [*head, "CPU per request, µs"], *rows)
    print(f"\nThe service's peak resident memory: {memory:.1f} MB")
