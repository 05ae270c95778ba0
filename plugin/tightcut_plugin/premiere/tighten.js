// Sends a clip or a sequence to `tightcut plugin watch`, and imports the timeline that it writes.
// watcher.py describes the files that the two exchange.

/** @import { premierepro, Project, ProjectItem, Sequence } from "@adobe/premierepro" */

/**
 * @typedef {object} Host The modules of Premiere and UXP that the panel uses.
 * @property {premierepro} ppro
 * @property {{
 *   readFileSync(path: string, options: { encoding: string }): string | ArrayBuffer,
 *   writeFileSync(path: string, data: string, options: { encoding: string }): unknown,
 * }} fs
 * @property {{ openPath(path: string, reason: string): Promise<string> }} shell
 * @property {{ jobDirectory: string, launcherPath: string }} installation
 *   `jobDirectory` ends with a path separator.
 * @property {() => number} getTimeS Returns the seconds since 1970.
 * @property {(durationS: number) => Promise<unknown>} sleep
 */

/**
 * @typedef {object} ProgressView
 * @property {(message: string, completedFraction: number) => void} showProgress
 * @property {() => boolean} isCancelled
 */

/**
 * @typedef {{ style: string | null, keep_removed: boolean | null }} JobOptions
 * @typedef {{ time: number, job: string | null, stage: string, fraction: number }} WatcherStatus
 * @typedef {{ error?: string, timeline: string, summary: string, notes: string[] }} JobReply
 */

const UTF8 = { encoding: "utf-8" };
const POLL_INTERVAL_S = 0.25;
const MAX_STATUS_AGE_S = 5; // The watcher writes its status every second.
const TIMEOUT_S = 60;
const MANUAL_EXPORT_HINT =
  "Use File > Export > Final Cut Pro XML, run tightcut on that file, and import the result.";

/**
 * Tightens the selected clip or the active sequence, and opens the result as a new sequence.
 * @param {Host} host
 * @param {"clip" | "sequence"} sourceKind
 * @param {JobOptions} options
 * @param {ProgressView} view
 * @returns {Promise<string>} The summary for the user.
 */
async function tightenSelection(host, sourceKind, options, view) {
  const project = await host.ppro.Project.getActiveProject();
  if (!project) throw new Error("Open a project first.");
  const jobId = `job-${Math.round(host.getTimeS() * 1000)}`;
  const source =
    sourceKind === "clip"
      ? await getSelectedMediaPath(host.ppro, project)
      : await exportActiveSequence(host.ppro, project, getJobPath(host, jobId, ".xml"));
  await ensureWatcherRunning(host, view);
  const request = JSON.stringify({ source, ...options });
  host.fs.writeFileSync(getJobPath(host, jobId, ".job"), request, UTF8);
  const reply = await waitForReply(host, jobId, view);
  view.showProgress("Importing", 1);
  await project.openSequence(await importTimeline(host, project, reply.timeline));
  return [reply.summary, ...reply.notes].join("\n");
}

/**
 * Returns the file of the one clip that is selected in the Project panel, or else in the timeline.
 * @param {premierepro} ppro
 * @param {Project} project
 */
async function getSelectedMediaPath(ppro, project) {
  const projectSelection = await ppro.ProjectUtils.getSelection(project);
  let paths = await getMediaPaths(ppro, await projectSelection.getItems());
  const sequence = await project.getActiveSequence();
  if (paths.length === 0 && sequence) {
    const timelineSelection = await sequence.getSelection();
    const trackItems = await timelineSelection.getTrackItems();
    const projectItems = await Promise.all(trackItems.map((item) => item.getProjectItem()));
    paths = await getMediaPaths(ppro, projectItems);
  }
  if (paths.length !== 1) throw new Error("Select one clip that has a media file.");
  return paths[0];
}

/**
 * Returns the distinct media files of `items`. A bin or a title has none.
 * @param {premierepro} ppro
 * @param {ProjectItem[]} items
 */
async function getMediaPaths(ppro, items) {
  const clips = items.filter(Boolean).map((item) => ppro.ClipProjectItem.cast(item));
  const paths = await Promise.all(clips.filter(Boolean).map((clip) => clip.getMediaFilePath()));
  return [...new Set(paths.filter(Boolean))];
}

/**
 * Exports the active sequence of `project` as Final Cut Pro XML to `path`, and returns `path`.
 * @param {premierepro} ppro
 * @param {Project} project
 * @param {string} path
 */
