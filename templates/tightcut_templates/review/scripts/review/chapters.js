/** @file The list of chapters, in which the user can add, rename and remove them. */

import { createElement, getElement } from "dom";
import { createListRenderer, createNameInput, setSavedName } from "editable-list";
import { formatTimestamp } from "format";
import { goToTime } from "navigation";
import { submitChange } from "saving";
import { plan, state, subscribe } from "store";
import { findWordIndexAt } from "timeline";

/** @import { ListRow } from "editable-list" */
/** @import { ChapterView } from "server-types" */

const NEW_CHAPTER_TITLE = "New chapter";

const chapterList = getElement("chapters");

/** Show the chapters, now and after each change. */
export function initChapters() {
  const renderChapters = createListRenderer(chapterList, createChapterRow);
  subscribe(["edit"], () => {
    const { chapters } = state.edit;
    renderChapters(chapters);
    getElement("chapter-note").textContent = listWarnings(chapters).join(" ");
  });
}

/** Add a chapter at the sentence of the selection or the playhead, and select its title. */
export async function addChapter() {
  const timeS = state.selection?.start ?? state.playheadS;
  const startS = plan.words[findWordIndexAt(timeS)]?.start ?? timeS;
  const oldStartTimes = new Set(state.edit.chapters.map((chapter) => chapter.start));
  const revision = await submitChange(
    () => ({ action: "set_chapter", start_s: startS, title: NEW_CHAPTER_TITLE, is_new: true }),
    () => "Added a chapter",
  );
  if (revision === null) return;
  const newIndex = state.edit.chapters.findIndex(
    (chapter) => !oldStartTimes.has(chapter.start) && chapter.title === NEW_CHAPTER_TITLE,
  );
  chapterList.querySelectorAll("input")[newIndex]?.select();
}

/**
 * @param {ChapterView} initialChapter
 * @returns {ListRow<ChapterView>}
 */
function createChapterRow(initialChapter) {
  let currentChapter = initialChapter;
  const timeButton = createElement("button", {
    className: "time",
    title: "Time in the result",
    onclick: () => goToTime(currentChapter.start),
  });
  const titleInput = createNameInput("Title of the chapter", (title) =>
    setChapterTitle(currentChapter, title),
  );
  const removeButton = createElement("button", {
    className: "icon editing",
    ariaLabel: "Remove the chapter",
    title: "Remove",
    textContent: "×",
    onclick: () => setChapterTitle(currentChapter, ""),
  });
  const element = createElement("li", {}, timeButton, titleInput, removeButton);
  return {
    element,
    update(chapter) {
      currentChapter = chapter;
      setSavedName(titleInput, chapter.title);
      timeButton.textContent = formatTimestamp(chapter.output_start_s);
      element.classList.toggle("short", !chapter.is_long_enough);
    },
  };
}

/**
 * Set the `title` of `chapter`. An empty title removes the chapter.
 * @param {ChapterView} chapter
 * @param {string} title
 */
function setChapterTitle(chapter, title) {
  return submitChange(
    () => ({ action: "set_chapter", start_s: chapter.start, title }),
    () => (title ? `The chapter is now “${title}”` : `Removed the chapter “${chapter.title}”`),
  );
}

/**
 * Return a sentence for each of YouTube's rules that `chapters` violate.
 * @param {ChapterView[]} chapters
 */
function listWarnings(chapters) {
  const validCount = chapters.filter((chapter) => chapter.is_long_enough).length;
  const warnings = [];
  if (validCount < chapters.length) {
    warnings.push(`A chapter under ${plan.min_chapter_duration_s} s is left out.`);
  }
  if (chapters.length > 0 && validCount < plan.min_chapter_count) {
    warnings.push(`YouTube needs ${plan.min_chapter_count} chapters or more.`);
  }
  return warnings;
}
