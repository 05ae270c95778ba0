"""Renders a composition as a media file, by smart cut where possible and by full encode if not."""

from pathlib import Path

from tightcut.errors import EmptyOutputError, InvalidOptionError
from tightcut.export.composition import Composition, create_composition
from tightcut.export.render.containers import get_container_spec
from tightcut.export.render.metadata.contents import collect_render_metadata
from tightcut.export.render.mux import mux_output_file
from tightcut.export.render.smart_cut.codec_adapter import SmartCutUnsupportedError
from tightcut.export.render.smart_cut.splice import open_smart_cut
from tightcut.export.render.validation import validate_rendered_file
from tightcut.export.render.video_stream import EncodedVideo
from tightcut.media.media_info import VideoStreamInfo
from tightcut.media.probe import open_container
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan
from tightcut.schema.settings import SETTING_SPECS, OutputSettings
from tightcut.support import progress
from tightcut.support.atomic_write import atomic_write


def validate_render_settings(footage: Footage, path: Path, settings: OutputSettings) -> None:
    """Raise an error, without slow work, if `footage` cannot render to `path` with `settings`."""
    composition = _prepare_composition(create_composition(Plan(footage=footage)), path)
    if composition.video_stream and _find_video_option_flag(settings):
        from tightcut.export.render.encode.full import open_full_encode

        # Only a test encode shows whether a hardware encoder has its hardware.
        with open_full_encode(composition.trim_to_first_frame(), path, settings) as video:
            list(video.packets)


def render_media_file(composition: Composition, path: Path, settings: OutputSettings) -> None:
    """Render `composition` with `settings`, and move the file to `path` once it is validated."""
    composition = _prepare_composition(composition, path)
    media = composition.primary_media
    # `validate_render_settings` cannot tell this, because --sync may add a microphone afterward.
    if not (composition.audio_streams or composition.video_stream):
        raise EmptyOutputError(f"{media.path} has no audio to write to {path.name}.")
    video_option_flag = _find_video_option_flag(settings)
    if video_option_flag and not media.video:
        progress.notify_user(f"{video_option_flag} is for video, and {media.path.name} has none.")
    if settings.burn_captions and composition.video_stream and not composition.plan.words:
        raise InvalidOptionError("This plan has no words, so there are no captions to burn in.")
    with atomic_write(path, settings.force) as temporary_path:
        _write_streams(composition, temporary_path, path, settings)
        validate_rendered_file(composition, temporary_path, path)


def _prepare_composition(composition: Composition, path: Path) -> Composition:
    """Return `composition` with the streams that the container of `path` can hold."""
    include_video = bool(get_container_spec(path).video_codecs)
    return composition.prepare_for_render(include_video=include_video)


def _find_video_option_flag(settings: OutputSettings) -> str | None:
    """Return the flag of the first option in `settings` that needs the video to be encoded."""
    for name, spec in SETTING_SPECS.items():
        if spec.option.is_video_only and getattr(settings, name) != spec.default:
            return spec.flag
    return None


def _write_streams(
    composition: Composition, temporary_path: Path, path: Path, settings: OutputSettings
) -> None:
    """Write `composition` to `temporary_path` in the format of `path`."""
    media = composition.primary_media
    with open_container(media.path) as source:
        if len(source.streams.audio) > len(media.audio_streams):
            progress.notify_user(
                f"{media.path.name} has an audio track that cannot be decoded or kept."
            )
        metadata = collect_render_metadata(composition, source, path)

    def mux_video(video: EncodedVideo | None) -> None:
        mux_output_file(composition, video, metadata, temporary_path, path, settings)

    if not composition.video_stream:
        mux_video(None)
        return
    if not (settings.reencode or _find_video_option_flag(settings)):
        try:
            with open_smart_cut(composition, path) as video:
                mux_video(video)
            return
        except SmartCutUnsupportedError as reason:
            source_name = Path(composition.footage.sequence_path).name or media.path.name
            progress.notify_user(
                f"Every frame of {source_name} is encoded, which takes longer, because {reason}."
            )

    from tightcut.export.render.encode.full import open_full_encode

    with open_full_encode(composition, path, settings) as video:
        if video.is_flattened:
            _report_lost_transparency(composition.video_stream, path)
        mux_video(video)


def _report_lost_transparency(video: VideoStreamInfo, path: Path) -> None:
    """Tell the user why the render `path`, whose format is that of `video`, is opaque."""
    cause = "Transparency needs ProRes in .mov or .mkv, or VP9 in .webm or .mkv."
    if not video.has_alpha:
        cause = "It has the format of a file that is opaque."
    progress.notify_user(f"The transparent parts are black in {path.name}. {cause}")
