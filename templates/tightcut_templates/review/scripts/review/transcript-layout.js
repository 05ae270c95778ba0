/** @file Arranges the paragraphs in playback order, with their times, speakers and chapters. */

import { createElement, getElement } from "dom";
import { formatTimestamp } from "format";
import { plan, state, subscribe } from "store";

/** @import { WordRange } from "server-types" */

/**
 * @typedef {object} Paragraph
 * @property {WordRange} wordRange
 * @property {HTMLElement} element The container of the words, which transcript.js fills.
 * @property {string} [renderKey] Identifies the current content of `element`.
 */

// The browser lays out only the chunks that are in view.
const PARAGRAPHS_PER_CHUNK = 20;
const { words } = plan;

const wordsContainer = getElement("words");
/** @type {Paragraph[]} */
let paragraphs = [];
let layoutKey = "";

/** Lay out the paragraphs, now and after each change. */
export function initTranscriptLayout() {
  subscribe(["edit"], updateLayout);
}

/** Return the paragraphs in the order in which the page shows them. */
export function getParagraphs() {
  return paragraphs;
}

/** Rebuild the layout if the playback order, the chapters or the speakers have changed. */
function updateLayout() {
  const { play_word_ranges: blocks, chapters, speakers } = state.edit;
  const titlesByWordIndex = new Map(chapters.map((chapter) => [chapter.word_index, chapter.title]));
  const newLayoutKey = JSON.stringify([blocks, [...titlesByWordIndex], speakers]);
  if (newLayoutKey === layoutKey) return;
  layoutKey = newLayoutKey;

  // A paragraph with the same words is reused, so that they need not be rendered again.
  const oldParagraphs = new Map(
    paragraphs.map((paragraph) => [paragraph.wordRange.join(), paragraph]),
  );
  paragraphs = splitIntoParagraphs(blocks, titlesByWordIndex.keys()).map(
    (wordRange) => oldParagraphs.get(wordRange.join()) ?? createParagraph(wordRange),
  );
  renderChunks(titlesByWordIndex);
}

/**
 * Return the word range of each paragraph of `blocks`, in order. Each chapter starts a paragraph.
 * @param {WordRange[]} blocks
 * @param {Iterable<number>} chapterStartIndices
 * @returns {WordRange[]}
 */
function splitIntoParagraphs(blocks, chapterStartIndices) {
  // Without words, one empty paragraph contains the chips of the cuts.
  if (words.length === 0) return [[0, 0]];
  const boundaries = [
    ...new Set([0, ...plan.paragraph_start_indices, ...blocks.flat(), ...chapterStartIndices]),
  ];
  boundaries.sort((left, right) => left - right);
  /** @type {WordRange[]} */
  const wordRanges = boundaries.slice(1).map((stopIndex, index) => [boundaries[index], stopIndex]);
  return blocks.flatMap(([blockStart, blockStop]) =>
    wordRanges.filter(([startIndex]) => blockStart <= startIndex && startIndex < blockStop),
  );
}

/**
 * @param {WordRange} wordRange
 * @returns {Paragraph}
 */
function createParagraph(wordRange) {
  return { wordRange, element: createElement("p", { dir: "auto" }) };
}

/**
 * Distribute the paragraphs and the chapter titles `titlesByWordIndex` over chunk elements.
 * @param {Map<number, string>} titlesByWordIndex
 */
function renderChunks(titlesByWordIndex) {
  // A reused chunk keeps its height while it is out of view, so the scroll position is stable.
  const chunks = [...wordsContainer.children];
  for (const chunk of chunks) chunk.replaceChildren();

  let previousStopIndex = 0;
  for (const [paragraphIndex, paragraph] of paragraphs.entries()) {
    const chunkIndex = Math.floor(paragraphIndex / PARAGRAPHS_PER_CHUNK);
    chunks[chunkIndex] ??= createElement("div");
    const chunk = chunks[chunkIndex];
    const [startIndex, stopIndex] = paragraph.wordRange;
    if (startIndex !== previousStopIndex) chunk.append(createMoveBoundary(startIndex));

    const title = titlesByWordIndex.get(startIndex);
    if (title !== undefined) chunk.append(createElement("h3", { dir: "auto" }, title));

    const section = createSection(paragraph);
    const speakerIndex = words[startIndex]?.speaker_index;
    const isNewSpeaker = speakerIndex !== words[previousStopIndex - 1]?.speaker_index;
    if (speakerIndex !== undefined && (isNewSpeaker || title !== undefined)) {
      section.prepend(createSpeakerLabel(speakerIndex));
    }
    chunk.append(section);
    previousStopIndex = stopIndex;
  }

  for (const chunk of chunks) {
    if (!chunk.hasChildNodes()) chunk.remove();
    else if (!chunk.isConnected) wordsContainer.append(chunk);
  }
}

/**
 * Return an element that contains `paragraph` and a button with its start time.
 * @param {Paragraph} paragraph
 */
function createSection(paragraph) {
  const [startIndex] = paragraph.wordRange;
  const startS = words[startIndex]?.start ?? 0;
  const timeButton = createElement(
    "button",
    { tabIndex: -1, dataset: { seekTime: String(startS) } },
    formatTimestamp(startS),
  );
  const margin = createElement("div", { className: "margin" }, timeButton);
  return createElement("section", {}, margin, paragraph.element);
}

/** @param {number} speakerIndex */
function createSpeakerLabel(speakerIndex) {
  return createElement(
    "b",
    { className: "speaker", dir: "auto", dataset: { speaker: String(speakerIndex) } },
    state.edit.speakers[speakerIndex],
  );
}

/**
 * Return the divider that shows that playback jumps to the word at `wordIndex`.
 * @param {number} wordIndex
 */
function createMoveBoundary(wordIndex) {
  const resetButton = createElement(
    "button",
    { className: "editing", dataset: { command: "resetOrder" } },
    "Back to the recorded order",
  );
  const label = `From ${formatTimestamp(words[wordIndex].start)}`;
  return createElement("div", { className: "move-boundary" }, label, resetButton);
}
