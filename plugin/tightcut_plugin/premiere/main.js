// Connects the panel's controls to the job logic in tighten.js.

const { tightenSelection } = require("./tighten.js");

/** @type {import("./tighten.js").Host} */
const host = {
  ppro: require("premierepro"),
  fs: require("fs"),
  shell: require("uxp").shell,
  installation: require("./installation.js"),
  getTimeS: () => Date.now() / 1000,
  sleep: (durationS) => new Promise((resolve) => setTimeout(resolve, durationS * 1000)),
};

let isCancelRequested = false;

/** @param {string} id */
function getControl(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @param {string} message
 * @param {number} completedFraction From 0 to 1.
 */
function showProgress(message, completedFraction) {
  getControl("message").textContent = message;
  getControl("progress").value = String(completedFraction);
}

/**
 * Enables either the buttons that start a job, or the one that cancels it.
 * @param {boolean} isBusy
 */
function setBusy(isBusy) {
  getControl("clip").disabled = isBusy;
  getControl("sequence").disabled = isBusy;
  getControl("cancel").disabled = !isBusy;
}

/**
 * Runs a job with the options on the panel, and shows its summary or its error.
 * @param {"clip" | "sequence"} sourceKind
 */
async function runJob(sourceKind) {
  isCancelRequested = false;
  setBusy(true);
  getControl("message").className = "";
  const options = {
    style: getControl("style").value || null,
    keep_removed: getControl("keep").checked || null,
  };
  const view = { showProgress, isCancelled: () => isCancelRequested };
  try {
    showProgress(await tightenSelection(host, sourceKind, options, view), 1);
  } catch (error) {
    getControl("message").className = "error";
    showProgress(error instanceof Error ? error.message : String(error), 0);
  } finally {
    setBusy(false);
  }
}

getControl("clip").addEventListener("click", () => runJob("clip"));
getControl("sequence").addEventListener("click", () => runJob("sequence"));
getControl("cancel").addEventListener("click", () => {
  isCancelRequested = true;
});
