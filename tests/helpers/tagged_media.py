"""Writes sources with chapters, covers and other metadata, without tightcut's own writers."""

import io
import struct

import av

from helpers.barcode_video import render_with_cuts
from helpers.common import invoke_ffmpeg
from tightcut.support import progress


def encode_image(gray_level, codec="mjpeg"):
    """Return a square image file of one `gray_level`, encoded with `codec`."""
    frame = av.VideoFrame(32, 32, "gray")
    frame.planes[0].update(bytes([gray_level]) * frame.planes[0].buffer_size)
    encoder = av.CodecContext.create(codec, "w")
    encoder.width = frame.width
    encoder.height = frame.height
    encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "rgb24"
    encoder.time_base = 1
    return b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None)))


def decode_gray_level(image):
    """Return the gray level of the first pixel of the file `image`, rounded to a multiple of 10."""
    with av.open(io.BytesIO(image)) as container:
        return round(int(next(container.decode(video=0)).to_ndarray(format="gray")[0, 0]), -1)


def pack_box(box_type, payload):
    """Return an MP4 box of `box_type` that contains `payload`."""
    return (8 + len(payload)).to_bytes(4) + box_type + payload


def insert_into_boxes(path, box_types, new_box):
    """Append `new_box` to the last of the nested `box_types` of `path`, whose index is last."""
    data = bytearray(path.read_bytes())
    type_offset = data.rfind(b"moov")
    for box_type in box_types:
        type_offset = data.find(box_type, type_offset)
        (size,) = struct.unpack_from(">I", data, type_offset - 4)
        struct.pack_into(">I", data, type_offset - 4, size + len(new_box))
    end_offset = type_offset - 4 + size
    data[end_offset:end_offset] = new_box
    path.write_bytes(data)


def copy_with_chapters(source_path, output_path, chapters, *options):
    """Copy `source_path` with `chapters`, each a start and an end in milliseconds and a title."""
    template = "[CHAPTER]\nTIMEBASE=1/1000\nSTART={}\nEND={}\ntitle={}\n"
    text_path = output_path.with_suffix(".txt")
    text = ";FFMETADATA1\n" + "".join(template.format(*chapter) for chapter in chapters)
    text_path.write_text(text, encoding="utf-8")
    inputs = ["-i", source_path, "-i", text_path]
    invoke_ffmpeg(*inputs, "-map", 0, "-map_chapters", 1, "-c", "copy", *options, output_path)
    return output_path


def read_demuxed_chapters(path):
    """Return the start in tenths of a second and the title of each chapter, as FFmpeg reads it."""
    with av.open(str(path)) as container:
        return [
            (
                round(10 * chapter["start"] * chapter["time_base"]),
                chapter["metadata"].get("title", ""),
            )
            for chapter in container.chapters()
        ]


def render_with_notes(source_path, output_name, cuts, **options):
    """Return the result of `render_with_cuts`, and the messages for the user as one string."""
    with progress.record_messages() as messages:
        output_path = render_with_cuts(source_path, output_name, cuts, **options)
    return output_path, "\n".join(messages)
