"""Checks on the files that Remote.record writes."""

import numpy as np


def read(path):
    """A killed writer may have left part of a word."""
    size = path.stat().st_size // 8 if path.exists() else 0
    return np.fromfile(path, np.uint64, size) if size else np.empty(0, np.uint64)


def count(paths):
    return sum(path.stat().st_size // 8 for path in paths if path.exists())


def is_increasing(ids):
    ids = np.asarray(ids, np.uint64)
    return bool((ids[1:] > ids[:-1]).all())


def duplicates(ids):
    ids = np.sort(np.asarray(ids, np.uint64))
    return int((ids[1:] == ids[:-1]).sum())


def unique(paths, ordered=True):
    """All the IDs, after checking that none repeats and that each file's increase."""
    streams = [read(path) for path in paths]
    ids = np.concatenate(streams)
    assert len(ids) > 0
    assert duplicates(ids) == 0, f"{duplicates(ids)} duplicates in {len(ids)} IDs"
    assert not ordered or all(map(is_increasing, streams)), "a process's IDs went down"
    return ids


def unique_texts(paths):
    """The same for files of texts, which must sort as they were drawn."""
    streams = [path.read_text().split() for path in paths]
    texts = [text for stream in streams for text in stream]
    assert len(texts) > 0
    assert len(set(texts)) == len(texts), f"{len(texts) - len(set(texts))} duplicates in {len(texts)} texts"
    assert all(stream == sorted(stream) for stream in streams), "a process's texts went down"
    return texts


def microsecond(uniqid):
    """The time in a uniqid that has no prefix."""
    return int(uniqid[:8], 16) * 10**6 + int(uniqid[8:13], 16)


def node_of(id):
    """Under the twitter layout."""
    return int(id) >> 12 & 1023
