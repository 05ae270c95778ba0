"""Reports what Final Cut Pro cannot import, and how to convert such a media file."""

import shlex
from pathlib import Path

from tightcut.media.media_info import MediaInfo
from tightcut.support import progress
from tightcut.timelines.cut import CutTimeline
from tightcut.timelines.timecode import FINAL_CUT_FRAME_RATES

# The containers that Final Cut imports: their extensions, by FFmpeg's name for the demuxer.
_SUFFIXES_BY_CONTAINER = {
    "mov": (".mov", ".qt", ".mp4", ".m4v", ".m4a", ".3gp"),
    "mxf": (".mxf",),
    "mpegts": (".mts", ".m2ts"),
    "avi": (".avi",),
    "dv": (".dv",),
    "wav": (".wav", ".bwf", ".rf64"),
    "aiff": (".aif", ".aiff", ".aifc"),
    "caf": (".caf",),
    "mp3": (".mp3",),
    "aac": (".aac",),
}
# Codecs of the web and of lossless capture. Final Cut decodes none of them in any container.
_UNSUPPORTED_VIDEO_CODECS = {"vp8", "vp9", "av1", "theora", "ffv1", "huffyuv", "utvideo", "flv1"}
_UNSUPPORTED_AUDIO_CODECS = {"opus", "vorbis", "flac", "speex", "wmav2", "dts"}
# FFmpeg's default tag for HEVC is one that Apple's programs reject.
_HEVC_COPY_OPTIONS = "-c:v copy -tag:v hvc1"
_VIDEO_ENCODE_OPTIONS = "-c:v prores_ks -profile:v standard"
_AUDIO_ENCODE_OPTIONS = "-c:a pcm_s24le"


def report_unsupported_content(timeline: CutTimeline, timeline_path: Path) -> None:
    """Tell the user what Final Cut cannot import of `timeline`, whose file is `timeline_path`."""
    if timeline.frame_rate not in FINAL_CUT_FRAME_RATES:  # Only a sequence keeps such a rate.
        progress.notify_user(
            f"Final Cut has no projects at {float(timeline.frame_rate):g} fps, so it may refuse "
            f"{timeline_path.name}. Change the rate of the sequence in the editor that made it."
        )
    tracks = (*timeline.video_tracks, *timeline.audio_tracks)
    source_files = (item.source_file for track in tracks for item in track.cut_items)
    for media in {file.media.path: file.media for file in source_files}.values():
        if _is_importable(media):
            continue
        suffix = ".mov" if media.video else ".wav"
        converted_path = media.path.with_name(f"{media.path.stem}.fcp{suffix}")
        progress.notify_user(
            f"Final Cut cannot import {media.path.name}, which {timeline_path.name} uses. "
            f"Convert it with `{_format_conversion_command(media, converted_path)}`, and export "
            f"the plan again with `--media {shlex.quote(str(converted_path))}`."
        )


def _is_importable(media: MediaInfo) -> bool:
    """Return whether Final Cut knows the container, the extension and the codecs of `media`."""
    container_name = media.container_format.partition(",")[0]
    if media.path.suffix.lower() not in _SUFFIXES_BY_CONTAINER.get(container_name, ()):
        return False
    return not _has_unsupported_video(media) and not _has_unsupported_audio(media)


def _has_unsupported_video(media: MediaInfo) -> bool:
    return media.video is not None and media.video.codec in _UNSUPPORTED_VIDEO_CODECS


def _has_unsupported_audio(media: MediaInfo) -> bool:
    return any(stream.codec in _UNSUPPORTED_AUDIO_CODECS for stream in media.audio_streams)


def _format_conversion_command(media: MediaInfo, converted_path: Path) -> str:
    """Return a shell command that writes `media` to `converted_path`, copying what it can."""
    options = []
    if media.video:
        options.append(f"-map 0:{media.video.index}")
        if _has_unsupported_video(media):
            options.append(_VIDEO_ENCODE_OPTIONS)
        else:
            options.append(_HEVC_COPY_OPTIONS if media.video.codec == "hevc" else "-c:v copy")
    if media.audio_streams:
        can_copy_audio = media.video is not None and not _has_unsupported_audio(media)
        options += ["-map 0:a", "-c:a copy" if can_copy_audio else _AUDIO_ENCODE_OPTIONS]
    input_argument = shlex.quote(str(media.path))
    return f"ffmpeg -i {input_argument} {' '.join(options)} {shlex.quote(str(converted_path))}"
