"""An offline run sends nothing, and an output reveals neither a location nor a removed word."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import tightcut as api
from helpers.common import (
    EXAMPLE_TRANSCRIPT_PATH,
    EXAMPLE_VIDEO_PATH,
    invoke_ffmpeg,
    require_program,
    run_tightcut,
)
from helpers.timelines import TIMELINE_SUFFIXES, make_plan_with_cuts
from tightcut.decisions.plan_editor import PlanEditor
from tightcut.models.download import ensure_model, load_model
from tightcut.models.registry import LANGUAGE_DETECTOR_SPEC, SEGMENTER_SPEC, get_parakeet_spec

OUTPUT_NAMES = [
    f"cut{suffix}" for suffix in (".mp4", ".json", ".srt", ".html", ".mp3", *TIMELINE_SUFFIXES)
]
API_SCRIPT = f"""
import tightcut
tightcut.edit("talk.mp4", {OUTPUT_NAMES}, offline=True, asr="whisper-base")
tightcut.align("a b c " * 9000, "a c d " * 9000)
"""
PREMIERE_SCRIPT = """
import json, os, threading, time
from tightcut_plugin import paths, watcher
directory = paths.get_plugin_directory("premiere")
threading.Thread(target=watcher.watch_job_directory, args=(directory,), daemon=True).start()
while not (directory / "watcher.json").exists():
    time.sleep(0.05)
(directory / "job-1.job").write_text(json.dumps({"source": os.path.abspath("talk.mp4")}))
result_path = directory / "job-1.done"
while not result_path.exists():
    time.sleep(0.05)
os._exit(1 if "error" in json.loads(result_path.read_text()) else 0)
"""
PYTHON_ARGUMENTS_BY_FRONT_END = {
    "command": [
        *("-m", "tightcut", "talk.mp4", "--offline", "--burn-captions"),
        *(f"--output={name}" for name in OUTPUT_NAMES),
    ],
    "api": ["-c", API_SCRIPT],
    "resolve": ["-m", "tightcut", "plugin", "resolve", "talk.mp4"],
    "premiere": ["-c", PREMIERE_SCRIPT],
}
MODIFYING_SYSCALLS = "creat|mkdir|mknod|rename|link|symlink|unlink|rmdir|truncate|f?chmod|f?chown"
TRACE_TIMEOUT_S = 600


def trace_python(arguments, root_directory):
    """Run Python with `arguments` under strace, in `root_directory`/work, and return the log."""
    work_directory = root_directory / "work"
    (work_directory / "temp").mkdir(parents=True)
    shutil.copy(EXAMPLE_VIDEO_PATH, work_directory)
    environment = os.environ | {
        "HOME": str(root_directory / "home"),
        "TMPDIR": str(work_directory / "temp"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    syscall_filter = f"trace=socket,connect,open,openat,/^({MODIFYING_SYSCALLS})(at2?)?$"
    with tempfile.TemporaryDirectory() as log_directory:
        options = ("-ffqy", "--seccomp-bpf", "-e", syscall_filter, "-o", f"{log_directory}/log")
        command = [require_program("strace"), *options, sys.executable, *arguments]
        subprocess.run(
            command, cwd=work_directory, env=environment, check=True, timeout=TRACE_TIMEOUT_S
        )
        log_paths = Path(log_directory).iterdir()
        return [line for path in log_paths for line in path.read_text().splitlines()]


def find_network_calls(log_lines):
    """Return the lines of the strace log `log_lines` that use an Internet socket."""
    return [line for line in log_lines if re.match(r"(socket|connect)\(.*AF_INET", line)]


def find_modified_paths(log_lines, root_directory):
    """Return the paths that the successful calls in `log_lines` created, changed or deleted."""
    paths = set()
    for line in log_lines:
        is_modifying = re.search(f"^({MODIFYING_SYSCALLS})|O_WRONLY|O_RDWR|O_CREAT", line)
        if is_modifying and "= -1" not in line:
            for base_directory, name in re.findall(r'(?:<([^>]*)>, )?"([^"]*)"', line):
                paths.add(Path(base_directory or root_directory / "work", name))
    return paths


def find_unexpected_paths(paths, root_directory):
    """Return those `paths` that are outside the working directory and tightcut's directories."""
    user_state_directory = Path(os.environ["TIGHTCUT_CACHE"]).parent
    allowed_directories = (root_directory / "work", user_state_directory, Path("/dev"))
    return {path for path in paths if not any(map(path.is_relative_to, allowed_directories))}


