"""Read the user's glossary of names and terms, from a list, a table or a Word document."""

import csv
import html
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from tightcut.errors import InvalidTextError, LimitExceededError
from tightcut.text.documents import STYLE_TAG_PATTERN, read_document
from tightcut.text.phonetics import compute_phonetic_similarity
from tightcut.text.vocabulary import get_measured_rarity
from tightcut.text.words import split_normalized_words

# Each term, with the misspellings that the user gave for it.
type Glossary = Mapping[str, Sequence[str]]

MAX_TERM_COUNT = 10_000
MAX_GLOSSARY_BYTES = 8 * 2**20  # Leaves 800 bytes for each term and its explanation.

_TABLE_SUFFIXES = (".csv", ".tsv")
_TABLE_DELIMITERS = "\t;,|"
_MAX_HEADER_ROW_COUNT = 10  # Titles and empty rows may precede the header.
# The words that identify a column, in the languages whose users are most likely to have one.
_VARIANT_HEADERS = frozenset(
    split_normalized_words(
        "heard misheard wrong incorrect mistake error misspelling misspellings misspelled sounds "
        "soundslike recognized recognised transcribed from find original falsch gehört entendu"
    )
)
_CORRECT_HEADERS = frozenset(
    split_normalized_words(
        "correct corrected correction right replace replacement to should richtig"
    )
)
_TERM_HEADERS = frozenset(
    split_normalized_words(
        "term terms word words name names surname phrase spelling begriff terme término termo"
    )
)
_OTHER_HEADERS = frozenset(
    split_normalized_words(
        "id no nr number note notes comment comments description definition meaning category type "
        "role pronunciation date count email company first last full as be like with glossary "
        "beschreibung"
    )
)
_ALL_HEADERS = _VARIANT_HEADERS | _CORRECT_HEADERS | _TERM_HEADERS | _OTHER_HEADERS

# Indentation, and a bullet, a number or a check box. Word's "o" is one only before a tab.
_BULLET_PATTERN = re.compile(
    r"\s*(?:(?:[^\w\s#\"]|\(?\d{1,5}(?:\.\d+)*[.)]|\(?[a-z][.)]|\[[ x]\])\s+|o\t|[•·▪◦]\s*)*"
)
_COMMENT_PATTERN = re.compile(r"(?:^|\s)#.*|^sep=.$|\s\([^()]*\)?|（[^（）]*）?")
_PAIR_SEPARATOR_PATTERN = re.compile(r"--?>|==?>|[→⇒➔➜\uf0e0\uf0e8]|=")
_LABEL_SEPARATOR_PATTERN = re.compile(r":(?:\s|$)|：|\s[-–—]\s")
_TERM_SEPARATOR_PATTERN = re.compile("[,;，、；]")
# The phonetic similarity, from 0 to 1, of a misspelling and its term if "=" lies between them.
_MIN_PAIR_SIMILARITY = 0.6
# If nothing marks two terms as a pair, they must be too long and similar for a coincidence.
_MIN_UNMARKED_PAIR_SIMILARITY = 0.85
_MIN_UNMARKED_VARIANT_CHARACTERS = 8
# English words that are more frequent than this, such as "guest", are labels and not names.
_MAX_LABEL_RARITY = 5.6


class _Entry(NamedTuple):
    """A term, and the misspellings that the user gave for it."""

    term: str
    variants: Sequence[str] = ()


class _Columns(NamedTuple):
    """The indices of a table's columns of terms, and of its columns of misspellings."""

    term_indices: Sequence[int]
    variant_indices: Sequence[int]


