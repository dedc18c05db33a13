"""This module tells what lies in the bytes that FFmpeg passes over: metadata, another file, or neither."""

import re
import struct
from collections.abc import Callable, Iterator
from functools import partial

Read = Callable[[int, int], bytes]  # Takes a position and a size.

# MPEG-TS has no header, but it begins with its table of programmes, which it then repeats.
_BROADCAST_TABLE = rb"G\x40\0[\x10-\x1f]\0\0\xb0"
# Each header's pattern, which is too long to occur by chance, and its offset within the file.
_HEADERS = [
    (re.compile(pattern, re.DOTALL), offset)
    for pattern, offset in [
        (rb"RIFF....WAVE", 0),
        (rb"RIFF....AVI ", 0),
        (rb"RF64....WAVE", 0),
        (rb"riff\x2e\x91\xcf\x11", 0),  # Wave64.
        (rb"FORM....AIF[FC]", 0),
        (rb"caff\0\x01\0\0", 0),
        (rb"\.snd\0\0", 0),
        (rb"NIST_1A\n", 0),
        (rb"#!AMR(-WB)?\n", 0),
        (rb"fLaC[\0\x80]\0\0\x22", 0),
        (rb"OggS\0\x02", 0),  # This is the first page of a stream.
        (rb"ID3[\x02-\x04]\0[\0\x10\x40\x80][\0-\x7f]{4}", 0),  # This tag comes before MP3, or stands alone.
        (rb"FLV\x01.\0\0\0\x09", 0),
        (rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11", 0),  # ASF.
        (rb"\x1a\x45\xdf\xa3.{1,40}?(matroska|webm)", 0),
        (rb"ftyp(?<=\0\0\0.ftyp)", 4),
        (_BROADCAST_TABLE, 0),
    ]
]
_LONGEST_HEADER = 64
# MP3, AAC and MPEG-TS have only sync words. Being short, these count only where a file should begin.
_STREAM_START = re.compile(rb"\xff[\xe3\xf1-\xf3\xf9-\xfb]|(G.{187}){2}G", re.DOTALL)

# Unused space is filled with zeros or ones, or with the null packets of MPEG-TS.
_PADDING_BYTES = b"\0\xffG" + bytes(range(0x10, 0x20))
_SEARCH_STEP, _LONGEST_SEARCH = 2**20, 64 * 2**20

# Tags, and the indexes of ASF, MXF and NUT, follow the last packet.
_TRAILER = re.compile(
    rb"ID3[\x02-\x04]\0|APETAGEX|LYRICSBEGIN"
    rb"|\x90\x08\x00\x33\xb1\xe5|\xd3\x29\xe2\xd6\xda\x35|\x06\x0e\x2b\x34|NX\xdd\x67"
)
# These are Matroska's cues, tags, attachments, chapters and seek head.
_MATROSKA_METADATA = re.compile(
    rb"\x1c\x53\xbb\x6b|\x12\x54\xc3\x67|\x19\x41\xa4\x69|\x10\x43\xa7\x70|\x11\x4d\x9b\x74"
)
_MATROSKA_VOID = b"\xec"
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_MAX_CHUNKS = 100
_ID3V1_BYTES = 128


def has_header(head: bytes) -> bool:
    return any(pattern.match(head, offset) for pattern, offset in _HEADERS)


def may_start_file(head: bytes) -> bool:
    return has_header(head) or bool(_STREAM_START.match(head))


def is_broadcast_table(head: bytes) -> bool:
    return bool(re.match(_BROADCAST_TABLE, head))


def holds_trailer(data: bytes) -> bool:
    return bool(_TRAILER.search(data))


def find_header_like(head: bytes, data: bytes) -> int | None:
    """Return the offset in `data` of a header in the format of `head`. One format is quick to search for."""
    found = data.find(head[:4])
    while found >= 0 and not has_header(data[found : found + _LONGEST_HEADER]):
        found = data.find(head[:4], found + 1)
    return found if found >= 0 else None


def find_headers(read: Read, start: int, stop: int) -> Iterator[int]:
    """Yield, in order, the positions between these two at which a file's header begins."""
    for first in range(start, min(stop, start + _LONGEST_SEARCH), _SEARCH_STEP):
        length = min(_SEARCH_STEP, stop - first)
        data = read(first, length + _LONGEST_HEADER)
        found = (match.start() - offset for pattern, offset in _HEADERS for match in pattern.finditer(data))
        yield from sorted(first + position for position in found if position < length)


def is_padding(read: Read, start: int, stop: int) -> bool:
    """Say whether all these bytes are filler, as in space that a recorder reserved and never used."""
    steps = range(start, stop, _SEARCH_STEP)
    return not any(
        read(first, min(_SEARCH_STEP, stop - first)).translate(None, _PADDING_BYTES) for first in steps
    )


def skip_chunks(read: Read, start: int, size: int) -> int:
    """Return the position after the chunks of metadata that begin at `start`, or `start` if there are none.

    Audio can look like one chunk. So chunks count only if they lead to the end or to another file.
    """
    # Audio of an odd length is padded, and the end of a Matroska block is known only roughly.
    element = _MATROSKA_METADATA.search(read(start, 512))
    starts = [start, start + 1, *([start + element.start()] if element else [])]
    riff_length, aiff_length = partial(_iff_length, "<4sI"), partial(_iff_length, ">4sI")
    for chunk_length in (riff_length, aiff_length, _caf_length, _mp4_length, _matroska_length):
        for position in starts:
            for _ in range(_MAX_CHUNKS):
                head = read(position, _LONGEST_HEADER)
                if size - _ID3V1_BYTES <= position <= size + 1 or has_header(head):
                    return min(position, size)
                if position > size or not (length := chunk_length(head)):
                    break
                position += length
    return start


def _iff_length(layout: str, head: bytes) -> int:
    name, length = struct.unpack_from(layout, head)
    return 8 + length + length % 2 if _CHUNK_NAME.match(name) else 0


def _caf_length(head: bytes) -> int:
    name, length = struct.unpack_from(">4sQ", head)
    return 12 + length if _CHUNK_NAME.match(name) else 0


def _mp4_length(head: bytes) -> int:
    length, name = struct.unpack_from(">I4s", head)
    return length if _CHUNK_NAME.match(name) and name != b"mdat" else 0


def _matroska_length(head: bytes) -> int:
    name = 4 if _MATROSKA_METADATA.match(head) else 1 if head.startswith(_MATROSKA_VOID) else 0
    width = 9 - head[name].bit_length()  # The first set bit says how many bytes the length takes.
    return name + width + int.from_bytes(head[name : name + width]) % 2 ** (7 * width) if name else 0


def declared_size(head: bytes) -> int:
    """Return the size that a WAV, Wave64, AVI or AIFF file declares, or 0 if it declares none."""
    size = {
        b"RIFF": 8 + int.from_bytes(head[4:8], "little"),
        b"FORM": 8 + int.from_bytes(head[4:8], "big"),
        b"riff": int.from_bytes(head[16:24], "little"),
    }.get(head[:4], 0)
    # A program that writes to a pipe declares about 2 or 4 GiB, because it cannot come back to the header.
    return size if 2**12 < size % 2**31 < 0x7E00_0000 else 0
