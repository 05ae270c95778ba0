/** @file Finds a phrase among the words that are kept, and replaces it in the captions. */

import { getErrorMessage, postJson } from "api";
import { getElement } from "dom";
import { goToWord } from "navigation";
import { hasSaveError, submitChange, waitForPendingChanges } from "saving";
import { selectWords } from "selection";
import { plan, state, subscribe } from "store";
import { countWords } from "timeline";
import { showErrorToast, showToast } from "toast";
import { highlightWords } from "transcript-highlights";
import { joinDisplayText } from "word-text";

/** @import { SearchResult } from "server-types" */

const TYPING_DEBOUNCE_MS = 120;
// A longer selection is not copied into the search field.
const MAX_PREFILL_WORD_COUNT = 5;
const TRAILING_PUNCTUATION_PATTERN = /\p{P}+$/u;

const panel = getElement("search");
const phraseInput = getElement("search-phrase", HTMLInputElement);
const replacementInput = getElement("search-replacement", HTMLInputElement);
/** @type {SearchResult[]} The exact matches come first, and the similar ones follow. */
let matches = [];
let currentMatchIndex = 0;
/** Resolves when all searches that were requested so far have finished. */
let searchQueue = Promise.resolve();
/** @type {number | undefined} Defined while typed text has not been searched for yet. */
let debounceTimeoutId;

/** Listen for input in the search panel, and search again after each change. */
export function initSearch() {
  phraseInput.addEventListener("input", () => {
    clearTimeout(debounceTimeoutId);
    debounceTimeoutId = setTimeout(searchFromPlayhead, TYPING_DEBOUNCE_MS);
  });
  replacementInput.addEventListener("input", renderMatches);
  panel.addEventListener("keydown", handleKeyDown);
  subscribe(["edit"], () => {
    if (!panel.hidden) refreshMatches();
  });
  subscribe(["takeGroups"], renderMatches);
}

/** Open the search panel, and search for the selected words if there are only a few. */
export function openSearch() {
  if (plan.words.length === 0) return;
  const wordRange = state.selection?.wordRange;
  if (wordRange && countWords(wordRange) <= MAX_PREFILL_WORD_COUNT) {
    phraseInput.value = joinDisplayText(wordRange).replace(TRAILING_PUNCTUATION_PATTERN, "");
  }
  panel.hidden = false;
  phraseInput.focus();
  phraseInput.select();
  searchFromPlayhead();
}

/** Close the search panel, and select the current match so that it can be edited. */
export function closeSearch() {
  const currentMatch = matches[currentMatchIndex];
  panel.hidden = true;
  getElement("transcript").focus({ preventScroll: true });
  matches = [];
  renderMatches();
  if (currentMatch) selectWords(...currentMatch.word_range);
}

/**
 * Go to the match at `offset` from the current one, wrapping around at either end.
 * @param {-1 | 0 | 1} offset
 */
export async function stepToMatch(offset) {
  await searchQueue;
  if (matches.length === 0) return;
  currentMatchIndex = (currentMatchIndex + offset + matches.length) % matches.length;
  goToWord(getStartIndex(matches[currentMatchIndex]));
  renderMatches();
}

/** Replace the current match, and go to the next one. */
export async function replaceCurrentMatch() {
  await waitForCurrentMatches();
  const match = matches[currentMatchIndex];
  if (!match) return;
  const wordIndex = getStartIndex(match);
  if (!(await replaceMatches([match], wordIndex))) return;

  // If the match has disappeared, the next one already has its index.
  await searchQueue;
  const stillMatches = matches[currentMatchIndex]?.word_range[0] === wordIndex;
  stepToMatch(stillMatches ? 1 : 0);
}

/** Replace all exact matches. */
export async function replaceAllMatches() {
  await waitForCurrentMatches();
  const exactMatches = matches.filter((match) => match.is_exact);
  if (exactMatches.length > 0) await replaceMatches(exactMatches, null);
}

/** @param {KeyboardEvent} event */
function handleKeyDown({ key, shiftKey, target, isComposing }) {
  if (isComposing) return;
  if (key === "Escape") {
    closeSearch();
  } else if (key === "Enter" && target === replacementInput) {
    replaceCurrentMatch();
  } else if (key === "Enter" && target === phraseInput) {
    if (debounceTimeoutId === undefined) stepToMatch(shiftKey ? -1 : 1);
    else searchFromPlayhead();
  }
}

