// How the page says that something is empty, has failed or has happened.

import { onceBack, UNREACHABLE } from "./connection.js";
import { fill, h } from "./dom.js";
import { icon, iconButton } from "./icons.js";

const TOAST_MS = 3_000;

export function emptyState(symbol, title, text, action) {
  return h("div", { class: "state" }, icon(symbol), h("h2", null, title), h("p", null, text), action);
}

export function errorState(error, retry) {
  const gone = error.status === 404;
  const action = gone
    ? h("a", { class: "button", href: "#/" }, "Begin a new chat")
    : h("button", { class: "button", onclick: retry }, "Try again");
  const state = emptyState("warning", gone ? "Not here" : "That did not work", error.message, action);
  state.setAttribute("role", "alert");
  if (error.message === UNREACHABLE) onceBack(() => state.isConnected && retry());
  return state;
}

const newest = new WeakMap();

/** Fills an element with what `produce` gives, or with its error. Of two calls that overlap, the later wins. */
export async function load(element, produce) {
  const turn = Symbol();
  newest.set(element, turn);
  element.setAttribute("aria-busy", "true");
  const content = await produce().catch((error) => errorState(error, () => load(element, produce)));
  if (newest.get(element) !== turn) return;
  element.removeAttribute("aria-busy");
  fill(element, content);
}

/** Says that something went well, for a moment. Clicks pass through it. */
export function toast(text) {
  const element = h("div", { class: "toast" }, text);
  fill(document.getElementById("toast"), element);
  setTimeout(() => element.remove(), TOAST_MS);
}

/** The latest error stays until it is dismissed, in a row of its own that covers nothing. */
export function complain({ message }) {
  const place = document.getElementById("problem");
  fill(place, h("div", { class: "notice failed", role: "alert" },
    icon("warning"), h("p", { class: "grows" }, message), iconButton("close", "Dismiss", () => fill(place))));
  const notice = place.firstChild;
  if (message === UNREACHABLE) onceBack(() => notice.remove());
}

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}
