"""Scores the edits of real recordings by their effect on the audio. Nothing is timed.

    python -m benchmarks.real_speech [SECTION...] [--evaluation-asr ASR] [--talks FILE...]

    fillers  Edit each talk, transcribe the render with --evaluation-asr, and count its words.
    edges    Compare the cuts of fillers with known word times.
    french   Measure the word error rate in French.

By default, all sections run. All but `fillers` with --talks need ../shared/data.
"""

import argparse
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from rapidfuzz.distance import Indel, Levenshtein

import tightcut
from benchmarks.support.cut_scoring import TRANSCRIPT_DELAY_S, count_cut_outcomes, delay_words
from benchmarks.support.paths import DATA_DIRECTORY
from benchmarks.support.recordings import write_english_transcript
from tightcut.schema.plan import Cut
from tightcut.schema.transcript import Word
from tightcut.speech.formats.read import read_transcript

FILLER_PATTERN = re.compile(r"u+[hm]+|erm")
NEAR_CUT_DISTANCE_S = 0.15
FRENCH_RECOGNIZERS = ("auto", "parakeet", "whisper-small")


def report_fillers(talk_paths: Sequence[Path], evaluation_asr: str, directory: Path) -> None:
    """Print the fillers that `evaluation_asr` finds in edits of `talk_paths`, and the lost words.

    Without `talk_paths`, the talks in the shared data are used. Renders are written in `directory`.
    """
    if not talk_paths:
        shared_paths = sorted((DATA_DIRECTORY / "talks").iterdir())
        talk_paths = [path for path in shared_paths if path.suffix != ".json"]
    counts = Counter[str]()
    for path in talk_paths:
        counts += count_rendered_words(path, evaluation_asr, directory / "cut.wav")
    print(
        f"Transcribed again with {evaluation_asr}: "
        f"{counts['remaining fillers']} of {counts['source fillers']} fillers remain"
    )
    for position in ("near a cut", "elsewhere"):
        kept_count = counts[f"kept {position}"]
        lost_ratio = counts[f"lost {position}"] / kept_count
        print(f"  Kept words not recognized again, {position}: {lost_ratio:.1%} of {kept_count}")


def count_rendered_words(talk_path: Path, evaluation_asr: str, render_path: Path) -> Counter[str]:
    """Render `talk_path` to `render_path`, and compare the plan with what `evaluation_asr` finds.

    The keys are "source fillers" and "remaining fillers", and "kept" or "lost" followed by
    "near a cut" or "elsewhere". A lost word is one that the plan keeps but that is not recognized.
    """
    plan = tightcut.edit(talk_path, render_path, offline=True, force=True)
    rendered_words = tightcut.edit(render_path, offline=True, asr=evaluation_asr).words
    counts = Counter[str]()
    counts["source fillers"] = sum(map(is_filler, plan.words))
    counts["remaining fillers"] = sum(map(is_filler, rendered_words))

    kept_words = [
        word for word in plan.words if not is_filler(word) and not plan.cut_at(word.middle)
    ]
    expected_texts = [normalize_word(word) for word in kept_words]
    actual_texts = [normalize_word(word) for word in rendered_words if not is_filler(word)]
    operations = Indel.editops(expected_texts, actual_texts)
    lost_indices = {operation.src_pos for operation in operations if operation.tag == "delete"}
    for word_index, word in enumerate(kept_words):
        position = "near a cut" if is_near_cut(word, plan.removed_spans) else "elsewhere"
        counts[f"kept {position}"] += 1
        if word_index in lost_indices:
            counts[f"lost {position}"] += 1
    return counts


def normalize_word(word: Word) -> str:
    """Return the letters and digits of `word` in lowercase."""
    return re.sub(r"[\W_]", "", word.text.lower())


def is_filler(word: Word) -> bool:
    """Return whether `word` is a filler such as "um"."""
    return FILLER_PATTERN.fullmatch(normalize_word(word)) is not None


def is_near_cut(word: Word, cuts: Iterable[Cut]) -> bool:
    """Return whether one of `cuts` is within NEAR_CUT_DISTANCE_S seconds of `word`."""
    start_s = word.start - NEAR_CUT_DISTANCE_S
    end_s = word.end + NEAR_CUT_DISTANCE_S
    return any(cut.start < end_s and start_s < cut.end for cut in cuts)


def report_cut_edges(directory: Path) -> None:
    """Print how many fillers are cut cleanly, without and with a transcript in `directory`."""
    transcript_paths = {
        "audio alone": None,
        f"a transcript {1000 * TRANSCRIPT_DELAY_S:.0f} ms late": directory / "words.json",
    }
    for label, transcript_path in transcript_paths.items():
        clean_count = 0
        filler_count = 0
        for path in sorted(DATA_DIRECTORY.glob("speech/monologues/*.wav")):
            listed_words = read_transcript(path.with_suffix(".words.json")).words
            words = [word for word in listed_words if word.text[0].isalpha()]
            inner_indices = range(1, len(words) - 1)
            filler_indices = [i for i in inner_indices if FILLER_PATTERN.fullmatch(words[i].text)]
            if transcript_path:
                write_english_transcript(delay_words(words), transcript_path)
            plan = tightcut.edit(path, offline=True, transcript=transcript_path)
            clean_count += count_cut_outcomes(words, filler_indices, plan.removed_spans)["clean"]
            filler_count += len(filler_indices)
        print(f"Fillers cut cleanly, from {label}: {clean_count} of {filler_count}")


def report_french_error_rate() -> None:
    """Print the word error rate of each recognizer on a French conversation."""
    path = DATA_DIRECTORY / "languages" / "french.flac"
    expected_tokens = tokenize_words(read_transcript(path.with_suffix(".words.json")).words)
    for asr in FRENCH_RECOGNIZERS:
        actual_tokens = tokenize_words(tightcut.edit(path, offline=True, asr=asr).words)
        error_rate = Levenshtein.distance(expected_tokens, actual_tokens) / len(expected_tokens)
        print(f"French, {asr}: {error_rate:.0%} word errors")


def tokenize_words(words: Iterable[Word]) -> list[str]:
    """Return the runs of letters and digits in `words`, in lowercase."""
    return re.findall(r"[^\W_]+", " ".join(word.text for word in words).lower())


def main() -> None:
    """Run the sections that the command line names, or else all."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--evaluation-asr", default="auto")
    parser.add_argument("--talks", type=Path, nargs="+", default=[])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        sections: dict[str, Callable[[], None]] = {
            "fillers": partial(
                report_fillers, arguments.talks, arguments.evaluation_asr, directory
            ),
            "edges": partial(report_cut_edges, directory),
            "french": report_french_error_rate,
        }
        for name in arguments.sections or sections:
            sections[name]()


if __name__ == "__main__":
    main()