@pytest.mark.slow
@pytest.mark.parametrize("front_end", PYTHON_ARGUMENTS_BY_FRONT_END)
def test_offline_run_opens_no_connection_and_writes_no_unexpected_file(tmp_path, front_end):
    for spec in (get_parakeet_spec(), LANGUAGE_DETECTOR_SPEC, SEGMENTER_SPEC):
        load_model(str, ensure_model(spec))  # The first use writes to the models directory.
    log_lines = trace_python(PYTHON_ARGUMENTS_BY_FRONT_END[front_end], tmp_path)
    modified_paths = find_modified_paths(log_lines, tmp_path)
    assert modified_paths
    assert find_network_calls(log_lines) == []
    assert find_unexpected_paths(modified_paths, tmp_path) == set()


def test_trace_of_leaking_script_detects_socket_and_unexpected_file(tmp_path):
    script = "import os, socket; socket.socket(); os.mkdir(os.environ['HOME'])"
    log_lines = trace_python(["-c", script], tmp_path)
    modified_paths = find_modified_paths(log_lines, tmp_path)
    assert len(find_network_calls(log_lines)) == 1
    assert find_unexpected_paths(modified_paths, tmp_path) == {tmp_path / "home"}


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".mp3", ".m4a", ".flac", ".opus"])
@pytest.mark.parametrize("key", ["location", "com.apple.quicktime.location.ISO6709", "place"])
def test_render_of_geotagged_video_keeps_title_and_drops_location(
    barcode_video_path, tmp_path, key, suffix
):
    tag_options = ["-metadata", f"{key}=+48.8584+002.2945/", "-metadata", "title=Holiday"]
    if key != "location":
        tag_options += ["-movflags", "use_metadata_tags"]
    source_path = tmp_path / "phone.mov"
    invoke_ffmpeg("-i", barcode_video_path, "-c", "copy", *tag_options, source_path)
    assert b"48.8584" in source_path.read_bytes()
    render_path = tmp_path / f"cut{suffix}"

    api.save(make_plan_with_cuts(source_path, (1, 2)), render_path)

    assert b"Holiday" in render_path.read_bytes()
    assert not re.search(rb"48\.858|loci|\xa9xyz", render_path.read_bytes())


def remove_words(plan, word_range, method, directory):
    """Return a plan of the example without the words in `word_range`, removed by `method`."""
    if method == "review":
        editor = PlanEditor(plan)
        editor.cut_words(word_range)
        return editor.build_plan()
    if method == "cut":
        phrase = " ".join(plan.words[index].text for index in word_range)
        return api.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH, cut=[phrase])
    kept_texts = [
        word.text
        for index, word in enumerate(plan.words)
        if index not in word_range and not plan.cut_at(word.middle)
    ]
    text_path = directory / "script.txt"
    text_path.write_text(" ".join(kept_texts))
    return api.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH, text=text_path)


@pytest.mark.parametrize("method", ["cut", "text", "review"])
@pytest.mark.slow
def test_timelines_do_not_quote_words_that_the_user_removed(tmp_path, method):
    plan = api.edit(EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH)
    kept_indices = [index for index, word in enumerate(plan.words) if not plan.cut_at(word.middle)]
    candidate_ranges = (range(index, index + 5) for index in kept_indices[8:])
    word_range = next(indices for indices in candidate_ranges if set(indices) <= set(kept_indices))
    secret_word = max((plan.words[index].text for index in word_range), key=len).strip(".,")

    plan = remove_words(plan, word_range, method, tmp_path)
    assert all(plan.cut_at(plan.words[index].middle) for index in word_range)
    api.save(plan, tmp_path / "plan.json")
    timeline_paths = [tmp_path / f"cut{suffix}" for suffix in TIMELINE_SUFFIXES]
    output_options = [f"--output={path}" for path in (*timeline_paths, tmp_path / "cut.html")]
    result = run_tightcut("export", tmp_path / "plan.json", *output_options)

    for path in timeline_paths:
        assert "Cut " in path.read_text("utf-8")
        assert secret_word not in path.read_text("utf-8")
    assert "transcript and audio, with what was cut" in result.stderr
