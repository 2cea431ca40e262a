"""A machine of the test's own, for tests that need root and the real /etc/uniflake.toml or default directories."""

import ctypes
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support import run

CLONE_FS, CLONE_NEWNS, CLONE_NEWUSER = 0x200, 0x20000, 0x10000000
MS_REC, MS_PRIVATE = 0x4000, 0x40000


def _call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def leave_the_machine():
    """Gives this process, which must have one thread, a table of nodes of its own, as a new container has.

    Otherwise the table would keep apart the processes that stand for different machines, and hide a fault of the store.
    """
    user, group = os.geteuid(), os.getegid()
    _call("unshare", CLONE_NEWNS | (CLONE_NEWUSER if user else 0))
    if user:
        for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
            Path("/proc/self", name).write_text(text)
    _call("mount", None, b"/", None, MS_REC | MS_PRIVATE, None)
    _call("mount", b"tmpfs", b"/dev/shm", b"tmpfs", 0, None)


def become_a_container():
    """As `leave_the_machine`, and the default state directory is new too."""
    leave_the_machine()
    _call("mount", b"tmpfs", b"/var/tmp", b"tmpfs", 0, None)


def mount_overlay(target, lower, layer):
    """Shows `lower` at `target`. Changes go to the folder `upper` in `layer`."""
    for folder in (layer / "upper", layer / "work", Path(target)):
        folder.mkdir(parents=True, exist_ok=True)
    options = f"lowerdir={lower},upperdir={layer}/upper,workdir={layer}/work"
    run("mount", "-t", "overlay", "-o", options, "overlay", target)


@contextmanager
def private_mounts():
    """Moves this thread, and all that it starts, to a mount namespace where uniflake has never run.

    Changes to /etc, /var/lib, /var/tmp and /dev/shm, and any mounts, are thrown away at the end. It gives an empty
    folder in memory, which can hold the layers of further overlays.
    """
    here = os.getcwd()
    with tempfile.TemporaryDirectory(prefix="uniflake-test-") as name, open("/proc/self/ns/mnt") as original:
        memory, var_tmp = Path(name, "memory"), Path(name, "var-tmp")
        memory.mkdir()
        var_tmp.mkdir()
        var_tmp.chmod(0o1777)
        _call("unshare", CLONE_NEWNS)
        try:
            run("mount", "--make-rprivate", "/")
            run("mount", "-t", "tmpfs", "none", memory)
            mount_overlay("/etc", "/etc", memory / "etc")
            mount_overlay("/var/lib", "/var/lib", memory / "var-lib")
            run("mount", "--bind", var_tmp, "/var/tmp")
            run("mount", "-t", "tmpfs", "none", "/dev/shm")
            Path("/etc/uniflake.toml").unlink(missing_ok=True)
            shutil.rmtree("/var/lib/uniflake", ignore_errors=True)
            (memory / "spare").mkdir()
            yield memory / "spare"
        finally:
            # A thread that shares its working directory with others may not change namespace.
            _call("unshare", CLONE_FS)
            _call("setns", original.fileno(), CLONE_NEWNS)
            os.chdir(here)
