import assert from "node:assert/strict";
import { test } from "node:test";
import { fetchJson, pollJob, postJson, ServerError } from "api";

/** Replace `fetch` during the test of `context` with a mock that returns `responses` in order. */
function mockFetch(context, ...responses) {
  return context.mock.method(globalThis, "fetch", async () => responses.shift());
}

test("postJson sends the body as JSON and decodes the response", async (context) => {
  const fetchMock = mockFetch(context, Response.json("glossary.txt"));
  assert.equal(await postJson("glossary", { text: "Supabase" }), "glossary.txt");
  const [route, options] = fetchMock.mock.calls[0].arguments;
  assert.equal(route, "glossary");
  assert.equal(options.method, "POST");
  assert.deepEqual(JSON.parse(options.body), { text: "Supabase" });
});

test("fetchJson with an error response throws its code, hint and path", async (context) => {
  const errorInfo = { code: "exists", message: "It exists.", hint: "Rename.", existing_path: "a" };
  mockFetch(context, Response.json(errorInfo, { status: 409 }));
  const expectedError = { code: "exists", message: "It exists. Rename.", existingPath: "a" };
  await assert.rejects(fetchJson("export"), expectedError);
});

test("fetchJson with a network error reports that the server has stopped", async (context) => {
  context.mock.method(globalThis, "fetch", () => Promise.reject(new TypeError("Failed to fetch")));
  await assert.rejects(fetchJson("revision"), /has stopped/);
});

test("pollJob reports progress until the job succeeds", async (context) => {
  const runningStatus = { job: { state: "running" } };
  const finalStatus = { job: { state: "succeeded" } };
  mockFetch(context, Response.json(runningStatus), Response.json(finalStatus));
  const reportedStatuses = [];
  assert.deepEqual(await pollJob("job", (status) => reportedStatuses.push(status)), finalStatus);
  assert.deepEqual(reportedStatuses, [runningStatus]);
});

test("pollJob with a failed job throws ServerError", async (context) => {
  const error = { code: "invalid_media", message: "It is damaged.", hint: "" };
  mockFetch(context, Response.json({ job: { state: "failed", error } }));
  await assert.rejects(pollJob("job", assert.fail), ServerError);
});
