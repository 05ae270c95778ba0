"""Plays the audio tracks of a composition as blocks of samples, before loudness and encoding."""

from collections.abc import Generator, Iterator, Sequence
from fractions import Fraction
from functools import cache, partial

import numpy as np
from av import AudioLayout

from tightcut.audio.decode import Samples, decode_concatenated_audio
from tightcut.export.render.audio.clips import BlockStreamFactory, SampleClip, assemble_clips
from tightcut.export.render.audio.mixer import mix_synced_audio
from tightcut.export.render.audio.sample_reader import sum_tracks
from tightcut.schema.audio_tracks import (
    DECLICK_FADE_S,
    AudioClip,
    AudioSource,
    AudioTrack,
    MixSource,
)


def assemble_tracks(
    tracks: Sequence[AudioTrack], duration_s: Fraction, sample_rate: int, layout: str
) -> Iterator[Samples]:
    """Return `duration_s` seconds of the sum of `tracks`, at `sample_rate` and in `layout`."""
    sample_count = round(duration_s * sample_rate)
    track_blocks = [_assemble_track(track, sample_count, sample_rate, layout) for track in tracks]
    if len(tracks) == 1:
        return track_blocks[0]
    return sum_tracks(track_blocks, sample_count, _count_channels(layout))


def needs_limiter(tracks: Sequence[AudioTrack], layout: str) -> bool:
    """Return whether playing `tracks` in `layout` sums or amplifies audio, which may then clip."""
    if len(tracks) > 1:
        return True
    (track,) = tracks
    is_mix = any(isinstance(clip.source, MixSource) for clip in track.clips)
    return is_mix or _needs_channel_sum(track, layout)


def _assemble_track(
    track: AudioTrack, sample_count: int, sample_rate: int, layout: str
) -> Iterator[Samples]:
    """Return `sample_count` samples of `track` in `layout`."""
    track_layout = track.discrete_layout or layout

    @cache  # Clips that share a factory share one pass over their source.
    def get_block_stream_factory(source: AudioSource) -> BlockStreamFactory:
        return partial(_decode_source, source, sample_rate, track_layout)

    clips = [
        _convert_to_samples(clip, get_block_stream_factory(clip.source), sample_rate)
        for clip in track.clips
    ]
    blocks = assemble_clips(clips, sample_count, _count_channels(track_layout))
    if _needs_channel_sum(track, layout):
        channel_count = _count_channels(layout)
        return (_sum_to_center(block, channel_count) for block in blocks)
    return blocks


def _convert_to_samples(
    clip: AudioClip, open_source: BlockStreamFactory, sample_rate: int
) -> SampleClip:
    """Return `clip` in samples at `sample_rate`, reading from `open_source`.

    The length follows from the rounded output times, so rounding errors do not accumulate.
    """
    output_start_index = round(clip.output_start_s * sample_rate)
    sample_count = round(clip.output_end_s * sample_rate) - output_start_index
    return SampleClip(
        open_source,
        output_start_index=output_start_index,
        source_start_index=round(clip.source_start_s * sample_rate),
        sample_count=sample_count,
        fade_in_samples=_count_fade_samples(clip.fade_in_s, sample_count, sample_rate),
        fade_out_samples=_count_fade_samples(clip.fade_out_s, sample_count, sample_rate),
    )


def _count_fade_samples(fade_s: float | None, clip_sample_count: int, sample_rate: int) -> int:
    """Return the length in samples of a fade of `fade_s` seconds, or of a declick fade for None."""
    if fade_s is None:
        return min(round(DECLICK_FADE_S * sample_rate), clip_sample_count // 2)
    return min(round(fade_s * sample_rate), clip_sample_count)


def _decode_source(source: AudioSource, sample_rate: int, layout: str) -> Generator[Samples]:
    """Yield the blocks of `source` from its start, at `sample_rate` and in `layout`."""
    if isinstance(source, MixSource):
        yield from mix_synced_audio(source.footage, sample_rate, layout)
    elif source.channel_indices is None:
        yield from decode_concatenated_audio(source.files, source.stream_index, sample_rate, layout)
    else:
        channel_count = _count_channels(layout)
        for block in decode_concatenated_audio(source.files, source.stream_index, sample_rate):
            channels = block[list(source.channel_indices)]
            if len(channels) != channel_count:
                channels = _sum_to_center(channels, channel_count)
            yield channels


def _needs_channel_sum(track: AudioTrack, layout: str) -> bool:
    """Return whether `track` has discrete channels that `layout` cannot keep separate."""
    if track.discrete_layout is None:
        return False
    return _count_channels(track.discrete_layout) != _count_channels(layout)


def _sum_to_center(block: Samples, channel_count: int) -> Samples:
    """Return the sum of the channels of `block` on each of `channel_count` channels."""
    return np.tile(block.sum(axis=0), (channel_count, 1))


def _count_channels(layout: str) -> int:
    return AudioLayout(layout).nb_channels
