"""Whether a video file ends where it should. FFmpeg plays one that is cut short up to the cut, and says nothing."""

import os
import re
from pathlib import Path

from av.container import InputContainer

_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_OGG_PAGE, _OGG_LAST = b"OggS\0", 4
_MPEG_PACKET, _MPEG_END = re.compile(rb"\0\0\x01[\xbb-\xef](?=(..))", re.DOTALL), b"\0\0\x01\xb9"
_LOOKED_AT = 1 << 17  # bytes at each end; an Ogg page or an MPEG packet is shorter


def is_cut_short(path: Path, container: InputContainer) -> bool:
    with path.open("rb") as file:
        head, size = file.read(_LOOKED_AT), file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _LOOKED_AT))
        tail = file.read()
    match container.format.name.partition(",")[0]:
        case "mov":
            ends = (stream.index_entries[-1] for stream in container.streams.video if len(stream.index_entries))
            return any(last.pos + last.size > size for last in ends)
        case "matroska":
            at = head.find(_MATROSKA_SEGMENT) + 4
            width = 9 - head[at].bit_length()
            unknown = (1 << 7 * width) - 1  # as a browser records it
            return size - at - width < int.from_bytes(head[at : at + width]) & unknown < unknown
        case "avi":
            return size - 8 < int.from_bytes(head[4:8], "little") < 0xFFFFFFFF
        case "gif":
            return not tail.rstrip(b"\0\r\n").endswith(b";")
        case "mpeg":
            unpadded = tail.rstrip(b"\0")
            stops = (packet.end(1) + int.from_bytes(packet[1]) for packet in _MPEG_PACKET.finditer(tail))
            return not (unpadded.endswith(_MPEG_END) or any(len(unpadded) <= stop <= len(tail) for stop in stops))
        case "mpegts":
            return all(size % packet for packet in (188, 192, 204))
        case "ogg":
            page = tail[tail.rfind(_OGG_PAGE) :]
            return (
                len(page) < 28 or not page[5] & _OGG_LAST or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
            )
    return False
