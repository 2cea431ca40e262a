"""Provoking a warning: a process with neither node nor store draws beside a stream that has a set node."""

from support import COMMAND, run

NEIGHBOUR_WARNING = "this process has a random node, while others"


def add_neighbour(state_dir, **options):
    """Leaves a stream with a set node in the directory. `options` go to subprocess.run, such as `user`.

    The process that is to warn must have no UNIFLAKE_NODE at all, since an empty one is refused.
    """
    run(COMMAND, "next", "--node", 1023, "--max-lead-ms", 0, "--state-dir", state_dir, **options)
