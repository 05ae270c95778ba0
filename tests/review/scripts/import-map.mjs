/**
 * @file Resolves the pages' bare module names under Node.js, as their import map does in a browser.
 * `npm test` loads it before each test file.
 */

import { existsSync } from "node:fs";
import { registerHooks } from "node:module";

const SCRIPTS_URL = new URL(
  "../../../templates/tightcut_templates/review/scripts/",
  import.meta.url,
);
const SCRIPT_DIRECTORIES = ["common", "review"];

registerHooks({
  resolve(specifier, context, nextResolve) {
    for (const directory of SCRIPT_DIRECTORIES) {
      const url = new URL(`${directory}/${specifier}.js`, SCRIPTS_URL);
      if (existsSync(url)) return { url: url.href, format: "module", shortCircuit: true };
    }
    return nextResolve(specifier, context);
  },
});
