// The turns that are running. They go on while the user looks at something else.

import { send, stream } from "./api.js";
import { noteUnreachable, otherTabs } from "./connection.js";
import { announce } from "./notices.js";
import { overview, refreshOverview } from "./overview.js";

const ENDED_MEANWHILE = { type: "reply", text: "" };
const running = new Map();

export const runningTurn = (thread) => running.get(thread);
export const stopTurn = (thread) => send("POST", "chat/stop", { thread });

/** `request` has the `text`, or `again` with the ID of what is asked again, or both. `shown` stands for it meanwhile. */
export const beginTurn = (thread, request, shown) => tracked(thread, shown, stream("chat", { thread, ...request }));

/** Picks up the turns that were running when the page was loaded. */
export function resumeTurns() {
  for (const [thread, text] of Object.entries(overview.running)) tracked(thread, text, stream("chat/follow", { thread }));
}

/** The turn fires "change" as it learns its `question`'s ID and as its `html` grows. Its `ended` gives the last event: reply, failed or stopped. */
function tracked(thread, text, events) {
  const turn = Object.assign(new EventTarget(), { text, html: "" });
  running.set(thread, turn);
  turn.ended = follow(turn, events)
    .catch((error) => (error.status === 404 ? ENDED_MEANWHILE : { type: "failed", detail: error.message }))
    .then(async (last) => {
      await refreshOverview().catch(() => {}); // the turn's own outcome is the one to report
      running.delete(thread);
      otherTabs.postMessage("changed");
      if (last.type === "reply") announce(last.text);
      return last;
    });
  return turn;
}

async function follow(turn, events) {
  for await (const event of events) {
    if (event.type === "begun") {
      turn.question = event.question;
      refreshOverview().catch(() => {}); // for a new thread; a failure shows in the turn itself
    } else if (event.type === "draft") turn.html = event.html;
    else return event;
    turn.dispatchEvent(new Event("change"));
  }
  throw noteUnreachable();
}

/** A UUID. `crypto.randomUUID` is missing from pages that are served over plain HTTP to another machine. */
export function newThreadId() {
  const digit = () => crypto.getRandomValues(new Uint8Array(1))[0] % 16;
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (mark) => (mark === "x" ? digit() : 8 + (digit() % 4)).toString(16));
}
