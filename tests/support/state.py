"""Reading state files, and doing to them what a reboot does."""

import struct

WORDS_AT = 3584
# Words of a stream's file, and of a counter's.
LAST, IDENTITY, TURN = 0, 6, 10
COUNTER_TURN, COUNTER_PLACE = 7, 9


def stream_files(state_dir):
    """Those of snowflakes."""
    return sorted(state_dir.glob("e*.*.*.state"))


def only_file(state_dir):
    [path] = stream_files(state_dir) + sorted(state_dir.glob("counter-*.state"))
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
    index = COUNTER_PLACE if path.name.startswith("counter") else IDENTITY
    set_word(path, index, word(path, index) ^ 1 << 63)


def snapshot(state_dir):
    """Each file's contents and time of change."""
    return {path: (path.is_dir() or path.read_bytes(), path.stat().st_ctime_ns) for path in state_dir.rglob("*")}
