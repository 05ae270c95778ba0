"""Loading of cover and chapter images, without the metadata that may say where they were taken.

Only the parts of a file that are needed to display it are kept.
"""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

import av

ImageCodec = Literal["mjpeg", "png"]

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_SIZE_OFFSET = 16  # The width and the height start the first chunk, IHDR.
_PNG_CHUNK_OVERHEAD = 12  # The length, the type and the checksum have four bytes each.
_PNG_ALLOWED_CHUNK_PATTERN = re.compile(
    rb"IHDR|PLTE|IDAT|IEND|tRNS|bKGD|pHYs|sBIT"  # The pixels.
    rb"|cHRM|gAMA|iCCP|sRGB|cICP|mDCV|cLLI"  # Their colors.
    rb"|acTL|fcTL|fdAT"  # An animation.
)

_JPEG_START = b"\xff\xd8"
_JPEG_END = b"\xff\xd9"
# A marker that starts a segment or ends the image. The others occur inside entropy-coded data.
_JPEG_MARKER_PATTERN = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_JPEG_SEGMENT_HEADER_BYTES = 4
_JPEG_FRAME_HEADER_PATTERN = re.compile(rb"\xff[\xc0-\xc3\xc5-\xc7\xc9-\xcb\xcd-\xcf]")
_JPEG_SIZE_OFFSET = 5  # Of the height and the width in a frame header.
_JPEG_SCAN_MARKER = b"\xff\xda"
_JPEG_EXIF_MARKER = b"\xff\xe1"
# The coding segments, and the application segments that define colors.
_JPEG_ALLOWED_SEGMENT_PATTERN = re.compile(
    rb"\xff(?:[\xc0-\xdf]|\xe0..JFIF\0|\xe2..ICC_PROFILE\0|\xee..Adobe)", re.DOTALL
)

_EXIF_PREFIX = b"Exif\0\0"
_EXIF_ENTRY_BYTES = 12
_EXIF_ORIENTATION_ENTRY = (0x0112, 3, 1)  # The tag, the type SHORT, and the number of values.
_EXIF_TRANSFORMING_ORIENTATIONS = range(2, 9)

_ALLOWED_DEMUXERS = "jpeg_pipe,png_pipe,apng,webp_pipe,gif,gif_pipe,bmp_pipe,tiff_pipe"
_ENCODER_PIXEL_FORMATS = {"mjpeg": "yuvj420p", "png": "rgba"}
_JPEG_QUANTIZER = 2  # The best of FFmpeg's usual range.
_BLANK_IMAGE_SIZE_PX = 16


class Image(NamedTuple):
    """A JPEG or PNG file of `width` by `height` pixels, whose content is `data`."""

    codec: ImageCodec
    width: int
    height: int
    data: bytes

    @property
    def extension(self) -> str:
        """The file name extension, without a dot."""
        return "png" if self.codec == "png" else "jpg"

    @property
    def mime_type(self) -> str:
        """The MIME type."""
        return "image/png" if self.codec == "png" else "image/jpeg"


def load_image(data: bytes) -> Image | None:
    """Return the image file `data` without its metadata, or None if it is unreadable.

    JPEG and PNG keep their pixels and their orientation. Any other format is converted to PNG.
    """
    try:
        if data.startswith(_PNG_SIGNATURE):
            image = _load_png(data)
        elif data.startswith(_JPEG_START):
            image = _load_jpeg(data)
        else:
            return convert_image(data, "png")
    except struct.error:
        return None
    return image if image.width and image.height else None


def convert_image(data: bytes, codec: ImageCodec) -> Image | None:
    """Return the pixels of the image file `data` encoded with `codec`, or None if it is damaged."""
    options = {"format_whitelist": _ALLOWED_DEMUXERS}
    try:
        with av.open(io.BytesIO(data), "r", container_options=options) as container:
            frame = next(container.decode(video=0), None)
        return _encode_frame(frame, codec) if frame else None
    except av.FFmpegError:
        return None


def create_blank_image(codec: ImageCodec) -> Image:
    """Return a small black image that is encoded with `codec`."""
    frame = av.VideoFrame(_BLANK_IMAGE_SIZE_PX, _BLANK_IMAGE_SIZE_PX, "rgb24")
    frame.planes[0].update(bytes(frame.planes[0].buffer_size))
    return _encode_frame(frame, codec)


