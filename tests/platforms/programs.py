"""Programs that print IDs until they are killed, made from a build for any system.

UNIFLAKE_TEST_BUILT      the folder in which Cargo put the command and the libraries
UNIFLAKE_TEST_LANGUAGES  which programs run beside the command, among c, python, node and php
UNIFLAKE_TEST_RUNNER     what starts each program, such as wine
CC, UNIFLAKE_TEST_PYTHON, UNIFLAKE_TEST_NODE and UNIFLAKE_TEST_PHP name the compiler and the interpreters.
"""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from subprocess import DEVNULL, PIPE

from support import ROOT, run

BUILT = Path(os.environ["UNIFLAKE_TEST_BUILT"]).absolute()
LANGUAGES = ["command", *os.environ["UNIFLAKE_TEST_LANGUAGES"].split()]
RUNNER = os.environ.get("UNIFLAKE_TEST_RUNNER", "").split()

IS_WINDOWS = (BUILT / "uniflake.exe").exists()
EXE = ".exe" if IS_WINDOWS else ""
COMMAND = [*RUNNER, BUILT / f"uniflake{EXE}"]


def library(name):
    if IS_WINDOWS:
        return BUILT / f"{name}.dll"
    return BUILT / f"lib{name}.{'dylib' if sys.platform == 'darwin' else 'so'}"


def interpreter(language, default):
    return [*RUNNER, os.environ.get(f"UNIFLAKE_TEST_{language.upper()}", default)]


def copy_sources(folder, *names):
    """Copies parts of the checkout, without the libraries that were built for this machine."""
    built = shutil.ignore_patterns("*.so", "*.node", "*.pyd", "*.dll", "*.dylib", "__pycache__")
    for name in names:
        shutil.copytree(ROOT / name, folder / name, ignore=built)


def prepare_command(_folder):
    return [*COMMAND, "next", "--forever"]


def prepare_c(folder):
    program = folder / f"draw{EXE}"
    # Windows looks for a library beside the program.
    linking = [shutil.copy(library("uniflake"), folder)]
    if not IS_WINDOWS:
        linking = [f"-L{folder}", "-luniflake", f"-Wl,-rpath,{folder}"]
    compiler = shlex.split(os.environ.get("CC", "cc"))
    run(*compiler, f"-I{ROOT / 'include'}", Path(__file__).with_name("draw.c"), "-o", program, *linking)
    return [*RUNNER, program]


def prepare_python(folder):
    copy_sources(folder, "python")
    shutil.copy(library("uniflake_python"), folder / f"python/uniflake/_native.{'pyd' if IS_WINDOWS else 'abi3.so'}")
    script = folder / "python/draw.py"
    script.write_text("import uniflake\nwhile True: print(uniflake.next_id())\n")
    return [*interpreter("python", sys.executable), script]


def prepare_node(folder):
    copy_sources(folder, "node")
    shutil.copy(ROOT / "package.json", folder)
    node = interpreter("node", "node")
    name = run(*node, "-e", "fs.writeSync(1, require('./node/target.js').addonName())", cwd=folder)
    shutil.copy(library("uniflake_node"), folder / "node" / name)
    script = folder / "draw.js"
    script.write_text(
        "const { writeSync } = require('node:fs');\n"
        "const { nextId } = require('./node');\n"
        "for (;;) writeSync(1, `${nextId()}\\n`);\n"
    )
    return [*node, script]


def prepare_php(folder):
    copy_sources(folder, "php", "include")
    (folder / "php/lib").mkdir(exist_ok=True)
    shutil.copy(library("uniflake"), folder / "php/lib")
    script = folder / "draw.php"
    script.write_text(
        "<?php require __DIR__ . '/php/autoload.php';\nwhile (true) echo Uniflake\\Uniflake::nextId(), PHP_EOL;\n"
    )
    return [*interpreter("php", "php"), script]


def prepare(folder):
    """The command line of each language's program."""
    steps = dict(command=prepare_command, c=prepare_c, python=prepare_python, node=prepare_node, php=prepare_php)
    return {language: steps[language](folder) for language in LANGUAGES}


class Drawer:
    """One running program. It draws only as fast as its IDs are read, since it waits when its pipe is full."""

    def __init__(self, command, env):
        # Python under Wine does not start if a standard stream is a file.
        self.process = subprocess.Popen(command, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)

    def read(self, count):
        lines = [self.process.stdout.readline() for _ in range(count)]
        assert lines[-1].endswith(b"\n"), f"{self.process.args} ended early: {self.process.stderr.read()}"
        return [int(line) for line in lines]

    def kill(self):
        """Returns the IDs that it had printed and nobody had read."""
        self.process.kill()
        *whole_lines, _ = self.process.stdout.read().split(b"\n")
        self.process.wait()
        return [int(line) for line in whole_lines]


def draw_together_and_kill(drawers, count):
    """Each program's IDs, of which there are at least `count`. Each is killed while it is drawing."""
    # Reading starts once all are running, so that a quick program does not finish before a slow one starts.
    firsts = [drawer.read(1) for drawer in drawers]
    with ThreadPoolExecutor(len(drawers)) as pool:
        rests = pool.map(lambda drawer: drawer.read(count - 1) + drawer.kill(), drawers)
        return [first + rest for first, rest in zip(firsts, rests, strict=True)]


def assert_increasing_and_distinct(runs):
    assert all(one < following for ids in runs for one, following in pairwise(ids))
    total = sum(map(len, runs))
    assert len(set().union(*runs)) == total
    print(f"{total:,} distinct IDs from {len(runs)} processes")