def read_glossary(path: Path | None) -> Glossary:
    """Return the distinct terms in the glossary at `path` in order, or none if `path` is None.

    Bullets, headings, labels, comments and explanations are ignored. A line may list several
    terms, or a misspelling and its term.

    Raises:
        InvalidTextError: The file has no terms. See also `read_document`.
        LimitExceededError: The file exceeds `MAX_TERM_COUNT` or `MAX_GLOSSARY_BYTES`.
    """
    if path is None:
        return {}
    text = read_document(path, max_bytes=MAX_GLOSSARY_BYTES, as_rows=True)
    text = html.unescape(STYLE_TAG_PATTERN.sub("", text))
    glossary: dict[str, list[str]] = {}
    try:
        for entry in _iter_entries(text, is_table=path.suffix.lower() in _TABLE_SUFFIXES):
            glossary.setdefault(entry.term, []).extend(entry.variants)
            if len(glossary) > MAX_TERM_COUNT:
                raise LimitExceededError(
                    f"{path} has over {MAX_TERM_COUNT:,} terms, the limit.", hint="Shorten it."
                )
    except csv.Error as error:
        raise InvalidTextError(
            f"The glossary {path} is not a valid table: {error}.",
            hint="Write one term on each line.",
        ) from error
    if not glossary:
        raise InvalidTextError(f"The glossary {path} has no terms.", hint="Write one on each line.")
    return glossary


def _iter_entries(text: str, *, is_table: bool) -> Iterator[_Entry]:
    """Yield the entries of the glossary `text`. With `is_table`, a table needs no header."""
    first_lines = list(islice(io.StringIO(text), _MAX_HEADER_ROW_COUNT))
    delimiter = max(_TABLE_DELIMITERS, key=lambda mark: sum(mark in line for line in first_lines))
    for row_index, cells in enumerate(_parse_rows(first_lines, delimiter)):
        is_comma_list = not is_table and delimiter in ",;"
        if _is_header(cells, is_comma_list=is_comma_list) and (columns := _find_columns(cells)):
            rows = _parse_rows(io.StringIO(text), delimiter)
            if not is_table:  # In a list, terms may precede the table.
                yield from _iter_list_entries(first_lines[:row_index])
            for row in islice(rows, row_index + 1, None):
                yield from _parse_table_row(row, columns)
            return
    if is_table:
        rows = _parse_rows(io.StringIO(text), delimiter)
        yield from _iter_list_entries("\t".join(cells) for cells in rows)
    else:
        yield from _iter_list_entries(text.splitlines())


def _parse_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _is_header(cells: Sequence[str], *, is_comma_list: bool) -> bool:
    """Return whether `cells` name several columns.

    Half of them must have familiar names. All must if `is_comma_list`: if they may be a list of
    terms, such as "Word, Excel".
    """
    are_headers = [_has_only_header_words(cell) for cell in cells if cell.strip()]
    if len(are_headers) <= 1:
        return False
    return all(are_headers) if is_comma_list else 2 * sum(are_headers) >= len(are_headers)


def _has_only_header_words(text: str) -> bool:
    return _ALL_HEADERS.issuperset(_split_header(text))


def _split_header(text: str) -> list[str]:
    return split_normalized_words(text.replace("_", " "))


def _find_columns(header: Sequence[str]) -> _Columns | None:
    """Return the columns that the cells of `header` name, or None if none of them has terms."""

    def find_indices(names: frozenset[str]) -> list[int]:
        return [index for index, cell in enumerate(header) if names & {*_split_header(cell)}]

    variant_indices = find_indices(_VARIANT_HEADERS)
    correct_indices = sorted({*find_indices(_CORRECT_HEADERS)} - {*variant_indices})
    term_indices = sorted({*find_indices(_TERM_HEADERS)} - {*variant_indices, *correct_indices})
    if correct_indices:
        return _Columns(correct_indices, variant_indices or term_indices)
    return _Columns(term_indices, variant_indices) if term_indices else None


def _parse_table_row(cells: Sequence[str], columns: _Columns) -> Iterator[_Entry]:
    """Yield the entries in the `columns` of `cells`. A single cell is read as a line of a list."""
    if len(cells) == 1:
        yield from _parse_line(cells[0])
        return

    def parse_cells(indices: Sequence[int]) -> list[str]:
        return _split_terms(",".join(cells[index] for index in indices if index < len(cells)))

    for term in parse_cells(columns.term_indices):
        yield _Entry(term, parse_cells(columns.variant_indices))


