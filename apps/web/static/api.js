// Requests to our server. A failure is an Error whose message is for the user.

import { noteUnreachable, otherTabs } from "./connection.js";
import { query } from "./routes.js";
import { askForToken, storedToken } from "./token.js";

async function request(path, options = {}) {
  const token = storedToken();
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    throw noteUnreachable();
  });
  if (response.status === 401) {
    await askForToken(token);
    return request(path, options);
  }
  if (response.ok && options.method) otherTabs.postMessage("changed");
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const error = new Error(detail ?? `The server failed (${response.status}). Its terminal has the details.`);
  throw Object.assign(error, { status: response.status });
}

const asJson = (method, body) => ({ method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });

export async function get(path, parameters) {
  return (await request(path + query(parameters))).json();
}

export async function send(method, path, body) {
  const response = await request(path, asJson(method, body));
  return response.status === 204 ? null : response.json();
}

export async function upload(path, file, parameters) {
  return (await request(path + query(parameters), { method: "POST", body: file })).json();
}

export async function download(path, parameters) {
  return (await request(path + query(parameters))).blob();
}

/** Yields each line of a streamed response as an object. */
export async function* stream(path, body) {
  const reader = (await request(path, asJson("POST", body))).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}
