"""Builds the Lua table from which the Resolve script, tightcut.lua, creates a timeline.

A script that an earlier release installed reads the same keys, so do not rename them.
"""

import os
from fractions import Fraction
from pathlib import Path

from msgspec.structs import replace

from tightcut.errors import format_error
from tightcut.export.composition import create_composition
from tightcut.run.config import load_settings
from tightcut.schema.plan import Plan
from tightcut.schema.settings import Settings
from tightcut.service.operations import export_plan
from tightcut.support.atomic_write import write_text_atomically
from tightcut.support.cache import use_cache
from tightcut.timelines.cut import CutTimeline
from tightcut.timelines.model import SequenceFormat
from tightcut_plugin import paths
from tightcut_plugin.lua import format_lua_literal
from tightcut_plugin.plans import load_or_create_plan

_FRAME_RATE_DECIMALS = 3  # As in "23.976".


def build_resolve_response(source_path: Path) -> str:
    """Return the Lua result or error for `source_path`, for a script that reads our output."""
    try:
        settings = load_settings()
        with use_cache(settings.cache):
            plan = load_or_create_plan(source_path, settings)
            directory = paths.create_plugin_directory("resolve")
            return _format_chunk(_build_result(plan, settings, directory))
    except Exception as error:
        return _format_chunk({"error": format_error(error)})


def write_resolve_result(source_path: Path, settings: Settings) -> Plan:
    """Store the result for `source_path` in a file, and return its plan.

    The script loads that file in Resolve's free edition, where it cannot start a program. Each
    edition from the App Store that has the script gets the result in its own directory.
    """
    sandbox_directories = (sandbox.plugin_directory for sandbox in paths.find_resolve_sandboxes())
    directories = [
        paths.create_plugin_directory("resolve"),
        *filter(os.path.isdir, sandbox_directories),
    ]
    for directory in directories:  # If this run fails, the script must not load an old result.
        (directory / paths.RESOLVE_RESULT_NAME).unlink(missing_ok=True)
    plan = load_or_create_plan(source_path, settings)
    for directory in directories:
        chunk = _format_chunk(_build_result(plan, settings, directory))
        write_text_atomically(directory / paths.RESOLVE_RESULT_NAME, chunk + "\n")
    return plan


def _format_chunk(table: dict[str, object]) -> str:
    return f"return {format_lua_literal(table)}"


def _build_result(plan: Plan, settings: Settings, directory: Path) -> dict[str, object]:
    """Return the table for `plan`: the spans of one clip, or else a timeline file in `directory`.

    Times are in seconds, because only Resolve knows the frame rate that it gives an audio file.
    """
    footage = plan.require_footage()
    keep_removed = settings.output.keep_removed
    timeline = CutTimeline.from_composition(create_composition(plan), keep_removed)
    result: dict[str, object] = {
        "name": timeline.otio_timeline.name,
        "markers": _describe_markers(timeline),
    }
    if timeline.video_tracks and not footage.is_sequence:
        result |= _describe_video_format(timeline.sequence_format)
    has_several_sources = footage.tracks or footage.join_times_s
    if has_several_sources or plan.speed_changes or plan.muted_spans or keep_removed:
        timeline_path = directory / "tight.otio"
        output_settings = replace(settings.output, editor="resolve", force=True)
        export_plan(plan, [timeline_path], replace(settings, output=output_settings))
        return result | {"timeline": str(timeline_path), "folder": str(footage.main_path.parent)}
    return result | {"media": str(footage.main_path)} | _describe_clips(timeline)


def _describe_video_format(sequence_format: SequenceFormat) -> dict[str, object]:
    """Return the rate and the size in square pixels of `sequence_format`, as Resolve sets them."""
    frame_rate = round(float(Fraction(sequence_format.frame_rate)), _FRAME_RATE_DECIMALS)
    display_width_px = sequence_format.width * Fraction(sequence_format.pixel_aspect)
    return {
        "frame_rate": f"{frame_rate:g} DF" if sequence_format.drop_frame else f"{frame_rate:g}",
        "width": str(2 * round(display_width_px / 2)),
        "height": str(sequence_format.height),
    }


def _describe_markers(timeline: CutTimeline) -> list[tuple[float, str, str, str]]:
    """Return the time, color, name and note of each marker of `timeline`."""
    frame_rate = float(timeline.frame_rate)
    return [
        (
            marker.start_frame / frame_rate,
            marker.color.title(),
            marker.name,
            marker.comment,
        )
        for marker in timeline.markers
    ]


def _describe_clips(timeline: CutTimeline) -> dict[str, object]:
    """Return the kind of the first track of `timeline`, and the source times of its clips."""
    frame_rate = float(timeline.frame_rate)
    clips = (timeline.video_tracks or timeline.audio_tracks)[0].cut_items
    return {
        "track": "video" if timeline.video_tracks else "audio",
        "starts": [clip.source_start_frame / frame_rate for clip in clips],
        "ends": [(clip.source_start_frame + clip.frame_count) / frame_rate for clip in clips],
    }
