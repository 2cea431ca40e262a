"""The `uniflake` command, which is part of the native module. `python -m uniflake` runs it too."""

import sys

from ._native import _run_command


def main() -> int:
    return _run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
