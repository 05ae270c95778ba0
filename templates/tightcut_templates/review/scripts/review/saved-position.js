/** @file Restores the playhead and the scroll position after the page is reloaded. */

import { getElement } from "dom";
import { seek } from "player";
import { bisect } from "spans";
import { state } from "store";

/** @typedef {{ playheadS: number, topParagraphIndex: number }} Position */

const STORAGE_KEY = `position ${location.pathname}`;

/** Restore any stored position, and store the position when the page is left. */
export function initSavedPosition() {
  restorePosition();
  addEventListener("pagehide", storePosition);
}

function restorePosition() {
  const positionJson = sessionStorage.getItem(STORAGE_KEY);
  if (!positionJson) return;
  /** @type {Position} */
  const { playheadS, topParagraphIndex } = JSON.parse(positionJson);
  if (playheadS > 0) seek(playheadS);
  if (topParagraphIndex > 0) findParagraphSections()[topParagraphIndex]?.scrollIntoView();
}

function storePosition() {
  const sections = findParagraphSections();
  const viewTopPx = getElement("transcript").getBoundingClientRect().top;
  const topParagraphIndex = bisect(
    sections.length,
    (index) => sections[index].getBoundingClientRect().bottom > viewTopPx,
  );
  /** @type {Position} */
  const position = { playheadS: state.playheadS, topParagraphIndex };
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(position));
}

/** Return the current element around each paragraph. A change of the layout replaces them all. */
function findParagraphSections() {
  return getElement("words").querySelectorAll("section");
}
