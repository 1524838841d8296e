// Whether the server answers, and whether another tab has changed something.

export const UNREACHABLE = "Threadkeep is not answering. Check that threadkeep serve is still running.";
const PROBE_MS = 2_000;

/** Fires "back" when the server answers again. */
export const connection = new EventTarget();
export const otherTabs = new BroadcastChannel("threadkeep");
let probing = null;

export function noteUnreachable() {
  probing ??= setInterval(() => fetch("/", { method: "HEAD", cache: "no-store" }).then(noteAnswer, () => {}), PROBE_MS);
  return new Error(UNREACHABLE);
}

function noteAnswer() {
  clearInterval(probing);
  probing = null;
  connection.dispatchEvent(new Event("back"));
}

export const onceBack = (listener) => connection.addEventListener("back", listener, { once: true });
