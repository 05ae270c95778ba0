"""Switches off the audio or the video of a Final Cut clip, for the frames of a muted span."""

from tightcut.support.xml_io import XmlElement
from tightcut.timelines.formats.fcpxml.clip_settings import uses_media_kind
from tightcut.timelines.formats.fcpxml.storyline import FcpxmlProject

_SELECTING_TAGS = ("asset-clip", "ref-clip", "mc-clip")  # These have the attribute `srcEnable`.
_TAGS_BY_KIND = {"Video": ("video", "title"), "Audio": ("audio",)}


def disable_media_kind(project: FcpxmlProject, element: XmlElement, kind: str) -> bool:
    """Make the clip `element` of `project` stop playing `kind`, which is "Video" or "Audio".

    Returns:
        Whether it played any.
    """
    other_kind = "Audio" if kind == "Video" else "Video"
    was_playing = False
    for clip in element.iter(*_SELECTING_TAGS, *_TAGS_BY_KIND[kind]):
        if clip.get("enabled") == "0" or not _has_media_kind(project, clip, kind):
            continue
        was_playing = True
        if clip.tag in _SELECTING_TAGS and _has_media_kind(project, clip, other_kind):
            clip.set("srcEnable", other_kind.lower())
        else:
            clip.set("enabled", "0")
    return was_playing


def count_lanes(project: FcpxmlProject) -> int:
    """Return the number of lanes of `project`, from the lowest to the highest."""
    lanes = [0, *(int(text) for text in project.spine_element.xpath(".//@lane"))]
    return max(lanes) - min(lanes) + 1


def _has_media_kind(project: FcpxmlProject, clip: XmlElement, kind: str) -> bool:
    """Return whether `clip` of `project` selects `kind` and, if it plays a file, that has it."""
    is_missing = clip.tag == "asset-clip" and project.get_resource(clip).get(f"has{kind}") != "1"
    return uses_media_kind(clip, kind) and not is_missing
