"""The tag that marks a file as a render by tightcut, and identifies its sources.

It holds the first digits of each source's fingerprint, and so no name, path or content.
"""

import re
from collections.abc import Iterable

from av.container import OutputContainer

from tightcut.schema.footage import Footage

_SOURCE_ID_HEX_DIGITS = 8
_MAX_SOURCE_COUNT = 24  # QuickTime limits the name of a handler to 255 bytes.
_TAG_PATTERN = re.compile(rf"tightcut((?: [0-9a-f]{{{_SOURCE_ID_HEX_DIGITS}}})+)")
# These muxers write only the keys that they know. Each key here describes how a file was made.
_TAG_KEYS_BY_MUXER = {
    "mp4": "encoding_tool",
    "wav": "ISRF",
    "avi": "ISRF",
    "mpegts": "service_provider",
}
_DEFAULT_TAG_KEY = "rendered_by"


def add_render_tag(output: OutputContainer, footage: Footage) -> None:
    """Mark `output`, which has its streams and its other tags, as a render of `footage`."""
    fingerprints = [source.fingerprint for source in footage.sources if source.fingerprint]
    tag = " ".join(["tightcut", *map(get_source_id, fingerprints[:_MAX_SOURCE_COUNT])])
    muxer = output.format.name
    if muxer == "mov":  # FFmpeg reserves the only suitable tag of the file for its own name.
        output.streams[0].metadata["handler_name"] = tag
    else:
        output.metadata[_TAG_KEYS_BY_MUXER.get(muxer, _DEFAULT_TAG_KEY)] = tag
    if muxer == "adts":
        output.container_options["write_id3v2"] = "1"


def find_rendered_source_ids(tag_values: Iterable[str]) -> set[str]:
    """Return the IDs of the sources that a file with `tag_values` was rendered from, if any."""
    matches = filter(None, map(_TAG_PATTERN.fullmatch, tag_values))
    return {source_id for match in matches for source_id in match[1].split()}


def get_source_id(fingerprint: str) -> str:
    """Return the ID by which a render refers to the source with `fingerprint`."""
    return fingerprint[:_SOURCE_ID_HEX_DIGITS]
