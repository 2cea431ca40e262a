"""Reading state files, and doing to them what a reboot does."""

import struct

WORDS_AT = 3584
LAST, WANTED, TURN, HOME = 0, 4, 7, 9


def only_file(state_dir):
    [path] = state_dir.glob("*.state")
    return path


def word(path, index):
    return struct.unpack_from("<Q", path.read_bytes(), WORDS_AT + 8 * index)[0]


def set_word(path, index, value):
    with open(path, "r+b") as file:
        file.seek(WORDS_AT + 8 * index)
        file.write(struct.pack("<Q", value))


def reboot(path, on_disk):
    """Leaves the file with the contents that had reached the disk, as written in another boot."""
    with open(path, "r+b") as file:
        file.write(on_disk)
    set_word(path, HOME, word(path, HOME) ^ 1)


def snapshot(state_dir):
    """Each file's contents and time of change."""
    return {path.name: (path.read_bytes(), path.stat().st_ctime_ns) for path in state_dir.iterdir()}
