/** @file Formats times, counts and sizes for display. */

const SECONDS_PER_MINUTE = 60;
const SECONDS_PER_HOUR = 3600;
// A time that is a whole second but for a rounding error must not show the previous second.
const ROUNDING_TOLERANCE_S = 1e-6;
const BYTES_PER_MEGABYTE = 1e6;
const BYTES_PER_GIGABYTE = 1e9;

/** @type {Intl.DateTimeFormat | undefined} Created on first use, since that is slow. */
let dateTimeFormat;

/**
 * Return `timeS`, rounded down, as "M:SS" or "H:MM:SS".
 * @param {number} timeS
 */
export function formatTimestamp(timeS) {
  const totalSeconds = Math.floor(timeS + ROUNDING_TOLERANCE_S);
  const hours = Math.floor(totalSeconds / SECONDS_PER_HOUR);
  const minutes = Math.floor((totalSeconds % SECONDS_PER_HOUR) / SECONDS_PER_MINUTE);
  const seconds = totalSeconds % SECONDS_PER_MINUTE;
  if (hours === 0) return `${minutes}:${padToTwoDigits(seconds)}`;
  return `${hours}:${padToTwoDigits(minutes)}:${padToTwoDigits(seconds)}`;
}

/**
 * Return `durationS` as seconds with `decimalCount` decimals or, from one minute, as a timestamp.
 * @param {number} durationS
 * @param {number} [decimalCount]
 */
export function formatDuration(durationS, decimalCount = 1) {
  if (durationS < SECONDS_PER_MINUTE) return `${durationS.toFixed(decimalCount)}s`;
  return formatTimestamp(durationS);
}

/**
 * Return `fraction` as a percentage, rounded down so that unfinished work never shows 100%.
 * @param {number} fraction
 */
export function formatPercentage(fraction) {
  return `${Math.floor(fraction * 100)}%`;
}

/**
 * Return `count` with thousands separators.
 * @param {number} count
 */
export function formatCount(count) {
  return count.toLocaleString("en");
}

/**
 * Return `count` followed by the regular `noun`, in the singular or the plural.
 * @param {number} count
 * @param {string} noun
 */
export function formatQuantity(count, noun) {
  return count === 1 ? `1 ${noun}` : `${formatCount(count)} ${noun}s`;
}

/**
 * Return `sizeBytes` in megabytes or gigabytes.
 * @param {number} sizeBytes
 */
export function formatFileSize(sizeBytes) {
  if (sizeBytes >= BYTES_PER_GIGABYTE) return `${(sizeBytes / BYTES_PER_GIGABYTE).toFixed(1)} GB`;
  const megabytes = sizeBytes / BYTES_PER_MEGABYTE;
  return `${megabytes.toFixed(megabytes < 10 ? 1 : 0)} MB`;
}

/**
 * Return the date and time of `unixTimeS` in the user's locale.
 * @param {number} unixTimeS
 */
export function formatDateTime(unixTimeS) {
  dateTimeFormat ??= new Intl.DateTimeFormat(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return dateTimeFormat.format(unixTimeS * 1000);
}

/** @param {number} value */
function padToTwoDigits(value) {
  return String(value).padStart(2, "0");
}