def _iter_list_entries(lines: Iterable[str]) -> Iterator[_Entry]:
    """Yield the entries of `lines`, except for a title and a heading above indented lines."""
    for line_index, (line, next_line) in enumerate(pairwise(chain(lines, [""]))):
        if line_index < _MAX_HEADER_ROW_COUNT and _has_only_header_words(line):
            continue
        is_above_indented = not line[:1].isspace() and next_line[:1].isspace()
        if not (is_above_indented and _is_common_phrase(line)):
            yield from _parse_line(line)


def _parse_line(line: str) -> list[_Entry]:
    """Return the entries on one `line` of a list, or of a table whose columns are unknown."""
    content = _COMMENT_PATTERN.sub("", _BULLET_PATTERN.sub("", line, count=1).strip())
    if separator := _PAIR_SEPARATOR_PATTERN.search(content):
        variants = _split_terms(content[: separator.start()])
        terms = _split_terms(content[separator.end() :])
        if variants and terms and _is_pair(variants, terms[0], is_arrow=separator[0] != "="):
            return [_Entry(terms[0], variants)]
        content = content[: separator.start()]

    label, *values = _LABEL_SEPARATOR_PATTERN.split(content)
    cells = [terms for cell in label.split("\t") if (terms := _split_terms(cell))]
    if not cells or (values and not any(map(str.strip, values))):
        return []  # It is empty, or a heading.
    terms, *other_cells = cells
    other_terms = [term for cell in other_cells for term in cell]
    other_terms += _split_terms(",".join(values))
    if pair := _find_unmarked_pair([*terms, *other_terms]):
        return [pair]
    names = list(filter(_is_name, other_terms))
    is_label = bool(values and names) and _is_common_phrase(label)
    return list(map(_Entry, names if is_label else terms + names))


def _split_terms(text: str) -> list[str]:
    """Return the terms that `text` lists, without quotation marks, emphasis or remarks."""
    entries = _TERM_SEPARATOR_PATTERN.split(_COMMENT_PATTERN.sub("", text))
    terms = (_strip_enclosing_marks(" ".join(entry.split())) for entry in entries)
    return [term for term in terms if any(map(str.isalpha, term))]


def _strip_enclosing_marks(term: str) -> str:
    """Return `term` without quotation marks and emphasis. The star of "A*" is neither."""
    term = term.strip('"“”„«»`| ')
    return term.strip("*'‘’") if term.startswith(("*", "'", "‘")) else term


def _is_pair(variants: Sequence[str], term: str, *, is_arrow: bool) -> bool:
    """Return whether `variants` are misspellings of `term`, and not terms that it explains."""
    is_longer = len(term.split()) > max(len(variant.split()) for variant in variants)
    if (is_longer and term.split()[-1].islower()) or (term.islower() and _is_common_phrase(term)):
        return False
    return is_arrow or _compute_similarity(variants[0], term) >= _MIN_PAIR_SIMILARITY


def _find_unmarked_pair(terms: Sequence[str]) -> _Entry | None:
    """Return an entry if `terms` are a term and a misspelling of it in lower case."""
    variants = [term for term in terms if term.islower()]
    names = [term for term in terms if not term.islower()]
    if len(variants) != 1 or len(names) != 1 or len(variants[0]) < _MIN_UNMARKED_VARIANT_CHARACTERS:
        return None
    is_similar = _compute_similarity(variants[0], names[0]) >= _MIN_UNMARKED_PAIR_SIMILARITY
    return _Entry(names[0], variants) if is_similar else None


def _compute_similarity(variant: str, term: str) -> float:
    return compute_phonetic_similarity(variant.split(), term.split()).phonetic_score


def _is_name(text: str) -> bool:
    """Return whether `text`, which follows a term or a label, is a name and not an explanation."""
    first_word, *other_words = text.split()
    if other_words and (first_word.islower() or other_words[-1].islower()):
        return False
    return not _is_common_phrase(text)


def _is_common_phrase(text: str) -> bool:
    """Return whether all words of `text` are frequent in English."""
    rarities = (get_measured_rarity(word, "en") for word in split_normalized_words(text))
    return all(rarity is not None and rarity < _MAX_LABEL_RARITY for rarity in rarities)
