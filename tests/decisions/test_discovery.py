"""Tests that a new run loses no change in an earlier plan, and takes none from other recordings."""

import json
import random
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import msgspec
import pytest

import tightcut as api
from helpers.common import EXAMPLE_TRANSCRIPT_PATH, EXAMPLE_VIDEO_PATH, invoke_ffmpeg
from helpers.decision_plans import get_cut_word_indices
from tightcut.decisions.layout import apply_layout_changes, move_words
from tightcut.errors import ProtectedFileError
from tightcut.export.captions.words import compute_output_words
from tightcut.media.footage_tracks import create_time_map
from tightcut.pipeline import outputs as pipeline_outputs
from tightcut.schema.plan import ChapterMark
from tightcut.schema.plan_file import read_plan, write_plan
from tightcut.service.changes import Change
from tightcut.service.session import ReviewSession
from tightcut.support.paths import get_cache_directory

KILLED_EXIT_STATUS = 9
# Runs an edit that exits abruptly just before its file operation number `kill_index`.
KILLED_RUN_SCRIPT = f"""
import itertools, os, sys, tightcut
media_path, plan_path, transcript_path, kill_index = sys.argv[1:]
operation_counter = itertools.count()
def exit_at_file_operation(event, arguments):
    if event in ("os.rename", "os.link", "os.chmod", "os.remove"):
        if next(operation_counter) == int(kill_index):
            os._exit({KILLED_EXIT_STATUS})
sys.addaudithook(exit_at_file_operation)
tightcut.edit(media_path, plan_path, force=True, transcript=transcript_path, cache=False)
"""
FILE_TIME_RESOLUTION_S = 0.02


@pytest.fixture(scope="module")
def recordings_directory(tmp_path_factory):
    """Return a directory with a.wav and b.wav, two recordings with the same words and times."""
    directory = tmp_path_factory.mktemp("recordings")
    for file_name, volume in (("a.wav", 1), ("b.wav", 0.9)):
        options = ["-ar", 16000, "-af", f"volume={volume}"]
        invoke_ffmpeg("-i", EXAMPLE_VIDEO_PATH, *options, directory / file_name)
    return directory


@pytest.fixture
def media_path(recordings_directory, tmp_path):
    """Return a copy of a.wav in a directory of its own."""
    return shutil.copy(recordings_directory / "a.wav", tmp_path / "a.wav")


def get_default_plan_path(media_path):
    """Return the path that the plan of `media_path` has unless the user names one."""
    return media_path.with_suffix(".tight.json")


def run_edit(media_path, plan_path=None, **options):
    """Edit `media_path` with --force and `options` into `plan_path`, or into its default plan."""
    plan_path = plan_path or get_default_plan_path(media_path)
    return api.edit(
        media_path, plan_path, force=True, transcript=EXAMPLE_TRANSCRIPT_PATH, **options
    )


def submit_change(session, action, word_index=None):
    """Submit "cut" or "restore" of the word at `word_index`, or "undo", to `session`."""
    fields = {"action": action}
    if word_index is not None:
        fields["word_range"] = (word_index, word_index + 1)
    session.submit_change(msgspec.convert(fields, Change), session.get_revision().edition_token)


def review_plan(plan_path, *changes, media_paths=()):
    """Apply `changes`, each an action and a word index, in a review of `plan_path`."""
    with closing(ReviewSession(plan_path, media_paths=media_paths)) as session:
        for action, word_index in changes:
            submit_change(session, action, word_index)


@contextmanager
def edit_plan_json(plan_path):
    """Yield the JSON data of `plan_path`, and save it after the block as a text editor would."""
    data = json.loads(plan_path.read_bytes())
    yield data
    time.sleep(FILE_TIME_RESOLUTION_S)  # The edit must be dated after any earlier change.
    plan_path.write_text(json.dumps(data), encoding="utf-8")


