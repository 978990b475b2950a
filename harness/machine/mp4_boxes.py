"""The little of MP4 that FFmpeg does not tell."""

from collections.abc import Iterator
from mmap import mmap

_RUN_FIELDS, _SAMPLE_FIELDS, _HAS_OFFSETS = 0x005, 0xF00, 0x800  # flags of a `trun` box


def boxes(data: bytes | mmap, kind: bytes) -> Iterator[bytes]:
    """What the MP4 boxes of that kind hold."""
    start = 0
    while (size := int.from_bytes(data[start : start + 4])) >= 8:
        if data[start + 4 : start + 8] == kind:
            yield data[start + 8 : start + size]
        start += size


def ticks_added(fragments: bytes | mmap) -> int:
    """In CMAF a picture's offset may be negative. FFmpeg then moves all pictures later."""
    least = 0
    for fragment in boxes(fragments, b"moof"):
        for run in (run for track in boxes(fragment, b"traf") for run in boxes(track, b"trun")):
            flags = int.from_bytes(run[1:4])
            if flags & _HAS_OFFSETS:  # each is the last field of its sample
                first = 8 + 4 * (flags & _RUN_FIELDS).bit_count()
                size = 4 * (flags & _SAMPLE_FIELDS).bit_count()
                for end in range(first + size, len(run) + 1, size):
                    least = min(least, int.from_bytes(run[end - 4 : end], signed=True))
    return -least
