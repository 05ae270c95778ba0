/** @file The panel that lists the takes of a line, so that the user can keep a different one. */

import { fetchJson } from "api";
import { auditionRange } from "audition";
import { createElement, getElement } from "dom";
import { formatDuration, formatTimestamp } from "format";
import { goToWord } from "navigation";
import { submitChange } from "saving";
import { clearSelection, createWordSelection } from "selection";
import { setState, state, subscribe } from "store";
import { countCutWords, countWords } from "timeline";
import { showErrorToast, showToast } from "toast";
import { wordElements } from "transcript";
import { joinDisplayText } from "word-text";

/** @import { Take, TakeGroup } from "server-types" */

const AUDITION_LEAD_IN_S = 0.1;
const AUDITION_LEAD_OUT_S = 0.2;

const panel = getElement("takes");

/** Load the takes from the server, and keep the panel up to date. */
export function initTakes() {
  fetchJson("takes").then((takeGroups) => setState({ takeGroups }), showErrorToast);
  subscribe(["activeTakeGroup", "edit"], renderPanel);
  subscribe(["activeTakeGroup"], goToActiveTakeGroup);
}

/** Show the next group of takes, after the active group or else after the playhead. */
export function stepToNextTakeGroup() {
  const takeGroup = findNextTakeGroup() ?? null;
  setState({ activeTakeGroup: takeGroup });
  if (takeGroup) return;
  const hasTakes = state.takeGroups.length > 0;
  showToast(hasTakes ? "No more alternate takes" : "No line has alternate takes");
}

/** @returns {TakeGroup | undefined} */
function findNextTakeGroup() {
  const { takeGroups, activeTakeGroup, playheadS } = state;
  if (activeTakeGroup) return takeGroups[takeGroups.indexOf(activeTakeGroup) + 1];
  const nextGroup = takeGroups.find(
    (takes) => getTakeSpan(takes[takes.length - 1]).end > playheadS,
  );
  return nextGroup ?? takeGroups[0];
}

function goToActiveTakeGroup() {
  if (!state.activeTakeGroup) return;
  clearSelection();
  const [startIndex] = state.activeTakeGroup[0].word_range;
  goToWord(startIndex);
  wordElements[startIndex].scrollIntoView({ block: "start" });
}

/** Show the active group, and keep the keyboard focus on the button at the same position. */
function renderPanel() {
  const takes = state.activeTakeGroup;
  /** @type {(Element | null)[]} */
  const oldButtons = [...panel.querySelectorAll("button")];
  const focusedIndex = oldButtons.indexOf(document.activeElement);
  panel.hidden = !takes;
  if (!takes) return;
  const rows = takes.map((_, takeIndex) => createTakeRow(takes, takeIndex));
  getElement("takes-title").textContent = `${takes.length} takes of this line`;
  getElement("takes-list").replaceChildren(...rows);
  panel.querySelectorAll("button")[focusedIndex]?.focus();
}

/**
 * Return the row for the take at `takeIndex` of `takes`, with buttons to play it and to keep it.
 * @param {TakeGroup} takes
 * @param {number} takeIndex
 */
function createTakeRow(takes, takeIndex) {
  const take = takes[takeIndex];
  const takeNumber = takeIndex + 1;
  const otherTakes = takes.filter((otherTake) => otherTake !== take);
  const isKept = isMostlyKept(take);
  const isOnlyKeptTake = isKept && !otherTakes.some(isMostlyKept);
  const keepButton = createElement("button", {
    ariaLabel: `Keep take ${takeNumber}`,
    ariaPressed: String(isOnlyKeptTake),
    textContent: isOnlyKeptTake ? "Kept" : "Keep",
    onclick: () => keepTake(take, takeNumber, otherTakes),
  });
  const playButton = createPlayButton(take, takeNumber);
  return createElement("li", { className: isKept ? "kept" : "" }, playButton, keepButton);
}

/**
 * @param {Take} take
 * @param {number} takeNumber
 */
function createPlayButton(take, takeNumber) {
  const { start, end } = getTakeSpan(take);
  const details = [`Take ${takeNumber}`, formatTimestamp(start), formatDuration(end - start)];
  if (take.is_unfinished) details.push("breaks off");
  const playTake = () =>
    auditionRange(start - AUDITION_LEAD_IN_S, end + AUDITION_LEAD_OUT_S, { shouldSkipCuts: false });
  return createElement(
    "button",
    { title: "Hear it", onclick: playTake },
    createElement("small", {}, details.join(" · ")),
    createElement("span", { dir: "auto" }, joinDisplayText(take.word_range)),
  );
}

/**
 * Keep `take`, which the user knows by its `takeNumber`, and cut `otherTakes`.
 * @param {Take} take
 * @param {number} takeNumber
 * @param {Take[]} otherTakes
 */
function keepTake(take, takeNumber, otherTakes) {
  submitChange(
    () => ({
      action: "keep_take",
      word_range: take.word_range,
      disfluency_indices: take.disfluency_indices,
      other_word_ranges: otherTakes.map((otherTake) => otherTake.word_range),
    }),
    () => `Kept take ${takeNumber}`,
  );
}

/**
 * Return whether at least half of the words of `take` are kept.
 * @param {Take} take
 */
function isMostlyKept(take) {
  return countCutWords(take.word_range) <= countWords(take.word_range) / 2;
}

/** @param {Take} take */
function getTakeSpan(take) {
  return createWordSelection(...take.word_range);
}
