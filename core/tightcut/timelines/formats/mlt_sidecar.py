"""Writes the audio that MLT would play wrongly to WAV files beside the timeline."""

from pathlib import Path

import av

from tightcut.media.media_info import MediaInfo
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage, SourcePart
from tightcut.support import progress
from tightcut.support.atomic_write import atomic_write

_MAX_B_FRAME_DELAY_S = 0.07  # Two B-frames, by which the video of an ordinary MP4 starts late.


class AudioSidecarWriter:
    """Writes the audio of `footage` that MLT would play wrongly to WAVs beside the timeline."""

    def __init__(self, footage: Footage, timeline_path: Path, *, overwrite: bool) -> None:
        self._ignored_channels = {
            Path(source.path): footage.get_ignored_channels(source_index)
            for source_index, source in enumerate(footage.sources)
            if not footage.is_sequence
        }
        self._timeline_path = timeline_path.absolute()
        self._overwrite = overwrite
        self._sidecar_paths: dict[tuple[Path, int], Path] = {}

    def needs_sidecar(self, media: MediaInfo) -> bool:
        """Return whether MLT would play the audio of `media` out of sync, or a channel too many."""
        return _has_audio_offset(media) or bool(self._ignored_channels.get(media.path))

    def ensure_sidecar(self, media: MediaInfo, stream_index: int) -> Path:
        """Return the path of a WAV of stream `stream_index` of `media`, writing it on first use."""
        key = (media.path, stream_index)
        if key not in self._sidecar_paths:
            name = f"{self._timeline_path.stem}.sound{len(self._sidecar_paths) + 1}.wav"
            self._sidecar_paths[key] = self._timeline_path.with_name(name)
            with atomic_write(self._sidecar_paths[key], self._overwrite) as temporary_path:
                part = SourcePart(media.path, 0, self._ignored_channels.get(media.path, ()))
                _write_wav(part, stream_index, temporary_path)
            progress.notify_user(
                f"Keep {name} with the timeline: it is the audio of {media.path.name}."
            )
        return self._sidecar_paths[key]


def _has_audio_offset(media: MediaInfo) -> bool:
    """Return whether MLT would play the audio of `media` out of sync.

    That happens if the audio starts before the video, and in MLT 7 also if the video of an MP4
    does not start at time zero.
    """
    if media.start_offset_s:
        return True
    return media.video is not None and media.is_mp4 and media.origin_s > _MAX_B_FRAME_DELAY_S


def _write_wav(part: SourcePart, stream_index: int, path: Path) -> None:
    """Decode stream `stream_index` of `part`, from the file's time zero, to a WAV at `path`."""
    from tightcut.audio.decode import decode_concatenated_audio, iter_audio_frames

    streams = probe_media(part.path).audio_streams
    audio_index = [stream.index for stream in streams].index(stream_index)
    source = streams[audio_index]
    with av.open(str(path), "w", "wav", {"rf64": "auto"}) as container:
        codec_name = f"pcm_s{source.bit_depth}le"
        output_stream = container.add_stream(codec_name, source.sample_rate, layout=source.layout)
        assert isinstance(output_stream, av.AudioStream)
        blocks = decode_concatenated_audio((part,), audio_index, source.sample_rate)
        for frame in iter_audio_frames(blocks, source.sample_rate, source.layout):
            container.mux(output_stream.encode(frame))
        container.mux(output_stream.encode(None))
