/**
 * @file The text of words, as it was transcribed and as the user corrected it.
 *
 * A corrected spelling can cover several words. The first of them has the whole text, and the
 * others have an empty spelling.
 */

import { plan, state } from "store";
import { countCutWords } from "timeline";

/** @import { WordRange } from "server-types" */

const { words } = plan;

/**
 * Return the range of the words that share a spelling with the word at `wordIndex`, and therefore
 * act as one word. Without such a spelling, the range contains only that word.
 * @param {number} wordIndex
 * @returns {WordRange}
 */
export function expandToSpelling(wordIndex) {
  return findSpellingRange(wordIndex) ?? [wordIndex, wordIndex + 1];
}

/**
 * Return the text to show for the word at `wordIndex`, with any correction applied.
 * @param {number} wordIndex
 */
export function getDisplayText(wordIndex) {
  const { spellings } = state.edit;
  if (wordIndex in spellings && findSpellingRange(wordIndex)) return spellings[wordIndex];
  return words[wordIndex].text;
}

/**
 * Return the text of `wordRange`, with any corrections applied.
 * @param {WordRange} wordRange
 */
export function joinDisplayText(wordRange) {
  return joinWords(wordRange, getDisplayText);
}

/**
 * Return the text of `wordRange` as it was transcribed.
 * @param {WordRange} wordRange
 */
export function joinTranscribedText(wordRange) {
  return joinWords(wordRange, (wordIndex) => words[wordIndex].text);
}

/**
 * Return the range of the spelling that covers the word at `wordIndex`, or null if there is none.
 * A spelling applies only while all of its words are kept.
 * @param {number} wordIndex
 * @returns {WordRange | null}
 */
function findSpellingRange(wordIndex) {
  const { spellings } = state.edit;
  let startIndex = wordIndex;
  while (spellings[startIndex] === "") startIndex -= 1;
  if (!spellings[startIndex]) return null;
  let stopIndex = wordIndex + 1;
  while (spellings[stopIndex] === "") stopIndex += 1;
  return countCutWords([startIndex, stopIndex]) === 0 ? [startIndex, stopIndex] : null;
}

/**
 * Concatenate the result of `getText` for each word in `wordRange`, with spaces where they belong.
 * @param {WordRange} wordRange
 * @param {(wordIndex: number) => string} getText
 */
function joinWords([startIndex, stopIndex], getText) {
  const texts = words.slice(startIndex, stopIndex).map((word, offset) => {
    const text = getText(startIndex + offset);
    return text && !word.is_unspaced ? ` ${text}` : text;
  });
  return texts.join("").trim();
}
