"""The C interface, and what its calls ask of the kernel."""

import re
import subprocess
from collections import Counter

import pytest

import uniflake
from support import ROOT, TARGET, ids, run
from support.clock import shifted

LIBRARIES = {
    "shared": [f"-L{ROOT}/php/lib", f"-Wl,-rpath,{ROOT}/php/lib", "-luniflake"],
    "static": [TARGET / "release/libuniflake.a", "-Wl,--gc-sections", "-lpthread", "-ldl", "-lm"],
}
VALGRIND = ["valgrind", "-q", "--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=definite,indirect"]
VALGRIND += (f"--suppressions={ROOT}/tests/drivers/valgrind.supp",)


@pytest.fixture
def compiled(tmp_path):
    def compiled(source, library="shared"):
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-I{tmp_path}"]
        run("cc", *flags, ROOT / source, *LIBRARIES[library], "-o", tmp_path / "program")
        return tmp_path / "program"

    return compiled


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_example_runs_clean_under_valgrind(compiled, env, library):
    words = run(*VALGRIND, compiled("examples/ids.c", library), env=env).split()
    assert uniflake.decode(words[0]).unix_ms == int(words[4])
    assert uniflake.to_base32(words[8]) == words[10]


def test_every_function_with_good_and_bad_arguments(compiled, env, redis, tmp_path):
    source = (ROOT / "tests/drivers/calls.c").read_text() + (ROOT / "examples/ids.c").read_text()
    public = (ROOT / "include/uniflake.h").read_text()
    declared = re.findall(r"^(\w[\w *]*?(uniflake_\w+\()[^;]*;)", (ROOT / "include/uniflake_php.h").read_text(), re.M)
    assert len(declared) > 90 and [name for _, name in declared if name not in source] == []
    (tmp_path / "php_calls.h").write_text("".join(f"{text}\n" for text, name in declared if name not in public))
    # The suppressions go by the names of functions, which are stripped from the shared library.
    run(*VALGRIND, compiled("tests/drivers/calls.c", "static"), redis.url, env=env)


def traced(program, count, env, *options):
    """The program's output, and the lines of its system calls."""
    log = program.with_name("trace")
    done = subprocess.run(["strace", "-o", log, *options, program, str(count)], env=env, capture_output=True, text=True)
    return [int(word) for word in done.stdout.split()], log.read_text().splitlines()


def test_the_ordinary_call_makes_no_system_call(compiled, env):
    drawn, lines = traced(compiled("tests/drivers/draw.c"), 2_000_000, env)
    first, last = [at for at, line in enumerate(lines) if line.startswith("write(1,")]
    # Only extending the permit does: once for each second of IDs.
    spanned_ms = uniflake.decode(drawn[1]).unix_ms - uniflake.decode(drawn[0]).unix_ms
    assert last - first - 1 <= 50 * (spanned_ms // 1000 + 1), lines[first:last][:20]


@pytest.mark.parametrize("node", ["random", "1023"])
def test_killed_at_each_system_call_of_the_first_id(compiled, env, tmp_path, node):
    program = compiled("tests/drivers/draw.c")
    env |= {"UNIFLAKE_NODE": node}
    _, lines = traced(program, 1, env)
    begins = next(at for at, line in enumerate(lines) if env["UNIFLAKE_STATE_DIR"] in line)
    seen, kills = Counter(), 0
    for at, line in enumerate(lines[:-1]):
        call = line.partition("(")[0]
        seen[call] += 1
        if at >= begins:
            fresh = env | {"UNIFLAKE_STATE_DIR": str(tmp_path / f"state{at}")}
            # With a node of its own, it need not wait for the turns before it.
            fresh |= {"UNIFLAKE_NODE": node if node == "random" else str(at % 1024)}
            before, killed = traced(program, 1, fresh, "-e", f"inject={call}:signal=KILL:when={seen[call]}")
            kills += "SIGKILL" in killed[-1]
            after = [int(run(program, 1, env=fresh | clock)) for clock in (shifted(-5), {})]
            assert ids.is_increasing(before + after), line
    assert kills >= 10
