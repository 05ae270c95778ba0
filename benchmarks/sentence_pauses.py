"""Counts the joins between sentences that have no pause, with and without room tone.

    python -m benchmarks.sentence_pauses [FILE...]

Each recording is edited offline and rendered twice. By default, those are the talks in
../shared/data. Nothing is timed.
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import tightcut
from benchmarks.support.paths import DATA_DIRECTORY
from tightcut.audio.mixdown import load_speech_audio
from tightcut.audio.silence import to_hop_index
from tightcut.audio.spectra import LEVEL_HOP_S, to_decibels
from tightcut.export.composition import create_composition
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Plan
from tightcut.schema.settings import TranscriptionSettings
from tightcut.support.ranges import find_true_runs
from tightcut.text.words import is_sentence_end

MIN_PAUSE_S = 0.15
NOISE_PERCENTILE = 10
SPEECH_PERCENTILE = 75
SILENCE_BELOW_SPEECH_DB = 18
SILENCE_ABOVE_NOISE_DB = 6


def measure_pauses(plan: Plan, render_path: Path) -> list[float]:
    """Render `plan` to `render_path`, and return the longest silence of each join in seconds.

    Only joins that remove words from between two sentences count.
    """
    tightcut.save(plan, render_path, force=True)
    audio = load_speech_audio(Footage.from_path(render_path), TranscriptionSettings())
    levels_db = to_decibels(audio.band_power.sum(axis=1))
    noise_db, speech_db = np.percentile(levels_db, [NOISE_PERCENTILE, SPEECH_PERCENTILE])
    threshold_db = max(speech_db - SILENCE_BELOW_SPEECH_DB, noise_db + SILENCE_ABOVE_NOISE_DB)

    time_map = create_composition(plan).time_map
    kept_indices = [index for index, word in enumerate(plan.words) if not plan.cut_at(word.middle)]
    pauses_s = []
    for previous_index, next_index in pairwise(kept_indices):
        previous_word = plan.words[previous_index]
        if next_index > previous_index + 1 and is_sentence_end(previous_word.text):
            start_index = to_hop_index(time_map.to_output_time(previous_word.middle))
            stop_index = to_hop_index(time_map.to_output_time(plan.words[next_index].middle))
            runs = find_true_runs(levels_db[start_index:stop_index] < threshold_db)
            pauses_s.append(float(np.diff(runs).max(initial=0)) * LEVEL_HOP_S)
    return pauses_s


def main() -> None:
    """Print the counts for the recordings that the command line names."""
    shared_paths = (path for path in (DATA_DIRECTORY / "talks").glob("*") if path.suffix != ".json")
    plans = [tightcut.edit(path, offline=True) for path in sys.argv[1:] or sorted(shared_paths)]
    plans_by_label = {
        "Cuts alone": [replace(plan, cuts=plan.removed_spans, muted_spans=()) for plan in plans],
        "With room tone": plans,
    }
    with tempfile.TemporaryDirectory() as directory:
        for label_index, (label, variants) in enumerate(plans_by_label.items()):
            pauses_s = []
            for index, plan in enumerate(variants):
                pauses_s += measure_pauses(plan, Path(directory, f"{label_index}-{index}.wav"))
            short_count = sum(pause_s < MIN_PAUSE_S for pause_s in pauses_s)
            print(f"{label}: {short_count} of {len(pauses_s)} joins are under {MIN_PAUSE_S} s")


if __name__ == "__main__":
    main()
