"""Mixes the speech tracks of some footage into one mono signal on the plan's timeline."""

from collections.abc import Iterator, Sequence

import numpy as np

from tightcut.audio.decode import Samples
from tightcut.audio.decoded_cache import DecodedAudioCache
from tightcut.audio.footage_inputs import select_speech_tracks
from tightcut.audio.signal import AudioSignal
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.audio.track_selection import AudioInput, TrackSelection
from tightcut.media.footage_tracks import UNBOUNDED_DURATION_S
from tightcut.schema.footage import Footage
from tightcut.schema.settings import TranscriptionSettings

_BLOCK_SAMPLES = 10 * SAMPLE_RATE_HZ


def load_speech_audio(footage: Footage, settings: TranscriptionSettings) -> AudioSignal:
    """Return the speech of `footage` alone, from `settings.track` if that is set."""
    decoded_audio = DecodedAudioCache()
    selection = select_speech_tracks(footage, settings, decoded_audio)
    return mix_speech_inputs(footage, selection)


def mix_speech_inputs(footage: Footage, selection: TrackSelection) -> AudioSignal:
    """Return the sum of the inputs of `selection` on the timeline of `footage`."""
    audio_inputs = [*selection.primary_inputs, *selection.fallback_inputs]
    if len(audio_inputs) == 1 and _is_untrimmed_stream(audio_inputs[0]):
        return audio_inputs[0].audio
    return AudioSignal(
        _iter_mixed_blocks(audio_inputs),
        name=str(footage.main_path),
        cache_key=[_get_input_identity(audio_input) for audio_input in audio_inputs],
    )


def _is_untrimmed_stream(audio_input: AudioInput) -> bool:
    """Return whether `audio_input` is a recording's own stream, which needs no placement."""
    return [clip.duration_s for clip in audio_input.clips] == [UNBOUNDED_DURATION_S]


def _get_input_identity(audio_input: AudioInput) -> object:
    """Return a cache key for the samples of `audio_input` and their positions on the timeline."""
    clip_times = [
        (clip.timeline_start_s, clip.source_start_s, clip.duration_s)
        for clip in audio_input.audible_clips
    ]
    return audio_input.audio.digest, clip_times


def _iter_mixed_blocks(audio_inputs: Sequence[AudioInput]) -> Iterator[Samples]:
    """Yield consecutive blocks of the sum of `audio_inputs`, until the last of them ends."""
    duration_s = max(audio_input.end_s for audio_input in audio_inputs)
    sample_count = round(duration_s * SAMPLE_RATE_HZ)
    for start_index in range(0, sample_count, _BLOCK_SAMPLES):
        block = np.zeros(min(_BLOCK_SAMPLES, sample_count - start_index), np.float32)
        for audio_input in audio_inputs:
            _add_input_to_block(audio_input, block, start_index)
        yield block


def _add_input_to_block(audio_input: AudioInput, block: Samples, block_start_index: int) -> None:
    """Add `audio_input` to `block`, which starts at sample `block_start_index` of the timeline."""
    block_stop_index = block_start_index + len(block)
    for clip in audio_input.audible_clips:
        clip_end_s = clip.timeline_start_s + clip.duration_s
        start_index = max(block_start_index, round(clip.timeline_start_s * SAMPLE_RATE_HZ))
        stop_index = min(block_stop_index, round(clip_end_s * SAMPLE_RATE_HZ))
        if start_index >= stop_index:
            continue
        source_offset = round(clip.source_offset_s * SAMPLE_RATE_HZ)
        samples = audio_input.audio.read_samples(
            (start_index + source_offset) / SAMPLE_RATE_HZ,
            (stop_index + source_offset) / SAMPLE_RATE_HZ,
        )
        block[start_index - block_start_index : stop_index - block_start_index] += samples
