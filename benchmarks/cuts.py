"""Measures the accuracy and the speed of cut placement on synthetic talks.

    python -m benchmarks.cuts [DIRECTORY]

It needs the `bench` extra. The talks are created in DIRECTORY, and reused if they exist. A cut is
clean if at most 50 ms of the deleted word remains, and at most 50 ms of a neighbor is removed.
"""

import json
import sys
import tempfile
import wave
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched, pairwise
from pathlib import Path

import numpy as np

from benchmarks.support.cut_scoring import count_cut_outcomes, delay_words
from benchmarks.support.synthetic_talks import create_talks, read_talk_labels
from benchmarks.support.timing import TIGHTCUT_COMMAND, time_call, time_command
from tightcut.audio.analysis import AudioAnalysis, load_audio_analysis
from tightcut.audio.signal import AudioSignal
from tightcut.cuts.context import CutContext
from tightcut.cuts.placement import create_cut_plan
from tightcut.schema.edit import TranscriptEdit
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Cut
from tightcut.schema.settings import CuttingSettings, TranscriptionSettings
from tightcut.schema.spans import Span
from tightcut.schema.transcript import Transcript, Word
from tightcut.speech.timing.transcript_fit import fit_transcript_to_audio
from tightcut.support.cache import use_cache

# The scales of the Laplace-distributed errors: of a whole word, of its start and of its end.
JITTER_SCALES_S = (0.07, 0.04, 0.06)
MIN_WORD_DURATION_S = 0.04
WORDS_PER_CAPTION = 8
UNKNOWN_LANGUAGE = "und"  # Only English has a forced aligner.
SPEED_REPEAT_COUNTS = (1, 10)
SPEED_DELETION_STRIDE = 4  # Leaves one deletion in 25 words, as in real speech.
POCKETSPHINX_BATCH_SIZE = 20
POCKETSPHINX_MARGIN_S = 0.3
POCKETSPHINX_SAMPLE_SCALE = 20_000

type Distortion = Callable[[Sequence[Word]], list[Word]]


def report_accuracy(talk_paths: Sequence[Path]) -> None:
    """Print the outcomes of the cuts in `talk_paths`, for each kind of inexact word times."""
    cut_count = sum(len(read_talk_labels(path)[1]) for path in talk_paths)
    print(f"{cut_count} cuts: clean / clipped a neighbor / missed")
    print(f"{'input times':14}{'unadjusted':>18}{'no aligner':>18}{'English':>18}")
    distortions: dict[str, Distortion] = {
        "jittered": jitter_words,
        "delayed": delay_words,
        "captions": estimate_words_from_captions,
    }
    for label, distort in distortions.items():
        row = f"{label:14}"
        for counts in score_placement_methods(talk_paths, distort):
            cell = f"{counts['clean'] / cut_count:.1%} / {counts['clipped']} / {counts['missed']}"
            row += f"{cell:>18}"
        print(row, flush=True)


def score_placement_methods(talk_paths: Sequence[Path], distort: Distortion) -> list[Counter[str]]:
    """Count the cut outcomes in `talk_paths`, after `distort` has changed the word times.

    The three results are for cuts at those times, for placement without the forced aligner, and
    for placement with it.
    """
    totals = [Counter[str]() for _ in range(3)]
    for path in talk_paths:
        reference_words, deleted_indices = read_talk_labels(path)
        words = distort(reference_words)
        analysis = analyze_file(path)
        cuts_by_method = [
            [Span(words[index].start, words[index].end) for index in deleted_indices],
            compute_cuts(analysis, words, deleted_indices, UNKNOWN_LANGUAGE),
            compute_cuts(analysis, words, deleted_indices, "en"),
        ]
        for counts, cuts in zip(totals, cuts_by_method, strict=True):
            counts.update(count_cut_outcomes(reference_words, deleted_indices, cuts))
    return totals


def report_speed(talk_paths: Sequence[Path], directory: Path) -> None:
    """Print the time to place the cuts in long recordings of `talk_paths`, made in `directory`."""
    print(f"\n{'seconds':14}{'cuts':>6}{'command':>9}{'API':>7}{'PocketSphinx':>14}{'ratio':>7}")
    medium_noise_paths = [path for path in talk_paths if "25dB" in path.name]
    for repeat_count in SPEED_REPEAT_COUNTS:
        path = directory / f"talk-{repeat_count}.wav"
        reference_words, deleted_indices = concatenate_talks(
            medium_noise_paths * repeat_count, path
        )
        words = jitter_words(reference_words)
        command_s = time_edit_command(path, words, deleted_indices)
        analysis = analyze_file(path)
        api_s = time_call(partial(compute_cuts, analysis, words, deleted_indices, "en"))
        baseline_s = time_call(partial(align_with_pocketsphinx, words, analysis.speech))
        label = f"{analysis.speech.duration_s / 60:.0f} minutes"
        print(
            f"{label:14}{len(deleted_indices):6}{command_s:9.1f}{api_s:7.1f}"
            f"{baseline_s:14.1f}{baseline_s / api_s:7.1f}",
            flush=True,
        )


def analyze_file(path: Path) -> AudioAnalysis:
    """Return the audio analysis of `path`."""
    return load_audio_analysis(Footage.from_path(path), TranscriptionSettings())