async function exportActiveSequence(ppro, project, path) {
  const sequence = await project.getActiveSequence();
  if (!sequence) throw new Error("Open a sequence first.");
  if (!ppro.ProjectConverter?.exportAsFinalCutProXML) {
    throw new Error(`Tighten sequence needs Premiere 26.2 or later. ${MANUAL_EXPORT_HINT}`);
  }
  const isExported = await ppro.ProjectConverter.exportAsFinalCutProXML(sequence, path, true);
  if (!isExported) throw new Error(`Premiere did not export the sequence. ${MANUAL_EXPORT_HINT}`);
  return path;
}

/**
 * Starts the watcher unless it is running, and waits for its first status.
 * @param {Host} host
 * @param {ProgressView} view
 */
async function ensureWatcherRunning(host, view) {
  if (readWatcherStatus(host)) return;
  view.showProgress("Starting tightcut", 0);
  // The result of openPath is an empty string if it succeeds.
  const launchError = await host.shell
    .openPath(host.installation.launcherPath, "tightcut does the editing in a window of its own.")
    .catch(String);
  const deadlineS = host.getTimeS() + TIMEOUT_S;
  while (!readWatcherStatus(host)) {
    if (view.isCancelled()) throw new Error("Cancelled.");
    if (launchError || host.getTimeS() > deadlineS) {
      throw new Error("tightcut did not start. Run this in a terminal: tightcut plugin watch");
    }
    await host.sleep(POLL_INTERVAL_S);
  }
}

/**
 * Shows the progress of the job `jobId` in `view` until the watcher replies.
 * @param {Host} host
 * @param {string} jobId
 * @param {ProgressView} view
 * @returns {Promise<JobReply>}
 */
async function waitForReply(host, jobId, view) {
  // The timeout counts polls, so that it does not expire while the computer sleeps.
  let missedPollCount = 0;
  while (missedPollCount * POLL_INTERVAL_S < TIMEOUT_S) {
    /** @type {JobReply | null} */
    const reply = readJsonFile(host, getJobPath(host, jobId, ".done"));
    if (reply?.error) throw new Error(reply.error);
    if (reply) return reply;
    if (view.isCancelled()) {
      host.fs.writeFileSync(getJobPath(host, jobId, ".cancel"), "cancel", UTF8);
      throw new Error("Cancelled.");
    }
    const status = readWatcherStatus(host);
    missedPollCount = status ? 0 : missedPollCount + 1;
    if (status?.job === jobId) {
      view.showProgress(status.stage, status.fraction);
    } else if (status) {
      view.showProgress("Waiting", 0);
    }
    await host.sleep(POLL_INTERVAL_S);
  }
  throw new Error("tightcut stopped before it finished. Was its window closed?");
}

/**
 * Imports the timeline file `path` into `project`, and returns the new sequence.
 * `importFiles` can report success and create nothing, so this waits for the sequence to appear.
 * @param {Host} host
 * @param {Project} project
 * @param {string} path
 * @returns {Promise<Sequence>}
 */
async function importTimeline(host, project, path) {
  const oldSequences = await project.getSequences();
  const oldIds = new Set(oldSequences.map((sequence) => sequence.guid.toString()));
  const bin = await project.getInsertionBin();
  const isAccepted = await project.importFiles([path], true, bin, false);
  const deadlineS = host.getTimeS() + (isAccepted ? TIMEOUT_S : 0);
  do {
    const sequences = await project.getSequences();
    const newSequences = sequences.filter((sequence) => !oldIds.has(sequence.guid.toString()));
    if (newSequences.length > 0) {
      // The others are sequences that are nested in it.
      return newSequences.find((sequence) => sequence.name.endsWith("(tight)")) ?? newSequences[0];
    }
    await host.sleep(POLL_INTERVAL_S);
  } while (host.getTimeS() < deadlineS);
  throw new Error(`Premiere did not import the result. Use File > Import on ${path}`);
}

/**
 * @param {Host} host
 * @param {string} jobId
 * @param {string} extension
 */
function getJobPath(host, jobId, extension) {
  return host.installation.jobDirectory + jobId + extension;
}

/**
 * @param {Host} host
 * @returns {WatcherStatus | null} Null unless the watcher is running.
 */
function readWatcherStatus(host) {
  const status = readJsonFile(host, `${host.installation.jobDirectory}watcher.json`);
  const isCurrent = status && host.getTimeS() - status.time < MAX_STATUS_AGE_S;
  return isCurrent ? status : null;
}

/**
 * Returns the parsed contents of `path`, or null if it is missing or incomplete.
 * UXP has no `existsSync`.
 * @param {Host} host
 * @param {string} path
 */
function readJsonFile(host, path) {
  try {
    return JSON.parse(String(host.fs.readFileSync(path, UTF8)));
  } catch {
    return null;
  }
}

module.exports = { tightenSelection };
