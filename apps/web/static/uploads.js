// The queue of files, chosen or dropped anywhere on the page. Each stays listed, with its outcome, until it is dismissed.

import { fill, h } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { overview, refreshOverview } from "./overview.js";
import { isExport, placeFor, sendFile } from "./upload.js";
import { held, hold, newKey, release, releaseAbandoned } from "./waiting-files.js";
import { counted } from "./wording.js";

const PROGRESS_MS = 1_000;
const tray = document.getElementById("uploads");
const files = new Map(); // by job
let jobs = JSON.parse(sessionStorage.getItem("uploads")) ?? []; // each is waiting, reading, done or failed
let working = false;

const isOpen = ({ state }) => state === "waiting" || state === "reading";

export function keepFiles(chosen, restore = false) {
  for (const file of chosen) {
    const job = { key: newKey(), name: file.name, state: "waiting", restore };
    jobs.push(job);
    files.set(job, file);
    hold(job.key, file);
  }
  work();
}

/** Goes on with what a reload interrupted. */
export function resumeUploads() {
  releaseAbandoned();
  work();
}

export const dismissFinishedUploads = () => dismiss(jobs.filter((job) => !isOpen(job)));

async function work() {
  changed();
  if (working || !jobs.some(isOpen)) return;
  working = true;
  for (let job; (job = jobs.find(isOpen)); changed()) {
    job.state = "reading";
    changed();
    Object.assign(job, await take(job).catch((error) => ({ state: "failed", outcome: error.message + howFar(job) })));
    if (job.state === "failed") continue; // its file is kept for a retry
    if (!job.canRestore) files.delete(job);
    release(job.key);
  }
  working = false;
}

async function take(job) {
  const file = files.get(job) ?? (await held(job.key));
  if (!file) throw new Error("The page was reloaded before this was sent. Choose it again.");
  files.set(job, file);
  job.place ??= await placeFor(file);
  if (!job.place) return { state: "done", outcome: "Skipped." };
  changed(); // so that a reload does not ask again
  const watching = isExport(job.name) ? watchImport(job) : null;
  const result = await sendFile(file, job.place, job.restore, String(job.key)).finally(() => clearInterval(watching));
  await refreshOverview().catch(() => {}); // the file's own outcome is the one to report
  return { state: "done", ...result };
}

const storedMessages = () => overview.threads.reduce((sum, { messages }) => sum + messages, 0);
const howFar = ({ stored }) => (stored > 0 ? ` At least ${counted(stored, "message")} had been imported. Retry adds the rest.` : "");

/** Counts in the browser, which still knows how far an import came when the server has been killed. */
function watchImport(job) {
  job.storedBefore ??= storedMessages();
  const count = () => {
    job.stored = storedMessages() - job.storedBefore;
    changed();
  };
  return setInterval(() => refreshOverview().then(count, () => {}), PROGRESS_MS);
}

function dismiss(some) {
  jobs = jobs.filter((job) => !some.includes(job));
  for (const job of some) {
    files.delete(job);
    release(job.key);
  }
  changed();
}

function changed() {
  sessionStorage.setItem("uploads", JSON.stringify(jobs));
  const several = jobs.filter((job) => !isOpen(job)).length > 2;
  fill(tray, jobs.map(row), several && h("button", { class: "text-button", onclick: dismissFinishedUploads }, "Dismiss all that are finished"));
  tray.scrollTop = (tray.querySelector(".reading") ?? tray.lastElementChild)?.offsetTop ?? 0;
}

function row(job) {
  const { state, outcome } = job;
  const name = job.place?.name ?? job.name;
  const restore = () => {
    keepFiles([files.get(job)], true);
    dismiss([job]);
  };
  const retry = () => {
    Object.assign(job, { state: "waiting", outcome: undefined });
    work();
  };
  const reading = job.stored > 0 ? `Reading… ${counted(job.stored, "message")} so far.` : "Reading…";
  return h("div", { class: `notice upload ${state}` },
    icon(state === "failed" ? "warning" : "file"),
    h("p", { class: "grows" }, h("strong", { dir: "auto" }, name), " ", h("span", null, outcome ?? (state === "waiting" ? "Waiting…" : reading))),
    state === "failed" && h("button", { class: "text-button link", onclick: retry }, "Retry"),
    job.canRestore && files.has(job) && h("button", { class: "text-button link", onclick: restore }, "Import the forgotten too"),
    state !== "reading" && iconButton("close", `${state === "waiting" ? "Cancel" : "Dismiss"} ${name}`, () => dismiss([job])));
}

export function acceptDrops() {
  let depth = 0; // each element that is crossed fires an enter and a leave of its own
  const on = (type, handle) => document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    handle(event);
    document.body.classList.toggle("dropping", depth > 0);
  });
  on("dragenter", () => depth++);
  on("dragleave", () => depth--);
  on("dragover", () => {});
  on("drop", ({ dataTransfer }) => {
    depth = 0;
    keepFiles([...dataTransfer.files]);
  });
}
