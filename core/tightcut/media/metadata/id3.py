"""The chapter and image frames of ID3v2.3 and ID3v2.4.

FFmpeg reads and writes only the text of a chapter, and discards a chapter of ID3v2.4 that has a
subframe of over 127 bytes. So the frames that are written here are those of ID3v2.3.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import IO

from tightcut.media.metadata.chapter import LINK_KEY, TITLE_KEY, Chapter, TimedImage
from tightcut.media.metadata.images import Image, load_image

WRITTEN_VERSION = 3
FRONT_COVER_TYPE = 3  # Among the image types of ID3 and FLAC.
_OTHER_IMAGE_TYPE = 0

_SIGNATURE = b"ID3"
_TAG_HEADER = struct.Struct(">3sBxB4s")  # The signature, the version, the flags and the size.
_TAG_IS_UNSYNCHRONIZED = 0x80
_TAG_HAS_EXTENDED_HEADER = 0x40
_FRAME_HEADER = struct.Struct(">4s4sxB")  # The ID, the size and the format flags.
_FRAME_IS_UNSYNCHRONIZED = 0x02  # This flag and the next are those of ID3v2.4.
_FRAME_HAS_DATA_LENGTH = 0x01
_SYNCHSAFE_BITS_PER_BYTE = 7
_SIZE_BYTES = 4

_CHAPTER_FIELDS = struct.Struct(">II8s")  # The start and end in milliseconds, and in bytes.
_UNUSED_BYTE_OFFSETS = b"\xff" * 8
_TOP_LEVEL_ORDERED_FLAGS = 0x03
_MAX_TABLE_ENTRY_COUNT = 255

_ENCODINGS = {b"\0": "latin-1", b"\1": "utf-16", b"\2": "utf-16-be", b"\3": "utf-8"}
_TEXT_KEYS_BY_FRAME_ID = {
    b"TIT2": TITLE_KEY,
    b"TIT3": "subtitle",
    b"TPE1": "artist",
    b"TALB": "album",
}
_FRAME_IDS_BY_TEXT_KEY = {key: frame_id for frame_id, key in _TEXT_KEYS_BY_FRAME_ID.items()}


def read_id3_chapters(file: IO[bytes]) -> list[Chapter]:
    """Return the chapters of the tag at the current position of `file`, if there is a tag."""
    header = file.read(_TAG_HEADER.size)
    if len(header) < _TAG_HEADER.size or not header.startswith(_SIGNATURE):
        return []
    _, version, flags, size_bytes = _TAG_HEADER.unpack(header)
    data = file.read(_parse_synchsafe_integer(size_bytes))
    if version == 3 and flags & _TAG_IS_UNSYNCHRONIZED:
        data = _remove_unsynchronization(data)
    if flags & _TAG_HAS_EXTENDED_HEADER:
        # Only in ID3v2.4 does its size include the size field.
        header_size = _parse_size(data[:_SIZE_BYTES], version)
        data = data[header_size + (_SIZE_BYTES if version == 3 else 0) :]
    chapters = [
        _parse_chapter(payload, version)
        for frame_id, payload in _iter_frames(data, version)
        if frame_id == b"CHAP"
    ]
    return [chapter for chapter in chapters if chapter]


def pack_chapter_frames(chapters: Sequence[Chapter]) -> bytes:
    """Return a table of contents, and a frame for each of `chapters` with its first image."""
    if not chapters:
        return b""
    element_ids = [b"ch%d\0" % index for index in range(len(chapters))]
    listed_ids = element_ids[:_MAX_TABLE_ENTRY_COUNT]
    table = b"toc\0" + bytes([_TOP_LEVEL_ORDERED_FLAGS, len(listed_ids)]) + b"".join(listed_ids)
    frames = [_pack_frame(b"CTOC", table)]
    for element_id, chapter in zip(element_ids, chapters, strict=True):
        parts = [element_id, _CHAPTER_FIELDS.pack(*chapter.span_ms, _UNUSED_BYTE_OFFSETS)]
        parts += [_pack_tag_frame(key, value) for key, value in chapter.tags.items()]
        if chapter.images:
            parts.append(pack_image_frame(chapter.images[0].image, _OTHER_IMAGE_TYPE))
        frames.append(_pack_frame(b"CHAP", b"".join(parts)))
    return b"".join(frames)


def pack_image_frame(image: Image, image_type: int) -> bytes:
    """Return a frame that holds `image` as `image_type`, without a description."""
    header = b"\0%s\0%c\0" % (image.mime_type.encode(), image_type)
    return _pack_frame(b"APIC", header + image.data)


def pack_id3_tag(frames: bytes) -> bytes:
    """Return a tag that consists of `frames`."""
    size_bytes = bytes(
        (len(frames) >> (_SYNCHSAFE_BITS_PER_BYTE * index)) & 0x7F
        for index in reversed(range(_SIZE_BYTES))
    )
    return _TAG_HEADER.pack(_SIGNATURE, WRITTEN_VERSION, 0, size_bytes) + frames


def fill_id3_padding(file: IO[bytes], frames: bytes, padding_size: int) -> None:
    """Write `frames` over the `padding_size` bytes that end the tag at the position of `file`."""
    *_, size_bytes = _TAG_HEADER.unpack(file.read(_TAG_HEADER.size))
    file.seek(file.tell() + _parse_synchsafe_integer(size_bytes) - padding_size)
    file.write(frames)


def _iter_frames(data: bytes, version: int) -> Iterator[tuple[bytes, bytes]]:
    """Yield the ID and the payload of each frame in `data`, a part of a tag of ID3v2.`version`."""
    offset = 0
    while offset + _FRAME_HEADER.size <= len(data) and data[offset]:
        frame_id, size_bytes, flags = _FRAME_HEADER.unpack_from(data, offset)
        payload_offset = offset + _FRAME_HEADER.size
        offset = payload_offset + _parse_size(size_bytes, version)
        payload = data[payload_offset:offset]
        if version == 4 and flags & _FRAME_HAS_DATA_LENGTH:
            payload = payload[_SIZE_BYTES:]
        if version == 4 and flags & _FRAME_IS_UNSYNCHRONIZED:
            payload = _remove_unsynchronization(payload)
        yield frame_id, payload


def _parse_chapter(payload: bytes, version: int) -> Chapter | None:
    """Return the chapter in the `payload` of a CHAP frame, or None if that is truncated."""
    _, _, fields = payload.partition(b"\0")
    if len(fields) < _CHAPTER_FIELDS.size:
        return None
    start_ms, end_ms, _ = _CHAPTER_FIELDS.unpack_from(fields)
    tags = {}
    image = None
    for frame_id, subframe in _iter_frames(fields[_CHAPTER_FIELDS.size :], version):
        encoding = _ENCODINGS.get(subframe[:1], "latin-1")
        text, rest = _split_text(subframe[1:], encoding)
        if frame_id in _TEXT_KEYS_BY_FRAME_ID:
            tags[_TEXT_KEYS_BY_FRAME_ID[frame_id]] = text
        elif frame_id == b"TXXX":
            tags[text.lower()], _ = _split_text(rest, encoding)
        elif frame_id.startswith(b"W"):  # Only in WXXX does a description precede the URL.
            tags[LINK_KEY], _ = _split_text(rest if frame_id == b"WXXX" else subframe, "utf-8")
        elif frame_id == b"APIC":
            _, _, typed_image = subframe[1:].partition(b"\0")  # After the MIME type.
            _, image_data = _split_text(typed_image[1:], encoding)
            image = image or load_image(image_data)
    images = (TimedImage(start_ms / 1000, image),) if image else ()
    return Chapter(start_ms / 1000, end_ms / 1000, tags, images)


def _split_text(data: bytes, encoding: str) -> tuple[str, bytes]:
    """Return the null-terminated text in `encoding` that starts `data`, and the bytes after it."""
    terminator = b"\0\0" if encoding.startswith("utf-16") else b"\0"
    offset = data.find(terminator)
    while offset > 0 and offset % len(terminator):
        offset = data.find(terminator, offset + 1)
    if offset < 0:
        offset = len(data)
    return data[:offset].decode(encoding, "replace"), data[offset + len(terminator) :]


def _parse_size(size_bytes: bytes, version: int) -> int:
    """Return the value of a size field. Some writers of ID3v2.4 use the integers of ID3v2.3."""
    if version == 4 and size_bytes.isascii():
        return _parse_synchsafe_integer(size_bytes)
    return int.from_bytes(size_bytes)


def _parse_synchsafe_integer(data: bytes) -> int:
    return sum(
        (byte & 0x7F) << (_SYNCHSAFE_BITS_PER_BYTE * index)
        for index, byte in enumerate(reversed(data))
    )


def _remove_unsynchronization(data: bytes) -> bytes:
    return data.replace(b"\xff\0", b"\xff")


def _pack_tag_frame(key: str, value: str) -> bytes:
    """Return the frame that holds the tag `key` with the text `value`."""
    if key == LINK_KEY:  # Its description is empty.
        return _pack_frame(b"WXXX", b"\0\0" + value.encode(errors="replace"))
    if key in _FRAME_IDS_BY_TEXT_KEY:
        return _pack_frame(_FRAME_IDS_BY_TEXT_KEY[key], _pack_texts(value))
    return _pack_frame(b"TXXX", _pack_texts(key, value))


def _pack_texts(*texts: str) -> bytes:
    """Return the encoding byte of a text frame, followed by the null-terminated `texts`."""
    encoding_byte = b"\0" if all(map(str.isascii, texts)) else b"\1"
    encoding = _ENCODINGS[encoding_byte]
    return encoding_byte + b"".join(f"{text}\0".encode(encoding, "replace") for text in texts)


def _pack_frame(frame_id: bytes, payload: bytes) -> bytes:
    return _FRAME_HEADER.pack(frame_id, len(payload).to_bytes(_SIZE_BYTES), 0) + payload
