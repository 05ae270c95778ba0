"""The stage that divides the edited speech into chapters."""

from msgspec.structs import replace

from tightcut.export.captions.words import compute_output_words
from tightcut.export.composition import create_composition
from tightcut.schema.plan import ChapterMark, Plan
from tightcut.schema.settings import TighteningSettings
from tightcut.schema.transcript import Transcript
from tightcut.tighten.strategy import generate_chapters

# Added to a chapter's output time, so that a time at a join maps to the segment after the join.
_CHAPTER_START_MARGIN_S = 0.001


def add_chapters(automatic_plan: Plan, decided_plan: Plan, settings: TighteningSettings) -> Plan:
    """Return `automatic_plan` with chapters for the words that `decided_plan` keeps.

    `decided_plan` has the user's decisions too, so no title is made from a word that they cut, and
    no such word is sent to the chat model for this.
    """
    time_map = create_composition(decided_plan).time_map
    output_words = tuple(compute_output_words(decided_plan, time_map))
    output_transcript = Transcript(language=decided_plan.language, words=output_words)
    chapters, note = generate_chapters(output_transcript, float(time_map.duration), settings)
    marks = []
    for chapter in chapters:
        source_start_s = time_map.to_source_time(chapter.start_s + _CHAPTER_START_MARGIN_S)
        marks.append(ChapterMark(round(source_start_s, 3), chapter.title))
    notes = (*automatic_plan.notes, note) if note else automatic_plan.notes
    return replace(automatic_plan, chapters=tuple(marks), notes=notes)
