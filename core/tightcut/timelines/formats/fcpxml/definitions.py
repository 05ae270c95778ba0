"""Updates the assets and text styles that a Final Cut document defines, after it is cut."""

from lxml.etree import strip_elements

from tightcut.support.xml_io import XmlElement
from tightcut.timelines.cut import CutTimeline
from tightcut.timelines.model import FCPXML_METADATA_KEY
from tightcut.timelines.sources import format_file_url, parse_file_url


def relink_assets(root: XmlElement, timeline: CutTimeline) -> None:
    """Point the assets in `root` to the files of `timeline`, which may have been moved."""
    paths_by_asset_id = {
        source_item.otio_item.metadata.get(FCPXML_METADATA_KEY): source_item.path
        for track in (*timeline.video_tracks, *timeline.audio_tracks)
        for source_item in track.source_items
        if source_item.source_file
    }
    for asset in root.iterfind("resources/asset"):
        path = paths_by_asset_id.get(asset.get("id"))
        if not path:
            continue
        for file_element in (asset, *asset.iterfind("media-rep")):
            url = file_element.get("src")
            if url and file_element.get("kind") != "proxy-media" and parse_file_url(url) != path:
                file_element.set("src", format_file_url(path))
                strip_elements(file_element, "bookmark")


def remove_duplicate_text_styles(root: XmlElement) -> None:
    """Keep only the first definition of each text style, which copies of a title repeat."""
    style_ids = set()
    for style in list(root.iter("text-style-def")):
        parent = style.getparent()
        if style.get("id") in style_ids and parent is not None:
            parent.remove(style)
        style_ids.add(style.get("id"))