class ProjectSimulator:
    """Performs random user actions on one recording, and tracks their expected effect.

    Attributes:
        media_path: The current path of the recording.
        plan_paths: The current paths of its plans.
        expected_cut_indices: The words that a new run must cut.
    """

    def __init__(self, media_path, rng, monkeypatch):
        self.media_path = media_path
        self._rng = rng
        self._monkeypatch = monkeypatch
        first_plan = run_edit(media_path)
        self.plan_paths = {get_default_plan_path(media_path)}
        self.expected_cut_indices = get_cut_word_indices(first_plan)
        # With few words to choose from, the changes often conflict.
        self._editable_indices = rng.sample(range(len(first_plan.words)), 5)

    def toggle_word_in_review(self):
        """Cut or restore a word in a review of one of the plans."""
        plan_path, word_index, is_cut = self._choose_plan_and_word()
        if is_cut:
            review_plan(plan_path, ("restore", word_index), media_paths=[self.media_path])
            self.expected_cut_indices.discard(word_index)
        else:
            review_plan(plan_path, ("cut", word_index), media_paths=[self.media_path])
            self.expected_cut_indices.add(word_index)

    def cut_word_by_hand(self):
        """Add a cut of a word to the JSON of one of the plans."""
        plan_path, word_index, is_cut = self._choose_plan_and_word()
        if is_cut:
            return
        with edit_plan_json(plan_path) as data:
            word = data["words"][word_index]
            data["cuts"].append({"start": word["start"], "end": word["end"]})
        self.expected_cut_indices.add(word_index)

    def run_and_verify(self):
        """Edit the recording again, and assert that the new plan cuts the expected words."""
        run_edit(self.media_path)
        plan_path = get_default_plan_path(self.media_path)
        self.plan_paths.add(plan_path)
        assert get_cut_word_indices(read_plan(plan_path)) == self.expected_cut_indices

    def run_with_concurrent_review(self):
        """Change a plan in a review after a run has read it, but before the run writes its own."""

        def export_after_review(*arguments, **options):
            patch.undo()
            self.toggle_word_in_review()
            return pipeline_outputs.export_outputs(*arguments, **options)

        with self._monkeypatch.context() as patch:
            patch.setattr(pipeline_outputs, "export_outputs", export_after_review)
            self.run_and_verify()

    def run_and_kill(self):
        """Start a run that is killed at one of its first file operations."""
        plan_path = get_default_plan_path(self.media_path)
        arguments = [self.media_path, plan_path, EXAMPLE_TRANSCRIPT_PATH, self._rng.randrange(5)]
        command = [sys.executable, "-c", KILLED_RUN_SCRIPT, *map(str, arguments)]
        assert subprocess.run(command, check=False).returncode in (0, KILLED_EXIT_STATUS)
        if plan_path.exists():
            self.plan_paths.add(plan_path)

    def rename_recording(self):
        """Give the recording a new name, which also changes its default plan path."""
        new_path = self.media_path.with_stem(f"take{self._rng.randrange(10**9)}")
        self.media_path = self.media_path.rename(new_path)

    def move_plan(self):
        """Move one of the plans into a new subdirectory."""
        plan_path, _, _ = self._choose_plan_and_word()
        directory = self.media_path.parent / f"done{self._rng.randrange(10**9)}"
        directory.mkdir()
        self.plan_paths.remove(plan_path)
        self.plan_paths.add(plan_path.rename(directory / plan_path.name))

    def clear_cache(self):
        """Delete the cache directory, which includes the index of plans."""
        shutil.rmtree(get_cache_directory(), ignore_errors=True)

    def _choose_plan_and_word(self):
        """Return a plan's path, a word index, and whether that plan cuts that word."""
        plan_path = self._rng.choice(sorted(self.plan_paths))
        word_index = self._rng.choice(self._editable_indices)
        return plan_path, word_index, word_index in get_cut_word_indices(read_plan(plan_path))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_edit_after_random_history_has_exactly_the_decisions_of_its_recording(
    recordings_directory, tmp_path, monkeypatch, seed
):
    rng = random.Random(seed)
    shutil.copytree(recordings_directory, tmp_path, dirs_exist_ok=True)
    projects = [ProjectSimulator(tmp_path / name, rng, monkeypatch) for name in ("a.wav", "b.wav")]
    automatic_cut_indices = set(projects[0].expected_cut_indices)
    frequent_actions = [
        ProjectSimulator.toggle_word_in_review,
        ProjectSimulator.cut_word_by_hand,
        ProjectSimulator.run_and_verify,
        ProjectSimulator.run_with_concurrent_review,
        ProjectSimulator.rename_recording,
        ProjectSimulator.move_plan,
    ]
    actions = frequent_actions * 4
    actions += [ProjectSimulator.run_and_kill] * 2
    actions.append(ProjectSimulator.clear_cache)

    for action in rng.sample(actions, len(actions)):
        action(rng.choice(projects))

    for project in projects:
        project.run_and_verify()
        for plan_path in project.plan_paths:
            plan_path.unlink()
        assert get_cut_word_indices(run_edit(project.media_path)) == automatic_cut_indices


def test_edit_finds_plan_in_unrelated_directory_and_names_it(media_path, tmp_path_factory):
    distant_plan_path = tmp_path_factory.mktemp("distant") / "episode.json"
    run_edit(media_path, distant_plan_path)
    review_plan(distant_plan_path, ("cut", 4))

    plan = run_edit(media_path)

    assert 4 in get_cut_word_indices(plan)
    assert plan.notes[-1] == f"Changes of yours carried over from {distant_plan_path}: 1."


@pytest.mark.slow
def test_edit_over_changed_plan_takes_nothing_from_other_version(media_path):
    long_plan_path = media_path.with_name("long.json")
    short_plan_path = media_path.with_name("short.json")
    run_edit(media_path, long_plan_path)
    run_edit(media_path, short_plan_path)
    review_plan(long_plan_path, ("cut", 4))
    review_plan(short_plan_path, ("cut", 22))

    plan = run_edit(media_path, long_plan_path)

    assert get_cut_word_indices(plan) & {4, 22} == {4}
    [note] = [note for note in plan.notes if note.startswith("Not carried over")]
    assert str(short_plan_path) in note


