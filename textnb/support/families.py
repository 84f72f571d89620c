"""Copies and near-copies of a document are its family, and are held out together."""

import numpy as np

from textnb.support.arrays import Array
from textnb.support.compiled import inlined, kernel

# A key that more texts than this share, while their other keys differ, comes from a common footer or heading.
MOST_VARIANTS = 50


def families(fingerprints: Array, likeness: Array) -> Array:
    """For each document, the least fingerprint of all that equal fingerprints or shared keys join it to.

    `likeness` has a row of 32-bit keys for each document, in which 0 is no key. Equal rows are one variant of a text,
    and are always joined. A key of over MOST_VARIANTS variants is passed over, or it would join much of a corpus.
    """
    distinct, members = np.unique(fingerprints, return_inverse=True)
    parents = np.arange(len(distinct))

    row_hashes = np.zeros(len(likeness), np.uint64)
    for column in likeness.T:
        row_hashes = (row_hashes ^ column) * np.uint64(0x9E3779B97F4A7C15)
    keyed = np.flatnonzero(row_hashes)
    keyed = keyed[np.argsort(row_hashes[keyed])]
    _join(row_hashes[keyed], members[keyed], parents)

    variants = keyed[np.unique(row_hashes[keyed], return_index=True)[1]]
    links = np.sort(likeness[variants].astype(np.uint64) << 32 | members[variants, None].astype(np.uint64), axis=None)
    keys, counts = np.unique(links >> 32, return_counts=True)
    links = links[np.repeat((keys != 0) & (counts <= MOST_VARIANTS), counts)]
    _join(links >> 32, (links & 0xFFFFFFFF).astype(np.int64), parents)
    least: Array = distinct[parents[members]]
    return least


@inlined
def _root(parents: Array, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel
def _join(keys: Array, members: Array, parents: Array) -> None:
    """Union-find over the members of equal, adjacent keys. Each ends with the least of its group as its parent."""
    for link in range(1, len(keys)):
        if keys[link] == keys[link - 1]:
            one, other = _root(parents, members[link - 1]), _root(parents, members[link])
            parents[max(one, other)] = min(one, other)
    for member in range(len(parents)):
        parents[member] = parents[parents[member]]