def _encode_frame(frame: av.VideoFrame, codec: ImageCodec) -> Image:
    encoder = av.CodecContext.create(codec, "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width = frame.width
    encoder.height = frame.height
    encoder.pix_fmt = _ENCODER_PIXEL_FORMATS[codec]
    encoder.time_base = 1
    encoder.qmax = _JPEG_QUANTIZER
    data = b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None)))
    # An encoder copies the Exif data of its frame.
    return _load_png(data) if codec == "png" else _load_jpeg(data)


def _load_png(data: bytes) -> Image:
    parts = [_PNG_SIGNATURE]
    offset = len(_PNG_SIGNATURE)
    chunk_type = b""
    while offset < len(data) and chunk_type != b"IEND":
        size, chunk_type = struct.unpack_from(">I4s", data, offset)
        chunk = data[offset : offset + _PNG_CHUNK_OVERHEAD + size]
        if _PNG_ALLOWED_CHUNK_PATTERN.fullmatch(chunk_type):
            parts.append(chunk)
        elif chunk_type == b"eXIf" and (exif := _extract_exif_orientation(chunk[8:])):
            content = chunk_type + exif
            parts += (len(exif).to_bytes(4), content, zlib.crc32(content).to_bytes(4))
        offset += len(chunk)
    width, height = struct.unpack_from(">II", data, _PNG_SIZE_OFFSET)
    return Image("png", width, height, b"".join(parts))


def _load_jpeg(data: bytes) -> Image:
    parts = [_JPEG_START]
    height = 0
    width = 0
    for segment in _iter_jpeg_segments(data):
        payload = segment[_JPEG_SEGMENT_HEADER_BYTES:]
        if _JPEG_FRAME_HEADER_PATTERN.match(segment):
            height, width = struct.unpack_from(">HH", segment, _JPEG_SIZE_OFFSET)
        if _JPEG_ALLOWED_SEGMENT_PATTERN.match(segment):
            parts.append(segment)
        elif exif := _extract_exif_orientation(payload.removeprefix(_EXIF_PREFIX)):
            payload = _EXIF_PREFIX + exif
            parts += (_JPEG_EXIF_MARKER, (2 + len(payload)).to_bytes(2), payload)
    return Image("mjpeg", width, height, b"".join([*parts, _JPEG_END]))


def _iter_jpeg_segments(data: bytes) -> Iterator[bytes]:
    """Yield each segment of the first image in `data`. A scan includes its entropy-coded data.

    Phones append more after that image, such as a depth map or a video, with its own metadata.
    """
    marker = _JPEG_MARKER_PATTERN.search(data)
    while marker and marker[0] != _JPEG_END:
        stop_offset = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        next_marker = _JPEG_MARKER_PATTERN.search(data, stop_offset)
        if marker[0] == _JPEG_SCAN_MARKER:
            stop_offset = next_marker.start() if next_marker else len(data)
        yield data[marker.start() : stop_offset]
        marker = next_marker


def _extract_exif_orientation(exif: bytes) -> bytes:
    """Return Exif data with only the orientation of `exif`, or nothing if it is upright."""
    byte_order = {b"II*\0": "<", b"MM\0*": ">"}.get(exif[:4])
    if not byte_order:
        return b""
    try:
        (directory_offset,) = struct.unpack_from(f"{byte_order}I", exif, 4)
        (entry_count,) = struct.unpack_from(f"{byte_order}H", exif, directory_offset)
        for index in range(entry_count):
            entry_offset = directory_offset + 2 + index * _EXIF_ENTRY_BYTES
            *fields, value = struct.unpack_from(f"{byte_order}HHIH", exif, entry_offset)
            is_orientation = tuple(fields) == _EXIF_ORIENTATION_ENTRY
            if is_orientation and value in _EXIF_TRANSFORMING_ORIENTATIONS:
                # A directory of one entry follows the eight-byte header, and no other follows it.
                return struct.pack(">4sIHHHIH6x", b"MM\0*", 8, 1, *fields, value)
    except struct.error:
        pass
    return b""
