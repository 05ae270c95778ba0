"""Times timeline export against OpenTimelineIO's stock adapters, and --sync against a peer.

    python -m benchmarks.timeline [exports] [syncs]

The adapters come with the `test` extra. The peer is audio-offset-finder, if it is on the PATH.
Each figure is the best of up to three runs. The synced audio is the example's speech, rearranged.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from benchmarks.support.ffmpeg import run_ffmpeg
from benchmarks.support.footage import repeat_file
from benchmarks.support.paths import EXAMPLE_VIDEO_PATH
from benchmarks.support.timing import create_export_command, run_command, time_call, time_command
from benchmarks.support.wav import write_mono_wav
from tightcut.audio.decode import decode_audio_blocks
from tightcut.audio.sync import add_synced_sources
from tightcut.export.writers import export_outputs
from tightcut.media.footage_tracks import get_footage_frame_times
from tightcut.media.probe import probe_media
from tightcut.schema.footage import Footage
from tightcut.schema.plan import Cut, Plan
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.schema.settings import OutputSettings
from tightcut.schema.transcript import Word
from tightcut.support.paths import get_results_directory
from tightcut.timelines.read import read_sequence

MAX_RUN_COUNT = 3

CUT_COUNTS = (200, 2000)
FRAME_RATE = 30  # The stock FCPXML adapter rejects NTSC rates.
CUT_INTERVAL_S = 5.4  # 2,000 cuts then take three hours.
WORDS_PER_CUT = 15
CUTS_PER_MARKER = 4
CUTS_PER_LOOP = 10
ADAPTER_NAMES = {
    ".otio": "otio_json",
    ".xml": "fcp_xml",
    ".fcpxml": "fcpx_xml",
    ".edl": "cmx_3600",
    ".mlt": "mlt_xml",
}

SYNC_DURATIONS_MINUTES = (3, 30)
SYNC_OFFSET_S = 12.345
SAMPLE_RATE_HZ = 48_000
SPEECH_BLOCK_SIZE = 12_000
BLOCK_SPEED_RANGE = (0.8, 1.2)
MAX_BLOCK_SOURCE_SIZE = 15_000  # More samples than a block reads at the highest speed.
SAMPLE_SCALE = 20_000
SYNC_SCRIPT = """
import sys
from pathlib import Path
from tightcut.audio.sync import add_synced_sources
from tightcut.schema.footage import Footage

