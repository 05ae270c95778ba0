// Runs the unpacked panel under Node, with stubs for Premiere, UXP and the page.
// Usage: node premiere_stub.js PANEL_DIRECTORY SCENARIO_JSON. Prints the outcome as JSON.

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");

const IMPORT_DELAY_MS = 300;

const panelDirectory = process.argv[2];
const scenario = JSON.parse(process.argv[3]);
const outcome = { messages: [], importedPath: null, openedSequence: null, launchCount: 0 };
const sequences = [createSequence("Original")];
let watcherProcess;
let clockOffsetMs = 0;

/** Returns an asynchronous function whose result is `value`. */
function createGetter(value) {
  return async () => value;
}

function createClip(mediaPath) {
  return { getMediaFilePath: createGetter(mediaPath) };
}

function createSequence(name) {
  const trackItems = (scenario.timelineSelection ?? []).map((mediaPath) => ({
    getProjectItem: createGetter(createClip(mediaPath)),
  }));
  return {
    name,
    guid: { toString: () => `guid of ${name}` },
    getSelection: createGetter({ getTrackItems: createGetter(trackItems) }),
  };
}

/** Stubs `ClipProjectItem.cast`. An item of the scenario is a path, or "bin". */
function castToClip(item) {
  if (typeof item === "object") return item;
  return item === "bin" ? null : createClip(item);
}

/** Reports success at once, as Premiere does. The sequences appear later, or never. */
async function importFiles([timelinePath]) {
  outcome.importedPath = timelinePath;
  const name = fs.readFileSync(timelinePath, "utf-8").match(/<name>(.*?)<\/name>/)[1];
  if (scenario.importFails) {
    // A fast clock makes the panel's timeout expire soon.
    setInterval(() => {
      clockOffsetMs += 30_000;
    }, 50);
  } else {
    const newSequences = [createSequence("Nested"), createSequence(name)];
    setTimeout(() => sequences.push(...newSequences), IMPORT_DELAY_MS);
  }
  return true;
}

async function openSequence(sequence) {
  outcome.openedSequence = sequence.name;
  return true;
}

async function exportAsFinalCutProXML(_sequence, outputPath) {
  if (scenario.exportFails) return false;
  fs.copyFileSync(scenario.exportedPath, outputPath);
  return true;
}

async function openPath(launcherPath) {
  outcome.launchCount += 1;
  if (scenario.launchFails) return "User denied";
  watcherProcess = spawn(launcherPath, { stdio: "ignore", shell: process.platform === "win32" });
  return "";
}

/** Makes `require` return the stubs of Premiere's modules. */
function installModules() {
  const project = {
    getActiveSequence: createGetter(sequences[0]),
    getSequences: async () => [...sequences],
    getInsertionBin: createGetter({}),
    openSequence,
    importFiles,
  };
  const projectSelection = { getItems: createGetter(scenario.projectSelection ?? []) };
  const canExport = scenario.exportedPath || scenario.exportFails;
  const modules = {
    premierepro: {
      Project: { getActiveProject: createGetter(project) },
      ProjectUtils: { getSelection: createGetter(projectSelection) },
      ClipProjectItem: { cast: castToClip },
      ProjectConverter: canExport ? { exportAsFinalCutProXML } : undefined,
    },
    // UXP lacks existsSync and mkdirSync, so the panel gets only these.
    fs: { readFileSync: fs.readFileSync, writeFileSync: fs.writeFileSync },
    uxp: { shell: { openPath } },
  };
  const loadModule = Module._load;
  Module._load = (name, ...rest) => modules[name] ?? loadModule(name, ...rest);
}

/** Creates `document` with a stub for each element of the page that has an ID, and returns those. */
function installDocument() {
  const html = fs.readFileSync(path.join(panelDirectory, "index.html"), "utf-8");
  const controls = {};
  for (const [, id] of html.matchAll(/ id="(\w+)"/g)) {
    controls[id] = {
      value: "",
      addEventListener(_type, handler) {
        this.click = handler;
      },
    };
  }
  Object.defineProperty(controls.message, "textContent", {
    set(message) {
      if (message !== outcome.messages.at(-1)) outcome.messages.push(message);
      if (message === scenario.cancelAtMessage) controls.cancel.click();
    },
  });
  controls.keep.checked = scenario.keepRemoved ?? false;
  global.document = { getElementById: (id) => controls[id] ?? null };
  return controls;
}

async function main() {
  const getRealTimeMs = Date.now;
  Date.now = () => getRealTimeMs() + clockOffsetMs;
  installModules();
  const controls = installDocument();
  require(path.join(panelDirectory, "main.js"));

  await controls[scenario.button].click();

  watcherProcess?.kill();
  outcome.hasFailed = controls.message.className === "error";
  outcome.isReady = !controls.clip.disabled;
  console.log(JSON.stringify(outcome));
  process.exit();
}

main();
