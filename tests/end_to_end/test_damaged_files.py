"""A damaged file is either read or rejected with an error, quickly and in little memory.

The environment variable FUZZ_ROUNDS sets the number of mutations of each sample file.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import traceback
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

import tightcut as api
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH
from helpers.mutations import mutate_bytes, mutate_json, mutate_xml
from helpers.timelines import ROUGH_XML_PATH, TIMELINE_SUFFIXES, make_plan_with_cuts
from tightcut.cuts.protected_spans import apply_protected_spans
from tightcut.decisions.discovery import load_editable_plan
from tightcut.errors import UnsupportedOutputError
from tightcut.run.summary import summarize_plan
from tightcut.speech.formats.read import read_transcript
from tightcut.tighten.script.script_reader import read_script
from tightcut.timelines.read import read_sequence

ROUND_COUNT = int(os.environ.get("FUZZ_ROUNDS", "40"))
ROUND_TIMEOUT_S = 20
MAX_MEMORY_BYTES = 3 * 2**30
# Cues that repeat a line and underline the word that is being spoken.
HIGHLIGHTED_CUES = (
    "0\n00:00:00,000 --> 00:00:01,000\nAnn: <u>A</u> b-\nc\n\n"
    "1\n00:00:01,000 --> 00:00:02,000\nAnn: A <u>b-\nc</u>\n\n"
)
EXPORTED_SAMPLE_NAMES = ["cut.srt", "cut.vtt", "cut.otio", "cut.xml", "cut.fcpxml", "plan.json"]
SAMPLE_NAMES = [
    *EXPORTED_SAMPLE_NAMES,
    *("highlighted.srt", "words.json", "a.docx", "rough.xml", "rich.fcpxml"),
    *("otio.plan.json", "xml.plan.json", "fcpxml.plan.json"),
]


@pytest.fixture(scope="module")
def sample_directory(create_recording, tmp_path_factory):
    """A directory with an intact file for each of SAMPLE_NAMES, and their media."""
    directory = tmp_path_factory.mktemp("samples")
    shutil.copy(create_recording(duration_s=20), directory / "talk.mov")
    shutil.copy(create_recording(None, 20, name="a.wav"), directory / "lav 1.wav")
    shutil.copy(ROUGH_XML_PATH, directory)
    shutil.copy(ROUGH_XML_PATH.with_name("rich.fcpxml"), directory)
    shutil.copy(EXAMPLE_TRANSCRIPT_PATH, directory / "words.json")
    (directory / "highlighted.srt").write_text(HIGHLIGHTED_CUES * 3)
    with zipfile.ZipFile(directory / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", "<d><p><t>This is it.</t></p></d>" + " " * 99)
    plan = api.edit(
        EXAMPLE_VIDEO_PATH, transcript=EXAMPLE_TRANSCRIPT_PATH, cut=["the"], cache=False
    )
    api.save(plan, *(directory / name for name in EXPORTED_SAMPLE_NAMES))
    for name in ("cut.otio", "rough.xml", "rich.fcpxml"):
        footage, _ = read_sequence(directory / name)
        sequence_plan = make_plan_with_cuts(footage, (0.4, 0.8), words=plan.words[:9])
        api.save(sequence_plan, directory / f"{name.partition('.')[2]}.plan.json")
    return directory


def process_file(path, allowed_export_error):
    """Read `path` as its name implies, and export a plan or timeline to every text format.

    An export may fail with the class `allowed_export_error`. Returns how many succeeded.
    """
    if path.suffix == ".docx":
        read_script(path)
        return None
    if path.suffix in (".srt", ".vtt") or path.name.endswith("words.json"):
        read_transcript(path)
        return None
    if path.suffix == ".json":
        plan = load_editable_plan(path)
    else:
        footage, protected_spans = read_sequence(path)
        plan = make_plan_with_cuts(footage, (0.4, 0.8), (3, 3.4))
        plan = apply_protected_spans(plan, protected_spans)
    suffixes = [*TIMELINE_SUFFIXES, ".json"]
    if plan.words:
        suffixes.append(".srt")
    export_count = 0
    for suffix in suffixes:
        with suppress(allowed_export_error):
            api.save(plan, path.with_name(f"{path.name}.out{suffix}"), force=True)
            export_count += 1
    path.with_name(f"{path.name}.out.json").unlink(missing_ok=True)
    summarize_plan(plan, path, ())
    return export_count


def fuzz_sample(sample_path):
    """Process mutations of `sample_path`, and return the unexpected errors by their location."""
    import resource  # Windows lacks this module.

    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    # The intact sample may fail only in a format that cannot represent it, such as an EDL.
    export_count = process_file(sample_path, UnsupportedOutputError)
    assert export_count is None or export_count >= 3

    data = sample_path.read_bytes()
    mutate_structure = {b"{": mutate_json, b"<": mutate_xml}.get(data[:1], mutate_bytes)
    damaged_path = sample_path.with_name(f"damaged.{sample_path.name}")
    errors_by_location = {}
    for seed in range(ROUND_COUNT):
        mutate = mutate_bytes if seed % 5 == 0 else mutate_structure
        damaged_path.write_bytes(mutate(data, random.Random(seed)))
        signal.alarm(ROUND_TIMEOUT_S)  # The signal ends the process.
        try:
            with suppress(api.TightcutError):
                process_file(damaged_path, api.TightcutError)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            location = f"{Path(frame.filename).name}:{frame.lineno}"
            errors_by_location.setdefault(location, f"seed {seed}: {error!r:.90}")
    return errors_by_location


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs limits on a process")
@pytest.mark.parametrize("sample_name", SAMPLE_NAMES)
def test_damaged_file_is_read_or_rejected_within_limits(sample_directory, sample_name):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, __file__, sample_directory / sample_name]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr[-1000:]
    assert json.loads(result.stdout) == {}


if __name__ == "__main__":
    print(json.dumps(fuzz_sample(Path(sys.argv[1]))))
