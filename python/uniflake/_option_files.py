"""Reads MySQL's option files, such as my.cnf, as the drivers do."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

_USUAL = ("/etc/my.cnf", "/etc/mysql/my.cnf", "~/.my.cnf")
_ESCAPES = {"b": "\b", "t": "\t", "n": "\n", "r": "\r", "s": " ", "\\": "\\", '"': '"', "'": "'"}
_MAX_DEPTH = 10


def read(arguments: Mapping[str, Any], is_c_client: bool) -> dict[str, str]:
    """The options that `read_default_file` and `read_default_group` add, with underscores in their names."""
    path, group = arguments.get("read_default_file"), arguments.get("read_default_group")
    if not path and not group:
        return {}
    paths = [path] if path else _USUAL if is_c_client else _USUAL[:1]
    groups = {"client", "client-server", "client-mariadb", group} if is_c_client else {group or "client"}
    found = {}
    for section, name, value in (option for path in paths for option in _options(Path(path).expanduser(), 0)):
        if section in groups:
            value = value[1:-1] if re.fullmatch(r"(['\"]).*\1", value) else value
            unescaped = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), value)
            found[name.lower().replace("-", "_")] = unescaped if is_c_client else value
    return found


def _options(path: Path, depth: int) -> Iterator[tuple[str, str, str]]:
    try:
        lines = path.read_text(errors="replace").splitlines() if depth < _MAX_DEPTH else []
    except OSError:
        return
    section = ""
    for line in map(str.strip, lines):
        if included := re.fullmatch(r"!include(dir)?\s+(.+)", line):
            for other in sorted(Path(included[2]).glob("*.cnf")) if included[1] else [Path(included[2])]:
                yield from _options(other, depth + 1)
        elif heading := re.match(r"\[(.*?)]", line):
            section = heading[1]
        elif option := re.fullmatch(r"([\w-]+)\s*[=:]\s*(.+)", line):
            yield section, option[1], option[2]
