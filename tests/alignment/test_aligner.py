"""Tests of `align` and `align_words` on labeled, generated and arbitrary texts."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers.alignment_cases import (
    find_misaligned_words,
    generate_zipf_text,
    inject_disfluencies,
    read_alignment_cases,
)
from helpers.common import require_shared_path
from tightcut import align
from tightcut.alignment.aligner import MAX_WORD_COUNT, align_words
from tightcut.errors import LimitExceededError

REQUIRED_CASES = read_alignment_cases(Path(__file__).with_name("required.txt"))
HARD_CASES = read_alignment_cases(Path(__file__).with_name("edits.txt"))
MAX_HARD_CASE_FAILURE_RATIO = 0.03
MAX_ERRORS_PER_1000_WORDS = 2

EDGE_CASE_WORDS = """
we We cut cut. the um, don't not no, twenty five hundred and 25% $3.5 million git hub
GitHub A P I API you know, con- — … ( 'em 我 们 三 百 えーと x.com . 0 ²
"""
EDGE_CASE_TEXTS = st.lists(st.sampled_from([*EDGE_CASE_WORDS.split(), "\n"]), max_size=16).map(
    " ".join
)
ARBITRARY_TEXTS = EDGE_CASE_TEXTS | st.text(max_size=30)


def find_dropped_words(old_text, new_text, **options):
    """Return the words of `old_text` that `align_words` drops for `new_text`, given `options`."""
    words = old_text.split()
    dropped_indices = align_words(words, new_text, **options).dropped_indices
    return [words[index] for index in sorted(dropped_indices)]


def list_failing_cases(cases):
    """Return those `cases` in which the aligner gets any word wrong."""
    return [case for case in cases if find_misaligned_words(case.marked_text, case.new_text)]


def list_negated_ranges(alignment):
    """Return the old ranges of the links of `alignment` that have lost a negation."""
    return [link.old_range for link in alignment.links if link.match_type == "negated"]


def remove_whitespace(text):
    """Return `text` without its whitespace."""
    return "".join(text.split())


@pytest.mark.parametrize(("kind", "marked_text", "new_text"), REQUIRED_CASES)
def test_align_required_case_has_no_errors(kind, marked_text, new_text):
    assert find_misaligned_words(marked_text, new_text) == []


@pytest.mark.slow
def test_align_hard_cases_rarely_fail():
    failing_cases = list_failing_cases(HARD_CASES)
    assert len(failing_cases) <= MAX_HARD_CASE_FAILURE_RATIO * len(HARD_CASES), failing_cases


def test_align_shared_cases_have_no_errors():
    cases = read_alignment_cases(require_shared_path("cases/edits.txt"))
    assert list_failing_cases(cases) == []


def test_align_cases_inside_long_text_have_no_errors():
    """A long text is split at anchors, which must not change the result of any case."""
    cases = [
        case
        for case in REQUIRED_CASES + HARD_CASES
        if case.kind in ("retake", "repair", "stutter", "aside") and not list_failing_cases([case])
    ]
    marked_pieces = []
    new_pieces = []
    for seed, case in enumerate(cases):
        separator = generate_zipf_text(40, seed)
        marked_pieces.append(f"{case.marked_text.rstrip('.')}. {separator}")
        new_pieces.append(f"{case.new_text.rstrip('.')}. {separator}")
    assert find_misaligned_words(" ".join(marked_pieces), " ".join(new_pieces)) == []


@pytest.mark.parametrize("podcast_number", [None, 10, 21, 26, 32, 4])
def test_align_with_injected_disfluencies_has_few_errors(podcast_number):
    if podcast_number is None:
        text = generate_zipf_text(8000)
    else:
        path = require_shared_path(f"data/text/podcasts/{podcast_number}.clean.txt")
        text = path.read_text(encoding="utf-8").strip()
    marked_text, new_text = inject_disfluencies(text, seed=1)
    error_count = len(find_misaligned_words(marked_text, new_text))
    assert error_count <= MAX_ERRORS_PER_1000_WORDS * len(marked_text.split()) / 1000


def test_align_cuts_passage_of_30000_words():
    intro = generate_zipf_text(30, seed=1)
    passage = generate_zipf_text(30_000, seed=2)
    outro = generate_zipf_text(30, seed=3)
    assert find_misaligned_words(f"{intro} [{passage}] {outro}", f"{intro} {outro} Bye.") == []


def test_align_with_long_retake_keeps_second_take():
    intro = generate_zipf_text(100, seed=1)
    passage = generate_zipf_text(300, seed=2)
    outro = generate_zipf_text(100, seed=3)
    second_take = passage.replace(" the ", " [um,] the ").replace(" of ", " of [you know] ")
    marked_text = f"{intro} [{passage}] {second_take} {outro}"
    assert find_misaligned_words(marked_text, f"{intro} {passage} {outro}") == []


def test_align_words_with_periodic_text_matches_without_ngram_anchors():
    old_words = generate_zipf_text(2500).split() * 8
    new_words = [word for index, word in enumerate(old_words) if index % 11 != 0]
    dropped_indices = align_words(old_words, " ".join(new_words)).dropped_indices
    assert len(old_words) - len(dropped_indices) >= 0.999 * len(new_words)


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_kept_count"),
    [
        pytest.param("", "", 0, id="empty"),
        pytest.param("", "a b", 0, id="no-old"),
        pytest.param("a b", "", 0, id="no-new"),
        pytest.param("...", "b", 1, id="no-words"),
        pytest.param("go " * 25_000, "go " * 9, 9, id="one-word"),
    ],
)
def test_align_words_with_degenerate_texts_keeps_expected_count(
    old_text, new_text, expected_kept_count
):
    dropped_words = find_dropped_words(old_text, new_text)
    assert len(old_text.split()) - len(dropped_words) == expected_kept_count


def test_align_with_unrelated_texts_has_few_exact_matches():
    alignment = align(generate_zipf_text(3000, seed=1), generate_zipf_text(3000, seed=2))
    assert [pair.how for pair in alignment.pairs].count("exact") < 450


def test_align_words_with_too_many_words_raises_limit_exceeded():
    with pytest.raises(LimitExceededError, match="2,000,000 words"):
        align_words(["a"] * (MAX_WORD_COUNT + 1), "a")


def test_align_with_thai_phrases_cuts_exactly_the_omitted_phrase():
    old_text = "สวัสดีครับ วันนี้อากาศดี ขอโทษ ไปกินข้าวกัน"
    ((start, end),) = align(old_text, "สวัสดีครับ วันนี้อากาศดี ไปกินข้าวกัน").cuts
    assert old_text[start:end] == "ขอโทษ"


def concatenate_words(words):
    """Return `words` as one text, without the space that ends a word before a Thai phrase."""
    return "".join(word.removesuffix(" ") for word in words)


@settings(max_examples=300)
@given(ARBITRARY_TEXTS, ARBITRARY_TEXTS)
@example("", "0 ก")
@example("0 ก", "")
def test_align_with_arbitrary_texts_returns_consistent_result(old_text, new_text):
    alignment = align(old_text, new_text)
    words = alignment.words

    offsets = [0, *(offset for cut in alignment.cuts for offset in cut), len(old_text)]
    assert offsets == sorted(offsets)
    assert concatenate_words(pair.new for pair in alignment.pairs) == remove_whitespace(new_text)

    cut_text = "".join(old_text[start:end] for start, end in alignment.cuts)
    dropped_text = concatenate_words(words.old_words[i] for i in sorted(words.dropped_indices))
    assert remove_whitespace(cut_text) == dropped_text
    for link in words.links:
        if link.match_type == "exact":
            assert words.dropped_indices.isdisjoint(link.old_range)

    assert align(old_text, old_text).cuts == []


@given(
    seed=st.integers(0, 5),
    deletions=st.lists(st.tuples(st.integers(0, 119), st.integers(1, 25))),
)
def test_align_words_with_only_deletions_keeps_exactly_remaining_words(seed, deletions):
    old_words = generate_zipf_text(120, seed).split()
    deleted_indices = set()
    for start, length in deletions:
        deleted_indices.update(range(start, start + length))
    new_words = [word for index, word in enumerate(old_words) if index not in deleted_indices]

    dropped_indices = align_words(old_words, " ".join(new_words)).dropped_indices

    kept_words = [word for index, word in enumerate(old_words) if index not in dropped_indices]
    expected_words = [word.lower().strip(".") for word in new_words]
    assert [word.lower().strip(".") for word in kept_words] == expected_words


def test_align_pairs_have_match_type_of_every_word():
    old_text = "Um, we do not run twenty five big tests on git hub or cooper netties."
    new_text = "We don't run 25 large test on GitHub or Kubernetes today."
    assert [(pair.new, pair.old, pair.how) for pair in align(old_text, new_text).pairs] == [
        ("We", "we", "exact"),
        ("don't", "do not", "contraction"),
        ("run", "run", "exact"),
        ("25", "twenty five", "number"),
        ("large", "big", "synonym"),
        ("test", "tests", "inflection"),
        ("on", "on", "exact"),
        ("GitHub", "git hub", "compound"),
        ("or", "or", "exact"),
        ("Kubernetes", "cooper netties.", "misheard"),
        ("today.", None, "added"),
    ]


def test_align_words_reports_respelling_only_for_same_spoken_words():
    old_text = "um we do not pay twenty five dollars for big cooper netties or forty cars"
    alignment = align_words(old_text.split(), "We don't pay $25 for large Kubernetes or 50 car.")
    respellings = {
        pair.new: pair.old for pair in alignment.pairs if pair.how in ("number", "misheard")
    }
    assert respellings == {"$25": "twenty five dollars", "Kubernetes": "cooper netties"}


def test_align_with_moved_sentence_keeps_and_reports_it():
    old_text = "Boil the pasta. Um. Grate the cheese and set the table for four."
    alignment = align(old_text, "Grate the cheese and set the table for four. Boil the pasta.")
    assert [old_text[start:end] for start, end in alignment.moved] == ["Boil the pasta."]
    assert [old_text[start:end] for start, end in alignment.cuts] == ["Um."]
    assert alignment.pairs[-1].how == "moved"


def test_align_words_with_omitted_negation_drops_it():
    assert find_dropped_words("Do not add the salt.", "Now add the salt.") == ["Do", "not"]


def test_align_words_with_negation_inside_kept_word_reports_it():
    alignment = align_words(["I", "don't", "like", "it."], "I do like it.")
    assert list_negated_ranges(alignment) == [range(1, 2)]


def test_align_words_with_reworded_negation_keeps_and_reports_it():
    alignment = align_words(["It", "is", "not", "cheap."], "It is costly.")
    assert alignment.dropped_indices == frozenset()
    assert list_negated_ranges(alignment) == [range(2, 4)]


@pytest.mark.parametrize(
    ("pauses", "expected_indices"),
    [([0, 0, 1, 0, 0, 1, 0], {2, 3, 4}), ([0, 0, 0, 1, 0, 0, 1], {3, 4, 5})],
)
def test_align_words_with_pauses_cuts_at_pauses(pauses, expected_indices):
    old_words = ["we", "saw", "red", "cars", "and", "red", "vans"]
    alignment = align_words(old_words, "we saw red vans", pauses=pauses)
    assert alignment.dropped_indices == expected_indices


def test_align_words_with_pauses_inside_rewrite_keeps_it():
    old_text = "It gets rid of twenty five bugs"
    assert find_dropped_words(old_text, "It eliminates 25 bugs", pauses=[1] * 7) == []


def test_align_words_with_multicharacter_chinese_words_drops_stutter():
    alignment = align_words(["这个", "这个", "功能", "用", "open", "ai"], "这个功能用OpenAI。")
    assert alignment.dropped_indices == {0}
    assert alignment.pairs[-1] == ("OpenAI。", "open ai", "compound", range(4, 6))


def test_align_words_in_german_keeps_um_as_word():
    old_text = "Ähm, wir treffen uns um drei"
    assert find_dropped_words(old_text, "Wir treffen uns gegen drei") == ["Ähm,"]


def test_align_with_synonym_file_identifies_rewritten_word(tmp_path):
    synonyms_path = tmp_path / "synonyms.txt"
    synonyms_path.write_text("couch, settee\n")
    marked_text = "We sold the couch [last spring] today."
    new_text = "We sold the settee today."
    assert find_misaligned_words(marked_text, new_text, synonyms=synonyms_path) == []
    assert find_misaligned_words(marked_text, new_text) == ["last", "spring"]


def test_align_with_short_texts_imports_neither_numba_nor_nltk():
    script = (
        "import sys, tightcut; tightcut.align('Um, we use git hub.', 'We use GitHub.').pairs;"
        "sys.exit('numba' in sys.modules or 'nltk' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
