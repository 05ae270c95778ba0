"""Selects the audio inputs that carry a distinct voice, and the fallbacks that fill their gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tightcut.audio.signal import VAD_HOP_S, AudioSignal, FeatureArray, get_vad_hop_slice
from tightcut.audio.vad import SPEECH_PROBABILITY_THRESHOLD
from tightcut.media.footage_tracks import merge_clip_spans
from tightcut.schema.footage import Clip
from tightcut.schema.spans import Span, intersect_spans, subtract_spans
from tightcut.support.ranges import find_true_runs

_SYLLABLE_HOPS = 8
# Music can reach a lower probability. One syllable above it suffices, because the track of a guest
# who says a single word must be cut with the others.
_CONFIDENT_SPEECH_PROBABILITY = 0.8
# Of an input's power during speech. It is high because most of that speech may be someone else's.
_SPEECH_POWER_PERCENTILE = 97
_NOISE_POWER_PERCENTILE = 5
# A camera's microphone picks up reverberation, which its signal-to-noise ratio does not reflect.
_AUDIO_ONLY_SNR_WEIGHT = 4
# A voice is at least 10 dB weaker on another speaker's microphone.
_DISTINCT_VOICE_POWER_RATIO = 10
# These two are relative to the speech power of an input.
MIN_SPEAKING_POWER_RATIO = 0.1
_MIN_AUDIBLE_POWER_RATIO = 0.03
# A speaker is active only at this multiple of the usual bleed from the other speakers.
_SPEECH_TO_BLEED_POWER_RATIO = 5
_MIN_INSTRUMENT_HOPS = round(3 / VAD_HOP_S)  # Longer than the noise of handling a recorder.


@dataclass(frozen=True, eq=False)
class AudioInput:
    """One audio stream of one source, and the clips that place it on the plan's timeline.

    Attributes:
        audio: The stream, in the time of its own file.
        clips: The parts of the stream that play. There is at least one.
        is_audio_only: Whether the file has no video.
        channel_index: The channel of the stream that `audio` holds, or None for the downmix.
        gaps: The spans of `audio` that are digital silence because the recording was off.
        muted_spans: The spans of the timeline in which another input plays its audio instead.
        voice_mask: For a submix, whether each VAD hop of `audio` has a voice that no isolated track
            has. Only those hops count toward its powers.
    """

    audio: AudioSignal
    clips: Sequence[Clip]
    is_audio_only: bool = False
    channel_index: int | None = None
    gaps: Sequence[Span] = ()
    muted_spans: tuple[Span, ...] = ()
    voice_mask: NDArray[np.bool_] | None = None

    @property
    def source_index(self) -> int:
        """The index of the file in `Footage.sources`."""
        return self.clips[0].source_index

    @property
    def stream_index(self) -> int:
        """The index among the audio streams of the file."""
        return self.clips[0].stream_index

    @property
    def end_s(self) -> float:
        """The time on the plan's timeline at which the last audio ends."""
        return max(
            clip.timeline_start_s
            + min(clip.duration_s, self.audio.duration_s - clip.source_start_s)
            for clip in self.clips
        )

    @cached_property
    def playing_spans(self) -> list[Span]:
        """The spans of the timeline in which the clips have audio."""
        return intersect_spans(merge_clip_spans(self.clips), 0, self.end_s)

    @cached_property
    def audible_clips(self) -> Sequence[Clip]:
        """The parts of the clips outside `muted_spans`."""
        if not self.muted_spans:
            return self.clips
        return [
            clip.trim_to_range(span.start, span.end)
            for clip in self.clips
            for span in subtract_spans(
                self.muted_spans, clip.timeline_start_s, clip.timeline_span.end
            )
        ]

    @cached_property
    def smoothed_power(self) -> FeatureArray:
        """The power summed over a syllable around each VAD hop. It is never zero."""
        power = self.audio.power if self.voice_mask is None else self.audio.power * self.voice_mask
        moving_sums = np.convolve(np.append(power, 0), np.ones(_SYLLABLE_HOPS))
        centered_sums = moving_sums[_SYLLABLE_HOPS // 2 :][: len(power)]
        return np.asarray(centered_sums + 1e-12, np.float32)

    @cached_property
    def speech_power(self) -> float:
        """The smoothed power of the nearest speaker's voice, or infinity if there is no speech."""
        is_speech = self.audio.speech_probability > SPEECH_PROBABILITY_THRESHOLD
        if self.voice_mask is not None:
            is_speech &= self.voice_mask
        if not is_speech.any():
            return np.inf
        return float(np.percentile(self.smoothed_power[is_speech], _SPEECH_POWER_PERCENTILE))

    @property
    def noise_power(self) -> float:
        """The smoothed power of the background noise."""
        is_recorded = np.ones(len(self.smoothed_power), bool)
        for gap in self.gaps:
            is_recorded[get_vad_hop_slice(gap.start, gap.end)] = False
        return float(np.percentile(self.smoothed_power[is_recorded], _NOISE_POWER_PERCENTILE))

    @property
    def weighted_snr(self) -> float:
        """The linear signal-to-noise ratio, weighted for a separate recorder; 0 without speech."""
        if self.speech_power == np.inf:
            return 0
        weight = _AUDIO_ONLY_SNR_WEIGHT if self.is_audio_only else 1
        return weight * self.speech_power / self.noise_power

    def compute_relative_power(self, hop_count: int) -> FeatureArray:
        """Return the power relative to `speech_power`, for `hop_count` hops of the timeline."""
        relative_power = (self.smoothed_power / self.speech_power).astype(np.float32)
        return self.map_to_timeline(relative_power, hop_count)

    def compute_speech_mask(self, hop_count: int) -> NDArray[np.bool_]:
        """Return whether the input has speech in each of `hop_count` hops of the timeline."""
        probabilities = self.map_to_timeline(self.audio.speech_probability, hop_count)
        return probabilities > SPEECH_PROBABILITY_THRESHOLD

    def compute_playing_mask(self, hop_count: int) -> NDArray[np.bool_]:
        """Return whether a clip has audio in each of `hop_count` hops of the timeline."""
        return self.map_to_timeline(np.ones_like(self.smoothed_power), hop_count) > 0

    def map_from_timeline(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return whether each VAD hop of the file plays in a hop of the timeline's `mask`."""
        file_hop_numbers = np.arange(1, len(self.audio.power) + 1, dtype=np.float32)
        played_numbers = self.map_to_timeline(file_hop_numbers, len(mask))[mask]
        return np.isin(file_hop_numbers, played_numbers)

    def map_to_timeline(self, values: FeatureArray, hop_count: int) -> FeatureArray:
        """Move `values`, one for each VAD hop of the file, onto `hop_count` hops of the timeline.

        The result is zero where no clip plays, and the maximum where clips overlap.
        """
        timeline_values = np.zeros(hop_count, np.float32)
        for clip in self.clips:
            timeline_index = round(clip.timeline_start_s / VAD_HOP_S)
            file_index = round(clip.source_start_s / VAD_HOP_S)
            clip_hop_count = round(clip.duration_s / VAD_HOP_S)
            visible_hop_count = min(clip_hop_count, max(0, hop_count - timeline_index))
            clip_values = values[file_index : file_index + visible_hop_count]
            hops = slice(timeline_index, timeline_index + len(clip_values))
            timeline_values[hops] = np.maximum(timeline_values[hops], clip_values)
        return timeline_values


@dataclass(frozen=True)
class TrackSelection:
    """The inputs that make up the speech signal.

    Attributes:
        primary_inputs: One input for each distinct voice, the cleanest first.
        fallback_inputs: Other inputs, trimmed to the times at which no better input plays.
    """

    primary_inputs: Sequence[AudioInput]
    fallback_inputs: Sequence[AudioInput] = ()


def select_audio_inputs(
    audio_inputs: Sequence[AudioInput], last_inputs: Sequence[AudioInput] = ()
) -> TrackSelection:
    """Select the cleanest of `audio_inputs`, and each other one that has a distinct voice.

    Music, game audio and noisier copies of a voice are left out, except where nothing else plays.
    Those that are among `last_inputs` count as less clean than any other.
    """
    if len(audio_inputs) == 1:
        return TrackSelection(tuple(audio_inputs))
    hop_count = count_timeline_hops(audio_inputs)
    primary_inputs: list[AudioInput] = []
    fallback_inputs: list[AudioInput] = []
    # The highest relative power of any selected input, and where a selected one with speech plays.
    selected_power = np.zeros(hop_count, np.float32)
    covered_mask = np.zeros(hop_count, bool)
    for candidate in sorted(
        audio_inputs, key=lambda item: (item in last_inputs, -item.weighted_snr)
    ):
        playing_mask = candidate.compute_playing_mask(hop_count)
        relative_power = candidate.compute_relative_power(hop_count)
        speech_mask = candidate.compute_speech_mask(hop_count)
        distinct_mask = speech_mask & (
            relative_power > _DISTINCT_VOICE_POWER_RATIO * selected_power
        )
        if primary_inputs and _is_duplicate_input(speech_mask, playing_mask, selected_power):
            # A copy of a voice seems distinct wherever the better microphone was not recording.
            distinct_mask &= covered_mask
        if distinct_mask.sum() >= _SYLLABLE_HOPS:
            primary_inputs.append(candidate)
        else:
            fallback_clips = _trim_clips_to_mask(candidate.clips, playing_mask & ~covered_mask)
            if not fallback_clips:
                continue
            fallback_inputs.append(AudioInput(candidate.audio, fallback_clips))
            relative_power *= ~covered_mask
        selected_power = np.maximum(selected_power, relative_power)
        if speech_mask.any():
            covered_mask |= playing_mask
    return TrackSelection(tuple(primary_inputs), tuple(fallback_inputs))


def count_timeline_hops(audio_inputs: Sequence[AudioInput]) -> int:
    """Return the number of VAD hops that covers all of `audio_inputs` on the plan's timeline."""
    return int(max(audio_input.end_s for audio_input in audio_inputs) / VAD_HOP_S) + 1


def has_speech(speech_probability: FeatureArray) -> bool:
    """Return whether `speech_probability` shows at least a syllable of confident speech."""
    return int((speech_probability > _CONFIDENT_SPEECH_PROBABILITY).sum()) >= _SYLLABLE_HOPS


def detect_other_speaker(
    relative_power: FeatureArray, max_other_power: FeatureArray
) -> NDArray[np.bool_]:
    """Return whether another speaker dominates each hop of one input's `relative_power`.

    `max_other_power` is the highest relative power of all the other inputs.
    """
    return np.asarray(max_other_power > np.maximum(relative_power, MIN_SPEAKING_POWER_RATIO))


def detect_crosstalk(voice_inputs: Sequence[AudioInput]) -> NDArray[np.bool_]:
    """Return whether two speakers of `voice_inputs` talk at once in each hop of the timeline."""
    hop_count = count_timeline_hops(voice_inputs)
    relative_powers = np.array([voice.compute_relative_power(hop_count) for voice in voice_inputs])
    active_speaker_counts = np.zeros(hop_count, int)
    for input_index, voice_input in enumerate(voice_inputs):
        relative_power = relative_powers[input_index]
        max_other_power = np.delete(relative_powers, input_index, axis=0).max(axis=0, initial=0)
        bleed_mask = detect_other_speaker(relative_power, max_other_power)
        bleed_ratios = relative_power[bleed_mask] / max_other_power[bleed_mask]
        bleed_ratio = np.median(bleed_ratios) if len(bleed_ratios) else 0
        threshold = np.maximum(
            _MIN_AUDIBLE_POWER_RATIO, _SPEECH_TO_BLEED_POWER_RATIO * bleed_ratio * max_other_power
        )
        is_active = voice_input.compute_speech_mask(hop_count) & (relative_power > threshold)
        active_speaker_counts += is_active
    return active_speaker_counts > 1


def is_instrument(candidate: AudioInput, voice_inputs: Sequence[AudioInput]) -> bool:
    """Return whether `candidate` is more than a copy of `voice_inputs`, even if it has some speech.

    It either lacks most of their speech, or has far louder audio of its own for some seconds.
    """
    hop_count = count_timeline_hops([candidate, *voice_inputs])
    voice_powers = [voice.compute_relative_power(hop_count) for voice in voice_inputs]
    max_voice_power = np.max([np.zeros(hop_count, np.float32), *voice_powers], axis=0)
    speech_mask = candidate.compute_speech_mask(hop_count)
    if not _is_duplicate_input(
        speech_mask, candidate.compute_playing_mask(hop_count), max_voice_power
    ):
        return True
    min_power = _DISTINCT_VOICE_POWER_RATIO * np.maximum(1, max_voice_power)
    is_louder = candidate.compute_relative_power(hop_count) > min_power
    return bool(is_louder.sum() >= _MIN_INSTRUMENT_HOPS)


def _is_duplicate_input(
    speech_mask: NDArray[np.bool_], playing_mask: NDArray[np.bool_], selected_power: FeatureArray
) -> bool:
    """Return whether an input has speech in at least half of the selected inputs' speech.

    Only the hops in `playing_mask` count. `speech_mask` belongs to the input, and
    `selected_power` is the highest relative power of the selected inputs.
    """
    selected_speech_mask = playing_mask & (selected_power > MIN_SPEAKING_POWER_RATIO)
    return bool(2 * (speech_mask & selected_speech_mask).sum() >= selected_speech_mask.sum())


def _trim_clips_to_mask(clips: Sequence[Clip], hop_mask: NDArray[np.bool_]) -> list[Clip]:
    """Return the parts of `clips` within the runs of `hop_mask` that last a syllable or more."""
    trimmed_clips = []
    for start_index, stop_index in find_true_runs(hop_mask).tolist():
        if stop_index - start_index < _SYLLABLE_HOPS:
            continue
        for clip in clips:
            start_s = max(clip.timeline_start_s, start_index * VAD_HOP_S)
            end_s = min(clip.timeline_span.end, stop_index * VAD_HOP_S)
            if start_s < end_s:
                trimmed_clips.append(clip.trim_to_range(start_s, end_s))
    return trimmed_clips