def test_edit_after_undo_does_not_restore_change_from_its_copy(media_path):
    reviewed_plan_path = media_path.with_name("first.json")
    run_edit(media_path, reviewed_plan_path)
    with closing(ReviewSession(reviewed_plan_path)) as session:
        submit_change(session, "cut", 4)
        assert 4 in get_cut_word_indices(run_edit(media_path))
        submit_change(session, "undo")
        assert 4 not in get_cut_word_indices(run_edit(media_path))


def test_edit_with_conflicting_instruction_and_decision_applies_the_newer(media_path):
    plan_path = get_default_plan_path(media_path)
    phrase = " ".join(word.text for word in run_edit(media_path).words[4:7])

    review_plan(plan_path, ("cut", 5), ("restore", 5))
    assert get_cut_word_indices(run_edit(media_path, cut=[phrase])) >= {4, 5, 6}

    review_plan(plan_path, ("restore", 5))
    assert get_cut_word_indices(run_edit(media_path, cut=[phrase])) & {4, 5, 6} == {4, 6}


def test_edit_keeps_hand_written_play_order_and_chapters(media_path):
    plan_path = get_default_plan_path(media_path)
    first_plan = run_edit(media_path)
    last_words = range(len(first_plan.words) - 5, len(first_plan.words))
    write_plan(move_words(first_plan, last_words, 0, cut_context=None), plan_path)
    with edit_plan_json(plan_path) as data:
        data["chapter_marks"] = [{"start": 0, "title": "Mine"}]
    play_order = read_plan(plan_path).play_order

    new_plans = [
        run_edit(media_path, style="tight", chapters=True),
        run_edit(media_path),
        run_edit(media_path, media_path.with_name("other.json")),
    ]

    for plan in new_plans:
        assert plan.play_order == play_order
        assert plan.chapters == (ChapterMark(0, "Mine"),)
        assert "Also kept as you left them: order, chapters." in plan.notes
    output_words = compute_output_words(new_plans[-1], create_time_map(new_plans[-1]))
    assert output_words[0].text == first_plan.words[last_words.start].text


@pytest.mark.slow
def test_forced_edit_over_changed_plan_of_other_recording_raises_protected_file(
    media_path, recordings_directory
):
    plan_path = get_default_plan_path(media_path)
    plan = apply_layout_changes(run_edit(media_path), chapters=(ChapterMark(0, "Mine"),))
    write_plan(plan, plan_path)
    with pytest.raises(ProtectedFileError, match=plan_path.name):
        run_edit(recordings_directory / "b.wav", plan_path)


def test_forced_edit_keeps_hand_edited_fast_forward_until_user_deletes_it(media_path):
    plan_path = get_default_plan_path(media_path)
    fast_forward = [{"start": 5, "end": 9, "speed": 4}]
    run_edit(media_path)
    with edit_plan_json(plan_path) as data:
        data["fast_forward"] = fast_forward

    for _ in range(2):
        plan = run_edit(media_path)
        assert json.loads(plan_path.read_bytes())["fast_forward"] == fast_forward
        assert "Also kept as you left them: speed-ups." in plan.notes

    with edit_plan_json(plan_path) as data:
        del data["fast_forward"]
    assert run_edit(media_path).speed_changes == ()


def test_forced_edit_keeps_user_keys_of_replaced_plan(media_path):
    plan_path = get_default_plan_path(media_path)
    run_edit(media_path)
    with edit_plan_json(plan_path) as data:
        data["client"] = {"name": "Episode 4"}
        data["words"][3]["checked"] = True
        data["cuts"].append({"start": 5, "end": 6, "why": "the dog barks"})

    run_edit(media_path)
    plan = run_edit(media_path)

    data = json.loads(plan_path.read_bytes())
    assert data["client"] == {"name": "Episode 4"}
    assert data["words"][3]["checked"] is True
    [annotated_cut] = [cut for cut in data["cuts"] if "why" in cut]
    assert annotated_cut["why"] == "the dog barks"
    assert annotated_cut["start"] <= 5.5 < annotated_cut["end"]
    assert not any(note.startswith("Not carried over") for note in plan.notes)


@pytest.mark.slow
def test_forced_edit_reports_user_key_whose_item_no_longer_exists(media_path):
    plan_path = get_default_plan_path(media_path)
    run_edit(media_path)
    with edit_plan_json(plan_path) as data:
        data["client"] = "Ann"
        data["flags"] = [{"start": 1, "end": 2, "kind": "mine", "note": "", "owner": "Bo"}]

    plan = run_edit(media_path)

    [note] = [note for note in plan.notes if note.startswith("Not carried over")]
    assert '"owner"' in note
    assert '"client"' not in note


def test_forced_edit_takes_user_keys_only_from_plans_that_it_replaces(media_path):
    plan_paths = [media_path.with_name(f"{name}.json") for name in ("first", "second", "third")]
    run_edit(media_path, plan_paths)
    for plan_path in plan_paths:
        with edit_plan_json(plan_path) as data:
            data[plan_path.stem] = True

    run_edit(media_path, plan_paths[:2])

    keys = json.loads(plan_paths[0].read_bytes()).keys()
    assert keys & {"first", "second", "third"} == {"first", "second"}
