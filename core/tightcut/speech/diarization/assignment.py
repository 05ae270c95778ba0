"""Assigns a speaker to each word of a transcript."""

import operator
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tightcut.audio.signal import VAD_HOP_S, AudioSignal
from tightcut.audio.track_selection import AudioInput, count_timeline_hops
from tightcut.errors import InvalidOptionError
from tightcut.models.download import ensure_model
from tightcut.models.registry import SEGMENTER_SPEC
from tightcut.schema.settings import (
    SpeakersOption,
    generate_speaker_names,
    is_speaker_count,
    parse_speaker_names,
)
from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.diarization.clustering import cluster_utterances
from tightcut.speech.diarization.embeddings import Utterance, extract_utterances
from tightcut.speech.diarization.segmenter import SEGMENTER_HOP_S
from tightcut.support.progress import notify_user
from tightcut.text.words import is_sentence_end, split_normalized_words

# The probability that a speaker is active although the segmenter does not detect it.
_MISSED_SPEECH_PROBABILITY = 0.05
# Word times are approximate, so a word at a change of speaker may seem to be the other speaker's.
# The evidence of one word is therefore limited, and a change has a cost.
_MAX_WORD_EVIDENCE_NATS = 3
_SPEAKER_CHANGE_COST_NATS = 4
_BOUNDARY_CHANGE_COST_NATS = 0.5  # After the end of a sentence, or after a pause.
_MIN_BOUNDARY_PAUSE_S = 0.5


def assign_speakers(
    transcript: Transcript,
    speech: AudioSignal,
    microphones: Sequence[AudioInput],
    speakers: SpeakersOption | None,
) -> Transcript:
    """Return `transcript` with a speaker for each word. Names go in order of first appearance.

    Args:
        transcript: The words. If they already have speakers, those are only renamed.
        speech: The mixed speech of the recording.
        microphones: The inputs that each record a different speaker.
        speakers: The names or the number of the speakers. The default is one for each microphone.
    """
    words = transcript.words
    if not words:
        return transcript
    if any(word.speaker for word in words):
        return _rename_speakers(transcript, speakers) if speakers else transcript

    names = _resolve_speaker_names(microphones, speakers)
    labels = _label_words(words, speech, microphones, len(names))
    names_by_label = dict(zip(dict.fromkeys(labels), names, strict=False))
    detected_count = len(names_by_label)
    if speakers and detected_count < len(names):
        notify_user(
            f"Of {len(names)} speakers, only {detected_count} could be told apart, "
            f"so no words go to {', '.join(names[detected_count:])}."
        )
    labeled_words = tuple(
        replace(word, speaker=names_by_label[label])
        for word, label in zip(words, labels, strict=True)
    )
    return replace(transcript, words=labeled_words)


def prepare_diarization(microphones: Sequence[AudioInput], speakers: SpeakersOption | None) -> None:
    """Check `speakers` against `microphones`, and download the segmenter if it will be needed.

    Call this before transcription, so that `assign_speakers` does not fail after it.
    """
    speaker_count = len(_resolve_speaker_names(microphones, speakers))
    if speaker_count > max(1, len(microphones)):
        ensure_model(SEGMENTER_SPEC)


def _resolve_speaker_names(
    microphones: Sequence[AudioInput], speakers: SpeakersOption | None
) -> list[str]:
    """Return the names that `speakers` gives, or else a generated name for each microphone."""
    if not speakers:
        return generate_speaker_names(max(1, len(microphones)))
    names = parse_speaker_names(speakers)
    if len(names) < len(microphones):
        raise InvalidOptionError(
            f"--speakers {speakers} does not fit: the audio is from {len(microphones)} microphones "
            "with a speaker each.",
            hint="Give a name for each, or leave the option out.",
        )
    return names


def _rename_speakers(transcript: Transcript, speakers: SpeakersOption) -> Transcript:
    """Give the speakers of `transcript` the names in `speakers`. A number is only checked."""
    new_names = parse_speaker_names(speakers)
    old_names = list(dict.fromkeys(word.speaker for word in transcript.words if word.speaker))
    if len(old_names) != len(new_names):
        raise InvalidOptionError(
            f"--speakers {speakers} does not fit: the transcript already has {len(old_names)} "
            f"({', '.join(old_names)}).",
            hint="Give a name for each, or leave the option out.",
        )
    if is_speaker_count(speakers):
        return transcript
    renames = _match_speaker_names(old_names, new_names)
    words = tuple(
        replace(word, speaker=renames.get(word.speaker or "")) for word in transcript.words
    )
    return replace(transcript, words=words)


def _match_speaker_names(old_names: Sequence[str], new_names: Sequence[str]) -> dict[str, str]:
    """Map each of `old_names` to the one of `new_names` that is the same person, if there is one.

    Equal names are matched first, and then a name with the only one that contains it or is part of
    it, such as "Ann" with "Ann Lee". The remaining names are paired in order.
    """
    words_by_name = {name: set(split_normalized_words(name)) for name in (*old_names, *new_names)}
    renames: dict[str, str] = {}
    unused_names = list(new_names)
    for is_match in (operator.eq, operator.lt, operator.gt):
        for new_name in list(unused_names):
            matches = [
                old_name
                for old_name in old_names
                if old_name not in renames
                and is_match(words_by_name[new_name], words_by_name[old_name])
            ]
            if len(matches) == 1:
                renames[matches[0]] = new_name
                unused_names.remove(new_name)
    unmatched_names = [name for name in old_names if name not in renames]
    return renames | dict(zip(unmatched_names, unused_names, strict=True))


