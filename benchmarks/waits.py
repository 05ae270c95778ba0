"""Times the delays that users meet most often, against another installation of tightcut.

    python -m benchmarks.waits [SECTION...] [--compare-with COMMAND] [--directory DIR]

    clip    27 s of speech, to its plan.
    encode  16 s of 720p, with --reencode.
    review  A report and the first manual cut, after a run on the example looped to three hours.
    hour    The product benchmark's hour, from file to render, and then again to a timeline.

By default, all sections run. Each installation has a cache of its own.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.support.footage import create_footage, create_talk_video, write_random_plan
from benchmarks.support.recordings import (
    LOOPED_PLAN_NAME,
    LOOPED_VIDEO_NAME,
    concatenate_recordings,
    list_speech_recordings,
    write_looped_example,
)
from benchmarks.support.review_server import send_request, start_review_server
from benchmarks.support.timing import (
    TIGHTCUT_COMMAND,
    Command,
    print_timing_header,
    print_timing_row,
    run_command,
    time_call,
    time_command,
)
from tightcut.support.paths import get_models_directory

CLIP_RUN_COUNT = 5
REVIEW_WORD_COUNT = 25_000
CUT_WORD_RANGE = (1002, 1003)
TALK_DURATION_MINUTES = 60

# The seconds that each step took, by its label.
type Durations = dict[str, float]


def measure_clip(program: Command, directory: Path) -> Durations:
    """Time the installation `program` on a short recording, which is written in `directory`."""
    audio_path = directory / "clip.wav"
    concatenate_recordings(list_speech_recordings()[:1], audio_path)
    options = ("--offline", "--no-cache", "--force", "-o", directory / "clip.json")
    command = [*program, audio_path, *options]
    startup_s = min(time_until_message(command, b"Transcribing") for _ in range(CLIP_RUN_COUNT))
    return {
        "27 s: until transcription starts": startup_s,
        "27 s: to the plan": time_command(*command, max_run_count=CLIP_RUN_COUNT),
    }


def time_until_message(command: Command, message: bytes) -> float:
    """Run `command` to its end, and return the seconds until it wrote `message` to stderr."""
    start_s = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        for line in process.stderr:
            if message in line:
                duration_s = time.perf_counter() - start_s
                process.stderr.read()
                return duration_s
    raise RuntimeError(f"{command} did not print {message!r}.")


def measure_encode(program: Command, directory: Path) -> Durations:
    """Time a full encode by the installation `program`, in `directory`."""
    source_path = create_footage(directory, height=720, duration_s=16, keyframe_interval=60)
    plan_path = write_random_plan(source_path, directory)
    arguments = ("export", plan_path, "--force", "--reencode", "-o", directory / "tightcut.mp4")
    return {"16 s: full encode": time_command(*program, *arguments, max_run_count=3)}


def measure_review(program: Command, directory: Path) -> Durations:
    """Time the report and the first manual cut of the installation `program`, in `directory`."""
    transcript_path = directory / "long.words.json"
    if not transcript_path.exists():
        write_looped_example(REVIEW_WORD_COUNT, directory, transcript_path)
    plan_path = directory / LOOPED_PLAN_NAME
    plan_path.unlink(missing_ok=True)
    options = ("--transcript", transcript_path, "--offline", "--style", "light", "-o", plan_path)
    run_command(*program, directory / LOOPED_VIDEO_NAME, *options)

    report_s = time_command(*program, "export", plan_path, "--force", "-o", directory / "long.html")
    first_cut_s = time_call(lambda: submit_first_cut(program, plan_path))
    plan_path.unlink()
    return {"3 h: report": report_s, "3 h: first cut in review": first_cut_s}


def submit_first_cut(program: Command, plan_path: Path) -> None:
    """Serve `plan_path` with the installation `program`, load the page, and cut one word."""
    with start_review_server(plan_path, program) as url:
        page_html = send_request(url).decode()
        send_request(f"{url}edit", json.dumps(create_cut_request(page_html)).encode())


def create_cut_request(page_html: str) -> dict[str, object]:
    """Return a request to cut CUT_WORD_RANGE, in the protocol of the server of `page_html`."""
    key, token = re.search(r'"(edition_token|edition)":"(\w+)"', page_html).groups()
    if key == "edition":  # An earlier release, under --compare-with.
        return {"action": "cut", "edition": token, "words": CUT_WORD_RANGE}
    return {"edition_token": token, "change": {"action": "cut", "word_range": CUT_WORD_RANGE}}


def measure_hour(program: Command, directory: Path) -> Durations:
    """Time the installation `program` on an hour of H.264 and one of HEVC, in `directory`."""
    h264_path = create_talk_video(directory, TALK_DURATION_MINUTES, keyframe_interval=250)
    durations_s = measure_plan_and_render(program, h264_path, "1 h, keyframe every 250")
    options = ("--offline", "--force", "-o", directory / "hour.otio")
    timeline_s = time_command(*program, h264_path, *options, max_run_count=3)
    durations_s["1 h: second run, to a timeline"] = timeline_s
    clear_cache()

    # An earlier release encodes every frame of HEVC, which would take half an hour.
    if program == TIGHTCUT_COMMAND:
        hevc_path = create_talk_video(directory, TALK_DURATION_MINUTES, use_hevc=True)
        durations_s |= measure_plan_and_render(program, hevc_path, "1 h, HEVC")
        clear_cache()
    return durations_s


def measure_plan_and_render(program: Command, source_path: Path, label: str) -> Durations:
    """Time planning and rendering `source_path` with `program`. The keys start with `label`."""
    plan_path = source_path.with_name("hour.json")
    planning_s = time_command(*program, source_path, "--offline", "--force", "-o", plan_path)
    # The speech is a loop, so its retakes are restored. They would remove most of the hour.
    plan_json = json.loads(plan_path.read_bytes())
    cuts = [cut for cut in plan_json["cuts"] if cut["reason"] != "retake"]
    plan_path.write_text(json.dumps({"format": 1, "media": plan_json["media"], "cuts": cuts}))
    output_path = plan_path.with_suffix(".mp4")
    render_s = time_command(*program, "export", plan_path, "--force", "-o", output_path)
    plan_path.unlink()
    return {f"{label}: to the plan": planning_s, f"{label}: render": render_s}


def clear_cache() -> None:
    """Delete the temporary cache that `main` has selected. The models are not in it."""
    shutil.rmtree(os.environ["TIGHTCUT_CACHE"], ignore_errors=True)


SECTIONS: dict[str, Callable[[Command, Path], Durations]] = {
    "clip": measure_clip,
    "encode": measure_encode,
    "review": measure_review,
    "hour": measure_hour,
}


def main() -> None:
    """Run the sections that the command line names, or else all, for each installation."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS))
    parser.add_argument("--compare-with")
    parser.add_argument("--directory", type=Path)
    arguments = parser.parse_args()
    os.environ["TIGHTCUT_MODELS"] = str(get_models_directory())
    print_timing_header()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = arguments.directory or Path(temporary_directory)
        for name in arguments.sections:
            os.environ["TIGHTCUT_CACHE"] = str(Path(temporary_directory, "cache"))
            durations_s = SECTIONS[name](TIGHTCUT_COMMAND, directory)
            baseline_durations_s: Durations = {}
            if arguments.compare_with:
                os.environ["TIGHTCUT_CACHE"] = str(Path(temporary_directory, "baseline-cache"))
                baseline_durations_s = SECTIONS[name]([arguments.compare_with], directory)
            for label, duration_s in durations_s.items():
                print_timing_row(label, duration_s, baseline_durations_s.get(label))


if __name__ == "__main__":
    main()
