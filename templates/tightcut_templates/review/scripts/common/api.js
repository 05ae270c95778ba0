/** @file Sends requests to the tightcut server. A report has no server, and never uses this. */

/** @import { ErrorInfo, GetRoutes, PostRoutes } from "server-types" */

const JOB_POLL_INTERVAL_MS = 250;
const SERVER_STOPPED_MESSAGE =
  "tightcut review has stopped, so changes cannot be saved. Start it again.";

/** An error that the server reported. Its `message` ends with the server's hint. */
export class ServerError extends Error {
  /** @param {ErrorInfo} errorInfo */
  constructor({ code, message, hint, existing_path }) {
    super(hint ? `${message} ${hint}` : message);
    this.code = code;
    /** The file that the request would overwrite, if it only needs the user's confirmation. */
    this.existingPath = existing_path;
  }
}

/**
 * Return the message of a caught `error`.
 * @param {unknown} error
 */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Request `route` with the fetch `options`, and return the response if it is successful.
 * @param {string} route
 * @param {RequestInit} [options]
 * @throws {ServerError} The server rejected the request.
 */
export async function sendRequest(route, options) {
  const response = await fetch(route, options).catch((cause) => {
    throw new Error(SERVER_STOPPED_MESSAGE, { cause });
  });
  if (!response.ok) throw new ServerError(await response.json());
  return response;
}

/**
 * Send a GET request to `route`, and return the decoded response.
 * @template {keyof GetRoutes} Route
 * @param {Route} route
 * @returns {Promise<GetRoutes[Route]>}
 */
export async function fetchJson(route) {
  const response = await sendRequest(route);
  return response.json();
}

/**
 * Post `body` as JSON to `route`, and return the decoded response.
 * @template {keyof PostRoutes} Route
 * @param {Route} route
 * @param {PostRoutes[Route]["body"]} body
 * @returns {Promise<PostRoutes[Route]["response"]>}
 */
export async function postJson(route, body) {
  const response = await sendRequest(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  return response.json();
}

/**
 * Poll the job at `route` until it succeeds, and return its final status.
 * @template {"export" | "job" | "proxy"} Route
 * @param {Route} route
 * @param {(status: NonNullable<GetRoutes[Route]>) => void} onProgress Called while the job runs.
 * @returns {Promise<NonNullable<GetRoutes[Route]>>}
 * @throws {ServerError} The job failed or was cancelled.
 */
export async function pollJob(route, onProgress) {
  while (true) {
    const status = await fetchJson(route);
    if (!status) throw new Error(`No job has been started at the route "${route}".`);
    if (status.job.error) throw new ServerError(status.job.error);
    if (status.job.state === "succeeded") return status;
    onProgress(status);
    await new Promise((resolve) => setTimeout(resolve, JOB_POLL_INTERVAL_MS));
  }
}
