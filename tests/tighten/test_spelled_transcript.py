"""Test that the editors, --cut and the search see a glossary's terms as well as what was heard."""

import pytest

from helpers.edit_cases import parse_marked_transcript, run_tightening
from tightcut.cuts.placement import create_cut_plan
from tightcut.export.captions.words import compute_output_words
from tightcut.media.footage_tracks import create_time_map
from tightcut.schema.settings import TighteningSettings
from tightcut.speech.glossary import apply_glossary_to_transcript
from tightcut.text.words import join_words
from tightcut.tighten.spelled_transcript import search_words


def create_transcript(text):
    """Return the transcript of `text`, corrected by a glossary of one term."""
    return apply_glossary_to_transcript(parse_marked_transcript(text), {"Supabase": []})


def tighten_to_captions(spoken_text, **options):
    """Return the captions of `spoken_text` after the glossary and an edit with `options`."""
    transcript = create_transcript(spoken_text)
    edit = run_tightening(transcript, TighteningSettings(offline=True, **options))
    plan = create_cut_plan(transcript, edit)
    return join_words(word.text for word in compute_output_words(plan, create_time_map(plan)))


@pytest.mark.parametrize("phrase", ["super base", "Supabase"])
def test_cut_matches_term_as_recognized_and_as_spelled(phrase):
    captions = tighten_to_captions("We use super base and super base's tools.", cut=(phrase,))
    assert captions == "We use and tools."


def test_retake_is_cut_with_all_words_of_its_term():
    captions = tighten_to_captions("We store it in super base. We store it in Superbase.")
    assert captions == "We store it in Supabase."


@pytest.mark.slow
def test_chat_model_reads_term_and_leaves_its_spelling(start_chat_server):
    server = start_chat_server()
    transcript = create_transcript("We like to use super base for all of our projects.")
    edit = run_tightening(transcript, TighteningSettings(base_url=server.url))
    assert "use Supabase for" in str(server.requests[0])
    assert not edit.deletions
    assert create_cut_plan(transcript, edit).words == transcript.words


def test_script_repunctuates_and_moves_term(tmp_path):
    path = tmp_path / "script.txt"
    script = "Then we deploy the whole site. We like to use Supabase!"
    path.write_text(script)
    spoken_text = "We like to use super base a lot. Then we deploy the whole site."
    assert tighten_to_captions(spoken_text, text=path) == script


@pytest.mark.parametrize("phrase", ["super base", "Supabase"])
def test_search_words_finds_term_once(phrase):
    hits = search_words(create_transcript("We use super base.").words, phrase, None)
    assert [(hit.word_range, hit.is_exact) for hit in hits] == [(range(2, 4), True)]
