"""Synthetic recordings with exactly known content: harmonic tones for words, over room tone."""

import math
import wave

import numpy as np

from helpers.common import invoke_ffmpeg
from tightcut.audio.analysis import load_audio_analysis
from tightcut.audio.mixdown import load_speech_audio
from tightcut.audio.spectra import SAMPLE_RATE_HZ
from tightcut.cuts.context import CutContext
from tightcut.cuts.placement import create_cut_plan
from tightcut.media.probe import probe_media
from tightcut.schema.edit import TranscriptEdit
from tightcut.schema.footage import Footage
from tightcut.schema.settings import CuttingSettings, TranscriptionSettings
from tightcut.schema.transcript import Transcript, Word

DEFAULT_WORD_DURATION_S = 0.4
WORD_HARMONICS_HZ = range(130, 3000, 130)
WORD_AMPLITUDE = 0.1


def parse_word_script(script):
    """Return the timed words of `script`, and its total duration in seconds.

    A number is a pause in seconds, and "B:" names the speaker of the following words. Any other
    token is a word, which lasts DEFAULT_WORD_DURATION_S unless it is written as "word=seconds".
    """
    words = []
    time_s = 0.0
    speaker = None
    for token in script.split():
        if token[0].isdigit():
            time_s += float(token)
        elif token.endswith(":"):
            speaker = token.removesuffix(":")
        else:
            text, _, duration_text = token.partition("=")
            end_s = time_s + float(duration_text or DEFAULT_WORD_DURATION_S)
            words.append(Word(text, round(time_s, 3), round(end_s, 3), speaker))
            time_s = end_s
    return words, time_s


def generate_tones(duration_s, *frequencies_hz):
    """Return `duration_s` seconds of sines at `frequencies_hz`, with the power of a single one."""
    times_s = np.arange(round(duration_s * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    # Using the frequency as the phase keeps the peaks of the sines from coinciding.
    sines = (np.sin(2 * np.pi * frequency * times_s + frequency) for frequency in frequencies_hz)
    return sum(sines) / len(frequencies_hz) ** 0.5


def generate_white_noise(duration_s):
    """Return `duration_s` seconds of reproducible Gaussian noise with unit variance."""
    return np.random.default_rng(1).normal(0, 1, round(duration_s * SAMPLE_RATE_HZ))


def write_synthetic_speech(path, script, extras=(), noise_level=2e-4, gain=1.0):
    """Write a WAV file at `path` with a tone for each word of `script`, and return the words.

    Args:
        path: The output file.
        script: The words and pauses, as for `parse_word_script`.
        extras: Other audio to mix in, as pairs of a start in seconds and samples.
        noise_level: The standard deviation of the room tone.
        gain: The factor to apply to the whole mix.
    """
    words, duration_s = parse_word_script(script)
    mix = generate_white_noise(duration_s) * noise_level
    word_tones = [
        (word.start, WORD_AMPLITUDE * generate_tones(word.end - word.start, *WORD_HARMONICS_HZ))
        for word in words
    ]
    for start_s, samples in (*word_tones, *extras):
        mix_view = mix[round(start_s * SAMPLE_RATE_HZ) :][: len(samples)]
        mix_view += samples[: len(mix_view)]
    write_mono_wav(path, mix * gain)
    return words


def write_mono_wav(path, samples):
    """Write `samples` to `path` as a 32-bit mono WAV file at SAMPLE_RATE_HZ."""
    with wave.open(str(path), "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(4)
        file.setframerate(SAMPLE_RATE_HZ)
        file.writeframes((np.clip(samples, -0.99, 0.99) * 2**31).astype("<i4").tobytes())


def mux_with_video(audio_path, video_graph="color=gray:s=160x90:r=25"):
    """Write a .mov file of `audio_path` and FFmpeg's `video_graph`, and return its path."""
    output_path = audio_path.with_suffix(".mov")
    inputs = ("-f", "lavfi", "-i", video_graph, "-i", audio_path)
    encoding_options = ("-pix_fmt", "yuv420p", "-preset", "ultrafast", "-c:a", "pcm_s16le")
    # With -shortest, the video would outlast the audio by a different time in each run.
    duration_s = probe_media(audio_path).duration_s
    invoke_ffmpeg(*inputs, "-t", duration_s, *encoding_options, output_path)
    return output_path


def load_footage_audio(footage):
    """Return the speech signal of `footage`, with the default settings."""
    return load_speech_audio(footage, TranscriptionSettings())


def make_cut_context(footage, words, pause=0.35, **cutting_options):
    """Return the context for cutting `words` from `footage`, with these `CuttingSettings`."""
    analysis = load_audio_analysis(footage, TranscriptionSettings())
    return CutContext.from_analysis(
        analysis, words, CuttingSettings(pause=pause, **cutting_options)
    )


def plan_filler_cuts(
    path, words, language="und", is_forced=False, pause=0.35, filler_text="um", **cutting_options
):
    """Return the plan that deletes each `filler_text` among the `words` of the file at `path`.

    Synthetic words are not speech, so the default `language` is one without forced alignment.
    If `is_forced`, the deletions count as the user's own.
    """
    deletions = {
        index: "filler"
        for index, word in enumerate(words)
        if word.text.lower().strip(",.") == filler_text
    }
    edit = TranscriptEdit(deletions, forced_indices=frozenset(deletions if is_forced else ()))
    return plan_word_cuts(path, words, edit, language, pause=pause, **cutting_options)


def plan_word_cuts(path, words, edit, language="und", **cutting_options):
    """Return the plan that applies `edit` to the `words` of the file at `path`."""
    transcript = Transcript(language=language, words=tuple(words))
    context = make_cut_context(Footage.from_path(path), words, **cutting_options)
    return create_cut_plan(transcript, edit, context)


def get_removed_duration(plan, start_s=0, end_s=math.inf):
    """Return the seconds that `plan` cuts between `start_s` and `end_s`."""
    return sum(max(0, min(end_s, cut.end) - max(start_s, cut.start)) for cut in plan.cuts)


def get_remaining_gap(plan, previous_word, next_word):
    """Return the seconds that `plan` leaves between `previous_word` and `next_word`."""
    removed_s = get_removed_duration(plan, previous_word.end, next_word.start)
    return next_word.start - previous_word.end - removed_s


def get_removed_indices(plan):
    """Return the indices of the words that `plan` cuts."""
    return [index for index, word in enumerate(plan.words) if plan.cut_at(word.middle)]
