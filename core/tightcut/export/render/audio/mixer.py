"""Mixes the audio of synced files on the plan's timeline, before it is cut."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import count

import numpy as np
from av import AudioLayout

from tightcut.audio.decode import Samples, decode_concatenated_audio, downmix_to_mono
from tightcut.export.render.audio.clips import SampleClip, assemble_clips
from tightcut.export.render.audio.sample_reader import SampleReader
from tightcut.media.footage_tracks import compute_audible_spans, get_mix_input_clips
from tightcut.schema.audio_tracks import DECLICK_FADE_S
from tightcut.schema.footage import Footage, MixInput
from tightcut.schema.spans import Span, intersect_spans

_UNBOUNDED_SAMPLE_COUNT = 2**62
_HOPS_PER_SECOND = 100
_POWER_DECAY_PER_HOP = 0.9  # The tracked power of a voice fades in about 0.3 s.
_FULL_GAIN_POWER_RATIO = 4  # A microphone within 6 dB of the loudest is not attenuated.
_MIN_GAIN = 0.1  # Below this, the room tone would audibly come and go.
_POWER_EPSILON = 1e-20


def mix_synced_audio(footage: Footage, sample_rate: int, layout: str) -> Generator[Samples]:
    """Yield the mix of `footage` at `sample_rate` and in `layout`, in endless one-second blocks."""
    channel_count = AudioLayout(layout).nb_channels
    spans_by_input = compute_audible_spans(footage)
    voice_count = sum(mix_input.has_bleed for mix_input in spans_by_input)
    auto_mixer = _AutoMixer(voice_count, sample_rate)
    with ExitStack() as stack:
        readers = {}
        for mix_input, spans in spans_by_input.items():
            input_channel_count = channel_count if mix_input.role == "other" else 1
            clips = list(_iter_input_clips(footage, mix_input, spans, sample_rate, layout))
            blocks = assemble_clips(clips, _UNBOUNDED_SAMPLE_COUNT, input_channel_count)
            stack.enter_context(closing(blocks))
            readers[mix_input] = SampleReader(blocks, input_channel_count)

        for start_index in count(0, sample_rate):
            bleeding_blocks: list[Samples] = []
            isolated_blocks: list[Samples] = []
            for mix_input, reader in readers.items():
                block = reader.read_samples(start_index, sample_rate) * mix_input.gain
                if mix_input.has_bleed:
                    bleeding_blocks.append(block)
                else:
                    isolated_blocks.append(block)
            mix = np.zeros((channel_count, sample_rate), np.float32)
            if bleeding_blocks:
                mix += auto_mixer.mix_voices(bleeding_blocks)
            for block in isolated_blocks:
                mix += block
            yield mix


def _iter_input_clips(
    footage: Footage,
    mix_input: MixInput,
    audible_spans: Sequence[Span],
    sample_rate: int,
    layout: str,
) -> Iterator[SampleClip]:
    """Yield the clips that play `mix_input` during `audible_spans`.

    Each clip is extended by a fade, so that two inputs overlap where one replaces the other.
    """
    open_source = partial(_decode_mix_input, footage, mix_input, sample_rate, layout)
    source_clips = get_mix_input_clips(footage, mix_input)
    for clip in sorted(source_clips, key=lambda clip: clip.timeline_start_s):
        clip_span = clip.timeline_span
        source_offset = round(clip.source_offset_s * sample_rate)
        for span in intersect_spans(audible_spans, clip_span.start, clip_span.end):
            start_index = round(max(clip_span.start, span.start - DECLICK_FADE_S) * sample_rate)
            stop_index = round(min(clip_span.end, span.end + DECLICK_FADE_S) * sample_rate)
            sample_count = stop_index - start_index
            fade_samples = min(round(DECLICK_FADE_S * sample_rate), sample_count // 2)
            yield SampleClip(
                open_source,
                output_start_index=start_index,
                source_start_index=max(0, start_index + source_offset),
                sample_count=sample_count,
                fade_in_samples=fade_samples if start_index > 0 else 0,
                fade_out_samples=fade_samples,
            )


def _decode_mix_input(
    footage: Footage, mix_input: MixInput, sample_rate: int, layout: str
) -> Generator[Samples]:
    """Yield the blocks of `mix_input`: in mono if it is speech, and in `layout` otherwise."""
    files = footage.get_source_files(mix_input.source_index)
    if mix_input.role == "other":
        yield from decode_concatenated_audio(files, mix_input.stream_index, sample_rate, layout)
        return
    blocks: Iterator[Samples] = decode_concatenated_audio(
        files, mix_input.stream_index, sample_rate
    )
    channel_index = mix_input.channel_index
    if channel_index is not None:
        blocks = (block[min(channel_index, len(block) - 1), np.newaxis] for block in blocks)
    for mono_samples in downmix_to_mono(blocks):
        yield mono_samples[np.newaxis]


class _AutoMixer:
    """Attenuates a microphone while it has only another speaker's voice, which would echo."""

    def __init__(self, voice_count: int, sample_rate: int) -> None:
        self._powers = np.zeros((voice_count, 1))
        self._gains = np.ones((voice_count, 1), np.float32)
        hop_edges = np.arange(_HOPS_PER_SECOND + 1) * sample_rate // _HOPS_PER_SECOND
        self._hop_starts = hop_edges[:-1]
        self._hop_lengths = np.diff(hop_edges)
        # The position of each sample of a second within its hop, from 0 to 1.
        ramps = [np.arange(length) / length for length in self._hop_lengths]
        self._hop_positions = np.concatenate(ramps, dtype=np.float32)
        self._decays = _POWER_DECAY_PER_HOP ** np.arange(1, _HOPS_PER_SECOND + 1)

    def mix_voices(self, voices: Sequence[Samples]) -> Samples:
        """Return the mix of `voices`, which holds the next second of each mono microphone."""
        samples = np.concatenate(voices)
        hop_powers = np.add.reduceat(np.square(samples), self._hop_starts, axis=1)
        # Relative to the decay, a decaying peak is a running maximum.
        relative_powers = np.maximum(hop_powers / self._decays, self._powers)
        powers = np.maximum.accumulate(relative_powers, axis=1) * self._decays
        self._powers = powers[:, -1:]

        power_ratios = _FULL_GAIN_POWER_RATIO * powers / (powers.max(axis=0) + _POWER_EPSILON)
        gains = np.hstack([self._gains, np.clip(power_ratios**2, _MIN_GAIN, 1)], dtype=np.float32)
        self._gains = gains[:, -1:]

        envelopes = np.repeat(np.diff(gains), self._hop_lengths, axis=1)
        envelopes *= self._hop_positions
        envelopes += np.repeat(gains[:, :-1], self._hop_lengths, axis=1)
        return np.asarray(np.einsum("vt,vt->t", samples, envelopes), np.float32)
