"""The allow-list of the tags that a render takes from its source."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from av.stream import Disposition, Stream

from tightcut.schema.text_filter import TextFilter, remove_control_characters
from tightcut.support import progress

# The allow-list has four parts, each with FFmpeg's generic keys and those that it leaves as is.
# These name the work or its makers.
_NAME_KEYS = """
    title displayname name handler_name album show series grouping genre category network
    sort_name sort_album sort_artist sort_album_artist sort_composer sort_show
    title-sort album-sort artist-sort titlesort albumsort artistsort albumartistsort
    artist album_artist albumartist author composer performer conductor narrator lyricist writer
    written_by actor director producer engineer publisher organization label encoded_by
    copyright service_name service_provider reel_name tit1 tcat
"""
# These are free text.
_TEXT_KEYS = """
    subtitle disc_subtitle description summary synopsis comment comments information subject
    keywords mood lyrics unsyncedlyrics version terms_of_use tit3 tdes tkwd
"""
# These are addresses, which a masked word would break.
_LINK_KEYS = "url purl website contact image license"
# These are numbers, dates, codes and the names of equipment, which never quote speech.
_CODE_KEYS = """
    language content_type media_type rating law_rating itunesadvisory bpm tbpm initialkey tkey
    track tracknumber tracktotal totaltracks disc discnumber disctotal totaldiscs compilation
    series-part season_number episode_id episode_sort part_number total_parts
    podcast episode_uid tgid isrc isbn barcode catalognumber
    date year creation_time creationdate date_recorded date_released originaldate tdor tdrl
    timecode time_reference originator_reference umid coding_history
    make manufacturer model software capture.fps full-frame-rate-playback-intent stereo_mode
"""
_KINDS_BY_KEY = {
    **dict.fromkeys(_NAME_KEYS.split(), "name"),
    **dict.fromkeys(_TEXT_KEYS.split(), "text"),
    **dict.fromkeys(_LINK_KEYS.split(), "link"),
    **dict.fromkeys(_CODE_KEYS.split(), "code"),
}
# A phone's prefix, or the language of the value.
_KEY_AFFIX_PATTERN = re.compile(r"^com\.(apple\.quicktime|android)\.|-[a-z]{3}$")
# The loss of these is not worth a note. They describe the source's encoding, duration or level,
# or they are private data of a camera or a program, or they are rewritten by other code.
_TECHNICAL_KEY_PATTERN = re.compile(
    r"major_brand|minor_version|compatible_brands|encoder.*|vendor_id|duration.*|tlen|itun.*"
    r"|gapless_playback|hd_video|alpha_mode|rotate|bps.*|number_of_.*|_statistics_.*"
    r"|encoding_tool|isrf|rendered_by"  # The mark of an earlier render.
    r"|replaygain_.*|r128_.*|chapter\d.*|.*\..*",
    re.IGNORECASE,
)
_COORDINATES_PATTERN = re.compile(
    r"[+-]\d{2,6}\.\d+[+-]\d{1,7}\.\d+"  # ISO 6709.
    r"|(?<![\d.])\d{1,3}\.\d{4,}°? ?[NS]?(,|;|/| |%2C)+[EW+-]? ?\d{1,3}\.\d{4,}"  # Decimal degrees.
    r"|\d ?(°|deg) ?\d{1,2}[\d.′'″\" ]*[NS]\b"  # Degrees and minutes.
    r"|\b[NS] ?\d{1,2}° ?\d"
    r"|\d\.\d+°? ?[NS][,; ]+\d{1,3}\.\d+°? ?[EW]\b"
    r"|\b(geo:|(gps|m?lat|(gps)?latitude)\W{0,4})[NS+-]?\d{1,4}[.,]\d{2}",  # A labeled latitude.
    re.IGNORECASE,
)
# The key under which FFmpeg writes each Broadcast Wave field, by the key under which it reads it.
_BROADCAST_WAVE_KEYS = {
    "comment": "description",
    "encoded_by": "originator",
    "date": "origination_date",
    "creation_time": "origination_time",
}


def list_output_tags(source_tags: Mapping[str, str], text_filter: TextFilter) -> dict[str, str]:
    """Return those of `source_tags` that a render keeps, without the words of `text_filter`.

    The tags of every file, stream, cover and chapter of a render pass through this function.
    """
    output_tags = {}
    masked_keys = []
    for key, source_value in source_tags.items():
        if not _is_allowed(key, source_value):
            continue
        value = remove_control_characters(source_value)
        if filtered_value := _filter_value(key, value, text_filter):
            output_tags[key] = filtered_value
        if filtered_value != value:
            masked_keys.append(key)
    if masked_keys:
        progress.notify_user(
            f"Words that you cut are left out of these tags: {', '.join(masked_keys)}."
        )
    return output_tags


def list_omitted_keys(source_tags: Mapping[str, str]) -> list[str]:
    """Return the keys of `source_tags` that are not allowed, and that a user may miss."""
    return [
        key
        for key, value in source_tags.items()
        if value and not _is_allowed(key, value) and not _TECHNICAL_KEY_PATTERN.fullmatch(key)
    ]


class StreamTags(NamedTuple):
    """The `tags` and the `disposition` that an output stream takes from its source."""

    tags: dict[str, str]
    disposition: Disposition

    def apply_to_stream(self, stream: Stream) -> None:
        """Give the tags and the disposition to the output `stream`."""
        stream.metadata.update(self.tags)
        stream.disposition = self.disposition


def read_stream_tags(source: Stream, text_filter: TextFilter) -> StreamTags:
    """Return the disposition of `source`, and its tags through `text_filter`."""
    return StreamTags(list_output_tags(source.metadata, text_filter), source.disposition)


def add_broadcast_wave_tags(tags: dict[str, str]) -> None:
    """Add to `tags` the keys from which FFmpeg writes a field recorder's Broadcast Wave fields."""
    if "time_reference" not in tags:
        return
    for read_key, write_key in _BROADCAST_WAVE_KEYS.items():
        if read_key in tags:
            tags[write_key] = tags[read_key]


def _get_key_kind(key: str) -> str | None:
    """Return the part of the allow-list that has `key`, or None if none does."""
    return _KINDS_BY_KEY.get(_KEY_AFFIX_PATTERN.sub("", key.lower()))


def _is_allowed(key: str, value: str) -> bool:
    """Return whether `key` is on the allow-list, and `value` has no coordinates."""
    return _get_key_kind(key) is not None and not _COORDINATES_PATTERN.search(value)


def _filter_value(key: str, value: str, text_filter: TextFilter) -> str:
    """Return the `value` of the allowed tag `key` without the words of `text_filter`."""
    match _get_key_kind(key):
        case "name":
            return text_filter.filter_name(value)
        case "text":
            return text_filter.filter_text(value)
        case "link":
            return value if text_filter.filter_text(value) == value else ""
        case _:
            return value
