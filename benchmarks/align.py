"""Measure the speed of alignment, synonym loading and search, and the accuracy of the aligner.

    python -m benchmarks.align [SECTION...]    speed, size, commands, lookup, errors, optimum

The texts are the podcast transcripts in ../shared if they exist, and generated text otherwise.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Indel

from benchmarks.support.paths import DATA_DIRECTORY, REPOSITORY_ROOT
from benchmarks.support.timing import time_call
from helpers.alignment_cases import (
    find_misaligned_words,
    generate_zipf_text,
    inject_disfluencies,
    read_alignment_cases,
    strip_markup,
)
from tightcut import align
from tightcut.alignment.anchors import find_anchor_points
from tightcut.alignment.astar import find_min_cost_path
from tightcut.alignment.costs import build_lattice
from tightcut.alignment.repeats import find_repeated_trigrams
from tightcut.alignment.tokens import tokenize_texts
from tightcut.text.language import resolve_language
from tightcut.text.search import search_phrase
from tightcut.text.synonyms import load_synonyms

HARD_CASES_PATH = REPOSITORY_ROOT / "tests" / "alignment" / "edits.txt"
PODCAST_DIRECTORY = DATA_DIRECTORY / "text" / "podcasts"
PODCAST_NUMBERS = (4, 10, 21, 26, 32) if PODCAST_DIRECTORY.exists() else (4,)
DEFAULT_PODCAST_NUMBER = 4
DEFAULT_PODCAST_WORD_COUNT = 25_000  # Approximately.
SEED_COUNT = 30

WORD_PATTERN = re.compile(r"\w+(?:'\w+)*")
# The baseline for `tightcut align`, including the start of a process.
DIFF_SCRIPT = """
import sys; from rapidfuzz.distance import Indel
old, new = (open(path, encoding="utf-8").read().lower().split() for path in sys.argv[1:])
print(list(Indel.opcodes(old, new)))
"""


def measure_speed() -> None:
    """Time `align` and a plain diff on a real edit and on heavily misspelled ones."""
    old_text, new_text = load_podcast()
    suffixed_text = generate_heavy_edit(old_text, lambda word: word + "_XYZ")
    doubled_text = generate_heavy_edit(old_text, lambda word: word[0] + word)
    for label, texts, run_count in [
        ("real pair, 25,000 words", (old_text, new_text), 7),
        ("real pair, ten times over", (f"{old_text} " * 10, f"{new_text} " * 10), 1),
        ("70% edited, a suffix added", (old_text, suffixed_text), 7),
        ("70% edited, a letter doubled", (old_text, doubled_text), 7),
    ]:
        duration_s = time_call(partial(align, *texts), run_count)
        baseline_s = time_call(partial(find_cuts_by_diff, *texts), run_count)
        print_timing(label, duration_s, baseline_s)


def measure_scaling() -> None:
    """Time `align` on degenerate and very long texts, and print the peak memory on Linux."""
    old_text, new_text = load_podcast()
    align(old_text, new_text)  # Loads numba, which must not count toward the first timing.
    _, other_text = load_podcast(26)
    for label, texts in [
        ("unrelated texts, 25,000 words", (old_text, other_text + generate_zipf_text(9000))),
        ("one word 25,000 times", ("word " * 25_000, "word " * 12_000)),
        ("empty new text", (old_text, "")),
    ]:
        print_timing(label, time_call(partial(align, *texts)))
    for repeat_count in (4, 40):
        texts = (f"{old_text} " * repeat_count, f"{new_text} " * repeat_count)
        word_count = repeat_count * DEFAULT_PODCAST_WORD_COUNT
        print_timing(f"{word_count:,} words", time_call(partial(align, *texts)))
    if sys.platform == "linux":
        import resource

        peak_memory_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"peak memory: {peak_memory_kb // 1024} MB")


def measure_commands() -> None:
    """Time `tightcut align` and `tightcut find`, each in a new process."""
    old_text, new_text = load_podcast()
    for word_count_label, character_count in [("150", 800), ("25,000", None)]:
        Path("old.txt").write_text(old_text[:character_count], "utf-8")
        Path("new.txt").write_text(new_text[:character_count], "utf-8")
        duration_s = time_python("-m", "tightcut", "align", "old.txt", "new.txt")
        baseline_s = time_python("-c", DIFF_SCRIPT, "old.txt", "new.txt")
        print_timing(f"tightcut align, {word_count_label} words", duration_s, baseline_s)

    words = old_text.split()
    timed_words = [
        {"text": word, "start": index, "end": index + 1} for index, word in enumerate(words)
    ]
    Path("words.json").write_text(json.dumps({"words": timed_words}))
    duration_s = time_python("-m", "tightcut", "find", "words.json", *words[900:906])
    print_timing("tightcut find, 25,000 words", duration_s)


def measure_lookup() -> None:
    """Time building and opening a large synonym index, and searching for phrases."""
    rng = random.Random(1)
    lines = (", ".join(f"w{rng.getrandbits(32):x}" for _ in range(4)) for _ in range(100_000))
    path = Path("synonyms.txt")
    path.write_text("\n".join(lines))
    print_timing("100,000 synonym groups, building", time_call(partial(load_synonyms, path)))
    print_timing("100,000 synonym groups, opening", time_call(partial(load_synonyms, path), 3))

    old_text, _ = load_podcast()
    words = old_text.split()
    # Each phrase omits every second word, so that it has no exact match.
    phrases = [
        " ".join(words[start : start + length : 2])
        for start in (99, 9999)
        for length in (4, 12, 24)
    ]
    for repeat_count in (1, 10):
        repeated_words = words * repeat_count
        duration_s = max(
            time_call(partial(search_phrase, repeated_words, phrase), 2) for phrase in phrases
        )
        word_count = repeat_count * DEFAULT_PODCAST_WORD_COUNT
        print_timing(f"find in {word_count:,} words, slowest of {len(phrases)}", duration_s)


def measure_errors() -> None:
    """Count the aligner's errors on the hard cases, and on podcasts with injected disfluencies."""
    cases = read_alignment_cases(HARD_CASES_PATH)
    correct_cases = [
        case for case in cases if not find_misaligned_words(case.marked_text, case.new_text)
    ]
    print(f"hard one-line edits: {len(correct_cases)} of {len(cases)} right")
    for podcast_number in PODCAST_NUMBERS:
        _, clean_text = load_podcast(podcast_number)
        error_rates = []
        for seed in range(SEED_COUNT):
            marked_text, new_text = inject_disfluencies(clean_text.strip(), seed)
            error_count = len(find_misaligned_words(marked_text, new_text))
            error_rates.append(1000 * error_count / len(marked_text.split()))
        print(
            f"podcast {podcast_number:2}, {SEED_COUNT} seeds: "
            f"{np.mean(error_rates):.2f} wrong words per 1,000, worst {max(error_rates):.1f}"
        )


