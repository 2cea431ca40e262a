"""Builds this platform's release files from the last commit, into dist/. scripts/dist runs it."""

import argparse
import gzip
import hashlib
import io
import json
import os
import shutil
import stat
import subprocess
import sys
import tarfile
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "dist"
WORK = ROOT / "build/dist"
SOURCE = WORK / "source"
BUILT = WORK / "target/release"
NOTICES = "THIRD-PARTY-NOTICES"

# The stable ABI covers every other CPython.
FREE_THREADED = ("python3.14t",)

# The addon, the command, the C libraries, and what a program that links the static one needs.
ADDON, COMMAND, LIBRARIES, STATIC_NEEDS = {
    "linux": ("libuniflake_node.so", "uniflake", ("libuniflake.so", "libuniflake.a"), "-lpthread -lrt -lm -ldl"),
    "darwin": (
        "libuniflake_node.dylib",
        "uniflake",
        ("libuniflake.dylib", "libuniflake.a"),
        "-framework Security -framework CoreFoundation -framework SystemConfiguration -liconv",
    ),
    "win32": (
        "uniflake_node.dll",
        "uniflake.exe",
        ("uniflake.dll", "uniflake.dll.lib", "uniflake.lib"),
        "-ladvapi32 -lbcrypt -lcrypt32 -lntdll -lole32 -lsecur32 -lshell32 -luserenv -lws2_32",
    ),
}[sys.platform]

Files = Mapping[str, bytes]


def run(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path = SOURCE) -> str:
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode().strip()


def check_out() -> None:
    """Only the files that changed are written, so Cargo keeps the rest of its work."""
    SOURCE.mkdir(parents=True, exist_ok=True)
    git = ("git", "-c", "core.autocrlf=false", f"--work-tree={SOURCE}")
    run(*git, "read-tree", "-u", "--reset", "HEAD", env={"GIT_INDEX_FILE": str(WORK / "index")}, cwd=ROOT)


@cache
def commit_time() -> int:
    return int(run("git", "log", "-1", "--format=%ct", cwd=ROOT))


@cache
def target() -> str:
    return run("rustc", "--print", "host-tuple")


@cache
def crates() -> list[dict[str, Any]]:
    metadata = json.loads(run("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target()))
    return list(metadata["packages"])


def version() -> str:
    return str(next(crate["version"] for crate in crates() if crate["name"] == "uniflake"))


def build_env() -> dict[str, str]:
    """Panic messages name source files, so every directory of this machine gets another name."""
    downloads = {Path(crate["manifest_path"]).parents[1] for crate in crates() if crate["source"]}
    names = {WORK: "uniflake", Path(run("rustc", "--print", "sysroot")): "rust"} | dict.fromkeys(downloads, "crates")
    flags = [f"--remap-path-prefix={path}={name}" for path, name in names.items()]
    if target().endswith("musl"):
        # There is no shared library without it.
        flags.append("-Ctarget-feature=-crt-static")
    if sys.platform == "win32":
        c_flags = [f"-d1trimfile:{path}" for path in names]
    else:
        c_flags = [f"-ffile-prefix-map={path}={name}" for path, name in names.items()]
    return {
        "CARGO_TARGET_DIR": str(BUILT.parent),
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags),
        "CFLAGS": " ".join(c_flags),
    }


@cache
def notices() -> bytes:
    """The licences of the crates that are linked in, each text once."""
    tree = run("cargo", "tree", "--locked", "--workspace", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    users = defaultdict(list)
    for crate in crates():
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            files = sorted(Path(crate["manifest_path"]).parent.iterdir())
            named = [path for path in files if path.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))]
            for text in [path.read_bytes() for path in named if path.is_file()] or [crate["license"].encode()]:
                users[text.strip()].append(f"{crate['name']} {crate['version']}")
    return b"".join(f"==== {', '.join(names)}\n\n".encode() + text + b"\n\n" for text, names in users.items())


def read(paths: Iterable[Path], folder: str = "") -> dict[str, bytes]:
    return {folder + path.name: path.read_bytes() for path in paths}


def licences() -> dict[str, bytes]:
    return read([SOURCE / "LICENSE"]) | {NOTICES: notices()}


def mode_of(name: str, contents: bytes) -> int:
    return 0o755 if name == COMMAND or contents.startswith(b"#!") else 0o644


def write_tar(path: Path, top: str, files: Files) -> None:
    """Its entries have no owner, and the commit's time."""
    with (
        gzip.GzipFile(path, "wb", mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive,
    ):
        for name, contents in sorted(files.items()):
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size, entry.mtime = len(contents), commit_time()
            entry.mode = mode_of(name, contents)
            archive.addfile(entry, io.BytesIO(contents))


def write_zip(path: Path, top: str, files: Files) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{top}/{name}", time.gmtime(commit_time())[:6])
            # The mode counts only in an entry that says it was made on Unix, which is system 3.
            entry.create_system, entry.external_attr = 3, (stat.S_IFREG | mode_of(name, contents)) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)


def read_tar(path: Path) -> Files:
    with tarfile.open(path) as archive:
        return {entry.name: file.read() for entry in archive if (file := archive.extractfile(entry))}


def read_zip(path: Path) -> Files:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_sdist() -> None:
    run(sys.executable, "-m", "maturin", "sdist", "--out", DIST)