add_synced_sources(Footage.from_path(Path(sys.argv[1])), [Path(sys.argv[2])])
"""


def report_exports(directory: Path) -> None:
    """Print the times to write each timeline format in `directory`, and to recut a sequence."""
    print(f"{'Cuts':>6} {'Format':8} {'Command':>8} {'API':>8} {'Stock':>8} {'Ratio':>6}")
    for cut_count in CUT_COUNTS:
        plan_path = directory / "plan.json"
        write_plan(create_long_plan(cut_count, directory), plan_path)
        plan = read_plan(plan_path)
        # Fills the cache, as the run that made a plan would have.
        get_footage_frame_times(plan.require_footage())
        for suffix in ADAPTER_NAMES:
            cells = time_export_cells(plan, plan_path, directory / f"cut{suffix}")
            print(f"{cut_count:6} {suffix:8} {cells}", flush=True)
        for suffix in (".otio", ".xml"):
            recut = partial(recut_sequence, directory / f"cut{suffix}", plan)
            print(
                f"{cut_count:6} {suffix:8} {'':8} {time_call(recut, MAX_RUN_COUNT):8.3f}"
                "  read as a sequence, cut again and written"
            )


def time_export_cells(plan: Plan, plan_path: Path, output_path: Path) -> str:
    """Export `plan`, which is stored at `plan_path`, to `output_path`, and format the times."""
    command = create_export_command(plan_path, output_path)
    command_s = time_command(*command, max_run_count=MAX_RUN_COUNT)
    export = partial(export_outputs, plan, [output_path], OutputSettings(force=True))
    api_s = time_call(export, MAX_RUN_COUNT)
    cells = f"{command_s:8.3f} {api_s:8.3f}"
    if ADAPTER_NAMES[output_path.suffix] in otio.adapters.available_adapter_names():
        stock_export = partial(write_with_stock_adapter, plan, output_path.with_stem("stock"))
        stock_s = time_call(stock_export, MAX_RUN_COUNT)
        cells += f" {stock_s:8.3f} {stock_s / api_s:6.1f}"
    return cells


def create_long_plan(cut_count: int, directory: Path) -> Plan:
    """Create stereo footage in `directory`, and return a plan for it with `cut_count` cuts."""
    loop_path = directory / "loop.mov"
    run_ffmpeg(
        *("-f", "lavfi", "-i", f"color=s=16x16:r={FRAME_RATE}"),
        *("-f", "lavfi", "-i", "anullsrc=r=1000"),
        *("-t", CUTS_PER_LOOP * CUT_INTERVAL_S, "-c:a", "pcm_u8", loop_path),
    )
    source_path = directory / f"{cut_count}.mov"
    repeat_file(loop_path, cut_count // CUTS_PER_LOOP, source_path)

    word_interval_s = CUT_INTERVAL_S / WORDS_PER_CUT
    word_starts_s = (index * word_interval_s for index in range(WORDS_PER_CUT * cut_count))
    words = tuple(Word("word", start_s, start_s + 0.3) for start_s in word_starts_s)
    cuts = []
    for cut_index in range(cut_count):
        offset_s = cut_index * CUT_INTERVAL_S
        has_marker = cut_index % CUTS_PER_MARKER == 0  # Only a long cut gets a marker.
        cuts.append(Cut(offset_s + 2, offset_s + (3.5 if has_marker else 2.4), "filler"))
    return Plan(footage=Footage.from_path(source_path), words=words, cuts=tuple(cuts))


def write_with_stock_adapter(plan: Plan, path: Path) -> None:
    """Write the clips and markers of `plan` to `path`, without links or channels."""
    footage = plan.require_footage()
    frame_times = get_footage_frame_times(footage)
    timeline = otio.schema.Timeline("stock")
    for kind in ("Video", "Audio"):
        track = otio.schema.Track(kind=kind)
        timeline.tracks.append(track)
        for kept_range in frame_times.compute_kept_ranges(plan.cuts):
            available_range = create_time_range(0, len(frame_times))
            reference = otio.schema.ExternalReference(str(footage.main_path), available_range)
            source_range = create_time_range(kept_range.start, len(kept_range))
            track.append(otio.schema.Clip(footage.main_path.name, reference, source_range))
    for cut in plan.cuts[::CUTS_PER_MARKER]:
        marked_range = create_time_range(round(cut.start * FRAME_RATE), 1)
        timeline.tracks.markers.append(otio.schema.Marker("Cut", marked_range))
    otio.adapters.write_to_file(timeline, str(path), ADAPTER_NAMES[path.suffix])


def create_time_range(start_frame: int, frame_count: int) -> TimeRange:
    """Return the range of `frame_count` frames from `start_frame`."""
    return TimeRange(RationalTime(start_frame, FRAME_RATE), RationalTime(frame_count, FRAME_RATE))


def recut_sequence(sequence_path: Path, plan: Plan) -> None:
    """Read `sequence_path`, apply the cuts of `plan`, and write the result in the same format."""
    footage, _ = read_sequence(sequence_path)
    output_path = sequence_path.with_stem("recut")
    export_outputs(Plan(footage=footage, cuts=plan.cuts), [output_path], OutputSettings(force=True))


def report_syncs(directory: Path) -> None:
    """Print the times to find the offset between two recordings, which are made in `directory`."""
    print(f"\n{'Minutes':>7} {'Offset':>8} {'Process':>8} {'API':>8} {'Peer':>8} {'Ratio':>6}")
    peer_program = shutil.which("audio-offset-finder")
    for duration_minutes in SYNC_DURATIONS_MINUTES:
        main_path, synced_path = create_recording_pair(duration_minutes, directory)
        sync = partial(add_synced_sources, Footage.from_path(main_path), [synced_path])
        offset_s = sync().tracks[0].clips[0].timeline_start_s
        process_s = time_uncached_call(
            partial(run_command, sys.executable, "-c", SYNC_SCRIPT, main_path, synced_path)
        )
        api_s = time_uncached_call(sync)
        row = f"{duration_minutes:7} {offset_s:8.4f} {process_s:8.2f} {api_s:8.2f}"
        if peer_program:
            peer_command = (peer_program, "--find-offset-of", synced_path, "--within", main_path)
            run_command(*peer_command)  # Its first run compiles code.
            peer_s = time_command(*peer_command, max_run_count=MAX_RUN_COUNT)
            row += f" {peer_s:8.2f} {peer_s / process_s:6.1f}"
        print(row, flush=True)


def time_uncached_call(function: Callable[[], object]) -> float:
    """Return the seconds that `function` takes, emptying the result cache before each run."""

    def call_without_cache() -> None:
        shutil.rmtree(get_results_directory(), ignore_errors=True)
        function()

    return time_call(call_without_cache, MAX_RUN_COUNT)


def create_recording_pair(duration_minutes: int, directory: Path) -> tuple[Path, Path]:
    """Create a WAV file of `duration_minutes` in `directory`, and an AAC file of the same event.

    The second file starts SYNC_OFFSET_S seconds later, and has the echoes of a room.
    """
    main_path = directory / f"{duration_minutes}.wav"
    block_count = duration_minutes * 60 * SAMPLE_RATE_HZ // SPEECH_BLOCK_SIZE
    write_mono_wav(main_path, SAMPLE_RATE_HZ, iter_random_speech_blocks(block_count))
    synced_path = main_path.with_suffix(".m4a")
    filters = f"atrim={SYNC_OFFSET_S},asetpts=PTS-STARTPTS,aecho=0.8:0.9:23|41:0.6|0.5"
    run_ffmpeg("-i", main_path, "-af", filters, "-aac_coder", "fast", "-b:a", "96k", synced_path)
    return main_path, synced_path


def iter_random_speech_blocks(block_count: int) -> Iterator[np.ndarray]:
    """Yield `block_count` blocks from random times of the example, each at a random speed."""
    media = probe_media(EXAMPLE_VIDEO_PATH)
    blocks = decode_audio_blocks(media, media.audio_streams[0], SAMPLE_RATE_HZ)
    speech = np.concatenate([block[0] for block in blocks])
    rng = np.random.default_rng(0)
    for _ in range(block_count):
        start_position = rng.uniform(0, len(speech) - MAX_BLOCK_SOURCE_SIZE)
        speed = rng.uniform(*BLOCK_SPEED_RANGE)
        positions = start_position + speed * np.arange(SPEECH_BLOCK_SIZE)
        yield speech[positions.astype(int)] * SAMPLE_SCALE


def main() -> None:
    """Run the sections that the command line names, or else both, with an empty cache."""
    sections = {"exports": report_exports, "syncs": report_syncs}
    with tempfile.TemporaryDirectory() as directory:
        os.environ["TIGHTCUT_CACHE"] = str(Path(directory, "cache"))
        for name in sys.argv[1:] or sections:
            sections[name](Path(directory))


if __name__ == "__main__":
    main()