/** Search, and go to the first match after the playhead. Exact matches take precedence. */
async function searchFromPlayhead() {
  clearTimeout(debounceTimeoutId);
  debounceTimeoutId = undefined;
  await refreshMatches();
  const nextIndex = matches.findIndex(
    (match) =>
      match.is_exact === matches[0].is_exact &&
      plan.words[getStartIndex(match)].end > state.playheadS,
  );
  currentMatchIndex = Math.max(0, nextIndex);
  await stepToMatch(0);
}

/** Fetch and show the matches of the phrase, after any earlier search has finished. */
function refreshMatches() {
  searchQueue = searchQueue.then(async () => {
    const results = await postJson("search", { text: phraseInput.value }).catch((error) => {
      showErrorToast(error);
      return [];
    });
    matches = panel.hidden ? [] : results;
    if (currentMatchIndex >= matches.length) currentMatchIndex = 0;
    renderMatches();
  });
  return searchQueue;
}

/** Wait until the matches reflect all typed text and all submitted changes. */
async function waitForCurrentMatches() {
  if (debounceTimeoutId !== undefined) await searchFromPlayhead();
  await waitForPendingChanges();
  await searchQueue;
}

/**
 * Replace `targetMatches` in the captions, and report how many of them changed.
 * @param {SearchResult[]} targetMatches
 * @param {number | null} matchWordIndex The first word of the only target, or null for all.
 * @returns {Promise<boolean>} False if there is no replacement text, or it could not be saved.
 */
async function replaceMatches(targetMatches, matchWordIndex) {
  const replacement = replacementInput.value.trim();
  if (!replacement) return false;
  const oldTexts = targetMatches.map((match) => joinDisplayText(match.word_range));
  const revision = await submitChange(() => ({
    action: "replace_phrase",
    phrase: phraseInput.value,
    text: replacement,
    match_word_index: matchWordIndex,
  }));
  if (revision === null && hasSaveError()) return false;

  const newTexts = targetMatches.map((match) => joinDisplayText(match.word_range));
  const replacedCount = newTexts.filter((text, index) => text !== oldTexts[index]).length;
  const skippedCount = targetMatches.length - replacedCount;
  const sentences = [replacedCount > 0 ? `Replaced ${replacedCount}.` : "Nothing was replaced."];
  if (skippedCount > 0) {
    sentences.push(`${skippedCount} left: the same already, or with a cut inside.`);
  }
  if (getElement("search-glossary", HTMLInputElement).checked) {
    sentences.push(await addGlossaryTerm(replacement));
  }
  showToast(sentences.join(" "), { revision });
  return true;
}

/**
 * Add `term` to the user's glossary, and return a sentence that reports the result.
 * @param {string} term
 */
async function addGlossaryTerm(term) {
  try {
    const fileName = await postJson("glossary", { text: term });
    return `“${term}” is in ${fileName}.`;
  } catch (error) {
    return `Not added to the glossary: ${getErrorMessage(error)}`;
  }
}

/** Highlight the matches, and update the panel's count and buttons. */
function renderMatches() {
  const wordRanges = matches.map((match) => match.word_range);
  const exactCount = matches.filter((match) => match.is_exact).length;
  highlightWords("exact-match", wordRanges.slice(0, exactCount));
  highlightWords("similar-match", wordRanges.slice(exactCount));
  highlightWords("current-match", wordRanges.slice(currentMatchIndex, currentMatchIndex + 1));
  getElement("search-count").textContent = formatMatchPosition(exactCount);

  const hasMatches = matches.length > 0;
  const hasReplacement = replacementInput.value.trim() !== "";
  const replaceAllButton = getElement("replaceAll", HTMLButtonElement);
  replaceAllButton.textContent = exactCount > 1 ? `Replace all ${exactCount}` : "Replace all";
  replaceAllButton.disabled = exactCount === 0 || !hasReplacement;
  getElement("replaceMatch", HTMLButtonElement).disabled = !hasMatches || !hasReplacement;
  getElement("previousMatch", HTMLButtonElement).disabled = !hasMatches;
  getElement("nextMatch", HTMLButtonElement).disabled = !hasMatches;
}

/**
 * Return the position of the current match among the `exactCount` exact or the similar matches.
 * @param {number} exactCount
 */
function formatMatchPosition(exactCount) {
  if (matches.length === 0) return phraseInput.value.trim() ? "Not found" : "";
  if (currentMatchIndex < exactCount) return `${currentMatchIndex + 1} of ${exactCount}`;
  return `${currentMatchIndex - exactCount + 1} of ${matches.length - exactCount} similar`;
}

/** @param {SearchResult} match */
function getStartIndex(match) {
  return match.word_range[0];
}