def write_wheels(directory: Path) -> None:
    inside = SOURCE / "python/uniflake" / NOTICES
    inside.write_bytes(notices())
    try:
        for python in (sys.executable, *FREE_THREADED):
            cargo = ("--release", "--locked", "--features=shared-build")
            wheel = ("--compatibility=pypi", f"--interpreter={python}", f"--out={directory}")
            run(sys.executable, "-m", "maturin", "build", *cargo, *wheel, env=build_env())
    finally:
        inside.unlink()


def write_npm_package() -> None:
    manifest = json.loads((SOURCE / "package.json").read_bytes())
    # Its one script builds the addon.
    del manifest["scripts"]
    sources = [path for pattern in manifest["files"] for path in SOURCE.glob(pattern) if path.name != "build.js"]
    # The release workflow packs these files again to publish them.
    manifest["files"].append(f"{NOTICES}*")
    addon = run("node", "-p", "require('./node/target.js').addonName()")
    files = read(sources, "node/") | read([SOURCE / "README.md"]) | licences()
    files |= {"package.json": json.dumps(manifest, indent=2).encode(), f"node/{addon}": (BUILT / ADDON).read_bytes()}
    write_tar(DIST / f"uniflake-{version()}-{addon.split('.')[1]}.tgz", "package", files)


def write_composer_package() -> None:
    # An artifact repository has no tag to take the version from.
    manifest = json.loads((SOURCE / "composer.json").read_bytes()) | {"version": version()}
    sources = [path for folder in ("php", "include") for path in (SOURCE / folder).rglob("*") if path.is_file()]
    files = {path.relative_to(SOURCE).as_posix(): path.read_bytes() for path in sources} | licences()
    files |= read([BUILT / LIBRARIES[0]], f"php/lib/{target()}/")
    files["composer.json"] = json.dumps(manifest, indent=4).encode()
    write_zip(DIST / f"uniflake-php-{version()}-{target()}.zip", "package", files)


def write_c_archive() -> None:
    libraries = [Path(shutil.copy(BUILT / name, WORK)) for name in LIBRARIES]
    if sys.platform != "win32":
        # Rust's standard library brings its debugging information.
        run("strip", "-S", libraries[-1])
    if sys.platform == "darwin":
        run("install_name_tool", "-id", f"@rpath/{LIBRARIES[0]}", libraries[0])
        run("codesign", "--force", "--sign", "-", libraries[0])
    pkg_config = (
        "prefix=${pcfiledir}/../..\nlibdir=${prefix}/lib\nincludedir=${prefix}/include\n\n"
        f"Name: uniflake\nDescription: Snowflake IDs that do not repeat\nVersion: {version()}\n"
        f"Cflags: -I${{includedir}}\nLibs: -L${{libdir}} -luniflake\nLibs.private: {STATIC_NEEDS}\n"
    )
    files = read(libraries, "lib/") | read([SOURCE / "include/uniflake.h"], "include/") | licences()
    top = f"libuniflake-{version()}-{target()}"
    write_tar(DIST / f"{top}.tar.gz", top, files | {"lib/pkgconfig/uniflake.pc": pkg_config.encode()})


def write_command() -> None:
    top = f"uniflake-cli-{version()}-{target()}"
    write_tar(DIST / f"{top}.tar.gz", top, read([BUILT / COMMAND]) | licences())


def write_all() -> None:
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    # One after the other: on Windows the library and the command both write uniflake.pdb.
    for kind in ("--lib", "--bins"):
        run(
            "cargo", "build", "--release", "--locked", "--workspace", "--exclude=uniflake-python", kind, env=build_env()
        )
    write_npm_package()
    write_composer_package()
    write_c_archive()
    write_command()
    write_sdist()
    write_wheels(DIST)


def join_packages(paths: Iterable[Path], read_archive: Callable[[Path], Files]) -> Files:
    """The files of one package's archives for several platforms, which differ in their libraries and notices."""
    files = {}
    for path in sorted(paths):
        for entry, contents in read_archive(path).items():
            name = entry.removeprefix("package/")
            # Each platform links some crates of its own.
            files[f"{NOTICES}.{path.stem.removeprefix('uniflake-')}" if name == NOTICES else name] = contents
    return files


def gather(directory: Path) -> None:
    """Adds an npm package and a Composer package that serve every platform there, and every file's checksum."""
    npm = join_packages(directory.glob("uniflake-*-*.tgz"), read_tar)
    composer = join_packages(directory.glob("uniflake-php-*-*.zip"), read_zip)
    release = json.loads(npm["package.json"])["version"]
    write_tar(directory / f"uniflake-{release}.tgz", "package", npm)
    write_zip(directory / f"uniflake-php-{release}.zip", "package", composer)
    paths = sorted(path for path in directory.iterdir() if path.name != "SHA256SUMS")
    sums = "".join(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in paths)
    (directory / "SHA256SUMS").write_bytes(sums.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    steps.add_parser("all")
    steps.add_parser("wheels").add_argument("directory", type=Path)
    steps.add_parser("gather", help="join several platforms' files").add_argument("directory", type=Path)
    arguments = parser.parse_args()
    if arguments.step == "gather":
        return gather(arguments.directory)
    check_out()
    if arguments.step == "wheels":
        return write_wheels(arguments.directory.resolve())
    write_all()


if __name__ == "__main__":
    main()
