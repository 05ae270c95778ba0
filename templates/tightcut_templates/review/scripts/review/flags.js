/** @file The list of what to check: the unresolved flags, and the plan's notes. */

import { createElement, getElement } from "dom";
import { resolveFlags } from "edits";
import { formatTimestamp } from "format";
import { activateFlag } from "navigation";
import { plan, state, subscribe } from "store";
import { findWordRange } from "timeline";
import { joinDisplayText } from "word-text";

/** @import { Flag } from "server-types" */

const MAX_QUOTED_WORD_COUNT = 6;

const flagList = getElement("flags");
const actionBar = createElement("div", { id: "flag-actions", className: "editing" });
/** @type {Map<Flag, { row: HTMLElement, button: HTMLElement }>} */
const elementsByFlag = new Map();

/** Create the list, and keep it up to date. */
export function initFlags() {
  for (const flag of plan.flags) {
    const button = createFlagButton(flag);
    const row = createElement("li", {}, button);
    elementsByFlag.set(flag, { row, button });
    flagList.append(row);
  }
  getElement("notes").append(...plan.notes.map((note) => createElement("li", {}, note)));
  subscribe(["edit"], renderUnresolvedFlags);
  subscribe(["activeFlag", "edit"], renderActiveFlag);
}

function renderUnresolvedFlags() {
  const unresolvedFlags = new Set(state.edit.unresolvedFlags);
  for (const [flag, { row }] of elementsByFlag) row.hidden = !unresolvedFlags.has(flag);
  const countButton = getElement("flag-count");
  countButton.hidden = unresolvedFlags.size === 0;
  countButton.textContent = `${unresolvedFlags.size} to check`;
  getElement("flag-section").hidden = unresolvedFlags.size === 0 && plan.notes.length === 0;
}

/** Highlight the active flag, and show the buttons that resolve it. */
function renderActiveFlag() {
  flagList.querySelector(".active")?.classList.remove("active");
  const flag = state.activeFlag;
  const elements = flag && elementsByFlag.get(flag);
  if (!elements) {
    actionBar.remove();
    return;
  }
  elements.button.classList.add("active");
  actionBar.replaceChildren();
  if (plan.suggested_cut_flag_kinds.includes(flag.kind)) {
    actionBar.append(...createResolveButtons(flag, { shouldCut: true }));
  }
  actionBar.append(...createResolveButtons(flag, { shouldCut: false }));
  elements.row.append(actionBar);
  elements.row.scrollIntoView({ block: "nearest" });
}

/** @param {Flag} flag */
function createFlagButton(flag) {
  const description = createElement("span", { dir: "auto" }, flag.note || flag.kind);
  const noteHasQuotation = flag.note.includes('"');
  if (!noteHasQuotation) description.append(createElement("small", {}, quoteFlagContext(flag)));
  const time = createElement(
    "time",
    { title: "Time in the recording" },
    formatTimestamp(flag.start),
  );
  return createElement("button", { onclick: () => activateFlag(flag) }, time, description);
}

/**
 * Return the words at or before `flag`, which distinguish it from others with the same note.
 * @param {Flag} flag
 */
function quoteFlagContext(flag) {
  const [startIndex, stopIndex] = findWordRange(flag);
  if (startIndex < stopIndex) {
    const quoteStopIndex = Math.min(stopIndex, startIndex + MAX_QUOTED_WORD_COUNT);
    return `“${joinDisplayText([startIndex, quoteStopIndex])}”`;
  }
  if (startIndex === 0) return "";
  const quoteStartIndex = Math.max(0, startIndex - MAX_QUOTED_WORD_COUNT);
  return `After “${joinDisplayText([quoteStartIndex, startIndex])}”`;
}

/**
 * Return a button that resolves `flag` and, if its kind has several flags, one that resolves all.
 * @param {Flag} flag
 * @param {{ shouldCut: boolean }} options
 */
function createResolveButtons(flag, options) {
  const verb = options.shouldCut ? "Cut" : "Dismiss";
  const buttons = [createElement("button", { onclick: () => resolveFlags([flag], options) }, verb)];
  const similarFlags = state.edit.unresolvedFlags.filter(({ kind }) => kind === flag.kind);
  if (similarFlags.length > 1) {
    const onclick = () => resolveFlags(similarFlags, options);
    const label = `${verb} all ${similarFlags.length} like it`;
    buttons.push(createElement("button", { onclick }, label));
  }
  return buttons;
}