def compute_cuts(
    analysis: AudioAnalysis, words: Sequence[Word], deleted_indices: Sequence[int], language: str
) -> Sequence[Cut]:
    """Fit `words` in `language` to `analysis`, and return the cuts for `deleted_indices`."""
    imported_transcript = Transcript(language=language, words=tuple(words))
    transcript = fit_transcript_to_audio(imported_transcript, analysis.speech)
    context = CutContext.from_analysis(analysis, transcript.words, CuttingSettings())
    edit = TranscriptEdit(dict.fromkeys(deleted_indices, "filler"))
    return create_cut_plan(transcript, edit, context).cuts


def time_edit_command(path: Path, words: Sequence[Word], deleted_indices: Sequence[int]) -> float:
    """Return the seconds of a dry run that cuts `deleted_indices` of `words` from `path`."""
    transcript_path = path.with_suffix(".json")
    entries = [{"text": word.text, "start": word.start, "end": word.end} for word in words]
    transcript_path.write_text(json.dumps({"language": "en", "words": entries}), "utf-8")
    text_path = path.with_suffix(".txt")
    kept_texts = [word.text for index, word in enumerate(words) if index not in deleted_indices]
    text_path.write_text(" ".join(kept_texts), "utf-8")
    options = ("--transcript", transcript_path, "--text", text_path, "--no-cache", "--dry-run")
    return time_command(*TIGHTCUT_COMMAND, path, *options)


def align_with_pocketsphinx(words: Sequence[Word], speech: AudioSignal) -> None:
    """Align all `words` to `speech` with PocketSphinx, the usual way to find word boundaries."""
    from pocketsphinx import Decoder

    decoder = Decoder(lm=None, bestpath=False, loglevel="FATAL")
    for batch in batched(words, POCKETSPHINX_BATCH_SIZE, strict=False):
        texts = (word.text.lower().strip(".") for word in batch)
        decoder.set_align_text(" ".join(filter(decoder.lookup_word, texts)))
        decoder.start_utt()
        start_s = batch[0].start - POCKETSPHINX_MARGIN_S
        end_s = batch[-1].end + POCKETSPHINX_MARGIN_S
        samples = speech.read_samples(start_s, end_s) * POCKETSPHINX_SAMPLE_SCALE
        decoder.process_raw(samples.astype("<i2").tobytes(), full_utt=True)
        decoder.end_utt()


def concatenate_talks(paths: Sequence[Path], output_path: Path) -> tuple[list[Word], list[int]]:
    """Join the talks `paths` into `output_path`, and return its words and the indices to delete."""
    words: list[Word] = []
    deleted_indices: list[int] = []
    with wave.open(str(paths[0])) as first_file:
        wav_parameters = first_file.getparams()
    with wave.open(str(output_path), "wb") as output_file:
        output_file.setparams(wav_parameters)
        for path in paths:
            offset_s = output_file.getnframes() / wav_parameters.framerate
            with wave.open(str(path)) as file:
                output_file.writeframes(file.readframes(file.getnframes()))
            talk_words, talk_indices = read_talk_labels(path)
            for index in talk_indices[::SPEED_DELETION_STRIDE]:
                deleted_indices.append(len(words) + index)
            for word in talk_words:
                words.append(Word(word.text, offset_s + word.start, offset_s + word.end))
    return words, deleted_indices


def jitter_words(words: Sequence[Word]) -> list[Word]:
    """Return `words` with errors like Parakeet's: 80 ms at the median, 300 ms one time in 20."""
    rng = np.random.default_rng(len(words))
    starts_s = []
    ends_s = []
    start_s = 0.0
    for word in words:
        shift_s, start_error_s, end_error_s = rng.laplace(0, JITTER_SCALES_S).tolist()
        start_s = max(start_s + MIN_WORD_DURATION_S, word.start + shift_s + start_error_s)
        starts_s.append(start_s)
        ends_s.append(max(start_s + MIN_WORD_DURATION_S, word.end + shift_s + end_error_s))
    # No word may end after the next one starts.
    max_ends_s = [*starts_s[1:], ends_s[-1]]
    return [
        Word(word.text, starts_s[index], min(ends_s[index], max_ends_s[index]))
        for index, word in enumerate(words)
    ]


def estimate_words_from_captions(words: Sequence[Word]) -> list[Word]:
    """Return `words` with times interpolated by length, as if only caption times were known."""
    estimated_words = []
    for caption in batched(words, WORDS_PER_CAPTION, strict=False):
        character_counts = [sum(map(str.isalnum, word.text)) + 1 for word in caption]
        offsets = np.cumsum([0, *character_counts])
        duration_s = caption[-1].end - caption[0].start
        boundaries_s = (caption[0].start + offsets / offsets[-1] * duration_s).tolist()
        for word, (start_s, end_s) in zip(caption, pairwise(boundaries_s), strict=True):
            estimated_words.append(Word(word.text, start_s, end_s, estimated=True))
    return estimated_words


def main() -> None:
    """Create or reuse the talks, and print both tables."""
    with tempfile.TemporaryDirectory() as temporary_directory, use_cache(False):
        talk_directory = sys.argv[1] if len(sys.argv) > 1 else temporary_directory
        talk_paths = create_talks(Path(talk_directory))
        report_accuracy(talk_paths)
        report_speed(talk_paths, Path(temporary_directory))


if __name__ == "__main__":
    main()