def _label_words(
    words: Sequence[Word],
    speech: AudioSignal,
    microphones: Sequence[AudioInput],
    speaker_count: int,
) -> list[int]:
    """Return a speaker index below `speaker_count` for each of `words`."""
    if speaker_count == 1:
        return [0] * len(words)
    if speaker_count == len(microphones):
        log_scores = _compute_microphone_log_energy(words, microphones)
    else:
        log_scores = _compute_speaker_log_probabilities(words, speech, microphones, speaker_count)
    return _decode_speaker_sequence(words, log_scores)


def _compute_microphone_log_energy(
    intervals: Sequence[Word] | Sequence[Utterance], microphones: Sequence[AudioInput]
) -> NDArray[np.float64]:
    """Return the log energy by interval and microphone, relative to the microphone's speaker."""
    hop_count = count_timeline_hops(microphones) + 1
    powers = [np.append(0, mic.compute_relative_power(hop_count)) for mic in microphones]
    cumulative_powers = np.cumsum(powers, axis=1, dtype=float)
    times_s = np.array([(interval.start, interval.end) for interval in intervals])
    first_hops, last_hops = (times_s / VAD_HOP_S).astype(int).T
    start_hops = np.minimum(first_hops, hop_count)
    stop_hops = np.minimum(last_hops + 1, hop_count)
    energies = cumulative_powers[:, stop_hops] - cumulative_powers[:, start_hops]
    return np.asarray(np.log(energies + 1e-9).T)


def _compute_speaker_log_probabilities(
    words: Sequence[Word],
    speech: AudioSignal,
    microphones: Sequence[AudioInput],
    speaker_count: int,
) -> NDArray[np.float64]:
    """Return the log of the mean activity, by word and speaker. Some speakers may have none."""
    activity = _compute_speaker_activity(speech, microphones, speaker_count)
    times_s = np.array([(word.start, word.end) for word in words])
    hop_ranges = np.clip((times_s / SEGMENTER_HOP_S).astype(int), 0, len(activity) - 1)
    word_activity = [
        activity[first_hop : last_hop + 1].mean(axis=0, dtype=float)
        for first_hop, last_hop in hop_ranges
    ]
    return np.asarray(np.log(np.array(word_activity) + _MISSED_SPEECH_PROBABILITY))


def _compute_speaker_activity(
    speech: AudioSignal, microphones: Sequence[AudioInput], speaker_count: int
) -> NDArray[np.float32]:
    """Return the summed confidence of the utterances of `speech`, by segmenter hop and speaker."""
    hop_count = int(speech.duration_s / SEGMENTER_HOP_S) + 1
    activity = np.zeros((hop_count, speaker_count), np.float32)
    utterances = extract_utterances(speech)
    if not utterances:
        return activity

    if len(microphones) > 1:
        microphone_indices = _compute_microphone_log_energy(utterances, microphones).argmax(axis=1)
    else:
        microphone_indices = np.zeros(len(utterances), np.int64)
    labels = cluster_utterances(utterances, microphone_indices, speaker_count)
    for utterance, label in zip(utterances, labels, strict=True):
        start_hop = round(utterance.start / SEGMENTER_HOP_S)
        stop_hop = round(utterance.end / SEGMENTER_HOP_S)
        activity[start_hop:stop_hop, label] += utterance.confidence
    return activity


def _decode_speaker_sequence(words: Sequence[Word], log_scores: NDArray[np.float64]) -> list[int]:
    """Return the best speaker index for each of `words`, by a Viterbi search.

    `log_scores` has a row for each word and a column for each speaker.
    """
    relative_scores = log_scores - log_scores.max(axis=1, keepdims=True)
    word_scores = np.maximum(relative_scores, -_MAX_WORD_EVIDENCE_NATS)
    speaker_indices = np.arange(word_scores.shape[1])

    path_scores = word_scores[0]
    backpointers = []
    for (previous, word), scores in zip(pairwise(words), word_scores[1:], strict=True):
        has_pause = word.start - previous.end >= _MIN_BOUNDARY_PAUSE_S
        is_boundary = is_sentence_end(previous.text) or has_pause
        change_cost = _BOUNDARY_CHANGE_COST_NATS if is_boundary else _SPEAKER_CHANGE_COST_NATS
        change_score = path_scores.max() - change_cost
        is_unchanged = path_scores >= change_score
        backpointers.append(np.where(is_unchanged, speaker_indices, path_scores.argmax()))
        path_scores = np.maximum(path_scores, change_score) + scores

    path = [int(path_scores.argmax())]
    for previous_speakers in reversed(backpointers):
        path.append(int(previous_speakers[path[-1]]))
    return path[::-1]