def measure_optimality() -> None:
    """Compare the path cost with anchors to that of one unsplit search, on 3,000 words."""
    for podcast_number in PODCAST_NUMBERS:
        old_words, new_words = (text.split() for text in load_podcast(podcast_number))
        marked_text, rewritten_text = inject_disfluencies(" ".join(new_words[:2500]), seed=1)
        for label, word_lists in [
            ("real", (old_words[:3000], new_words[:2700])),
            ("injected", (strip_markup(marked_text).split(), rewritten_text.split())),
        ]:
            split_cost, unsplit_cost = compute_path_costs(*word_lists)
            print(
                f"podcast {podcast_number:2}, {label:8} "
                f"cost {split_cost:6} split, {unsplit_cost:6} unsplit"
            )


def load_podcast(podcast_number: int = DEFAULT_PODCAST_NUMBER) -> tuple[str, str]:
    """Return the verbatim and the clean transcript of a podcast, or generated substitutes."""
    if not PODCAST_DIRECTORY.exists():
        marked_text, new_text = inject_disfluencies(generate_zipf_text(22_000), seed=1)
        return strip_markup(marked_text), new_text
    verbatim_text = (PODCAST_DIRECTORY / f"{podcast_number}.verbatim.txt").read_text("utf-8")
    clean_text = (PODCAST_DIRECTORY / f"{podcast_number}.clean.txt").read_text("utf-8")
    return verbatim_text, clean_text


def generate_heavy_edit(text: str, misspell: Callable[[str], str]) -> str:
    """Drop half of the words of `text`, and apply `misspell` to 40% of the others."""
    rng = random.Random(1)
    words = []
    for word in text.split():
        if rng.random() < 0.5:
            words.append(misspell(word) if rng.random() < 0.4 else word)
    return " ".join(words)


def find_cuts_by_diff(old_text: str, new_text: str) -> list[tuple[int, int]]:
    """Return the character spans of `old_text` that a plain word diff with `new_text` deletes."""
    old_matches = list(WORD_PATTERN.finditer(old_text))
    old_words = [match[0].lower() for match in old_matches]
    opcodes = Indel.opcodes(old_words, WORD_PATTERN.findall(new_text.lower()))
    return [
        (old_matches[start].start(), old_matches[stop - 1].end())
        for tag, start, stop, *_ in opcodes
        if tag == "delete"
    ]


def compute_path_costs(old_words: list[str], new_words: list[str]) -> tuple[int, int]:
    """Return the minimum cost of aligning `old_words` and `new_words`, with anchors and without."""
    texts = tokenize_texts(old_words, new_words, resolve_language("en"))
    repeats = find_repeated_trigrams(texts)
    lattice = build_lattice(texts, repeats)
    old_anchors, new_anchors = find_anchor_points(lattice, repeats)
    source_indices = np.full(len(texts.new), -1)
    split_cost = find_min_cost_path(lattice, old_anchors, new_anchors, source_indices)
    unsplit_cost = find_min_cost_path(
        lattice, old_anchors[[0, -1]], new_anchors[[0, -1]], source_indices
    )
    return split_cost, unsplit_cost


def time_python(*arguments: str) -> float:
    """Return the seconds that Python takes to run with `arguments`, as the best of three runs."""
    command = [sys.executable, *arguments]
    return time_call(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL), 3)


def print_timing(label: str, duration_s: float, baseline_s: float | None = None) -> None:
    """Print a table row with `duration_s`, and the speedup over rapidfuzz's `baseline_s` if any."""
    row = f"{label:44}{duration_s * 1000:8.0f} ms"
    if baseline_s is not None:
        row += f"{baseline_s * 1000:9.0f} ms rapidfuzz  {baseline_s / duration_s:5.1f}x"
    print(row)


def main() -> None:
    """Run the sections named on the command line, or all, with an empty cache."""
    sections = {
        "speed": measure_speed,
        "size": measure_scaling,
        "commands": measure_commands,
        "lookup": measure_lookup,
        "errors": measure_errors,
        "optimum": measure_optimality,
    }
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        os.environ["TIGHTCUT_CACHE"] = directory
        for name in sys.argv[1:] or sections:
            sections[name]()


if __name__ == "__main__":
    main()
