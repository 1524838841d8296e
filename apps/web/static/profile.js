// The view of the profile: what holds about the user, their wishes and their tasks.

import { get, send } from "./api.js";
import { fill, h } from "./dom.js";
import { entryRow } from "./entry.js";
import { memoryHeader } from "./memory-tabs.js";
import { complain, load, toast } from "./notices.js";
import { overview } from "./overview.js";
import { noteRoute } from "./routes.js";
import { counted } from "./wording.js";

const KINDS = {
  about: ["About you", "Nothing yet. What you say about yourself and your people will appear here.", "I am vegetarian"],
  wish: ["Your wishes", "Nothing yet. Say how you want to be helped.", "Use metric units"],
  task: ["Your tasks", "Nothing is open.", "Renew my passport by May"],
};
const POLL_MS = 3_000;

export function showProfile(view, { ended = "" }, left) {
  const [content, progress] = [h("div", { class: "stack" }), h("div", { role: "status", class: "inline grows" })];
  const lists = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, h("div")]));
  let [shown, timer] = [null, null];
  const draw = (profile) => {
    clearTimeout(timer);
    if (profile.waiting && !left.aborted) timer = setTimeout(refresh, POLL_MS);
    if (JSON.stringify(profile) === shown) return; // the click that gave focus may be on an entry
    shown = JSON.stringify(profile);
    fill(progress, profile.waiting > 0 && catchingUp(profile.waiting, refresh));
    for (const [kind, list] of Object.entries(lists)) {
      const entries = profile.entries.filter((entry) => entry.kind === kind).toReversed();
      fill(list, entries.length ? h("div", { class: "card" }, entries.map((entry) => entryRow(entry))) : h("p", { class: "muted" }, KINDS[kind][1]));
    }
  };
  const refresh = () => left.aborted || get("profile", { history: ended }).then(draw, () => {});
  const onchange = ({ target }) => {
    noteRoute("profile", { ended: (ended = target.checked ? "yes" : "") });
    refresh();
  };
  overview.addEventListener("change", refresh, { signal: left });
  const toolbar = h("div", { class: "inline toolbar" }, progress,
    h("label", { class: "check" }, h("input", { type: "checkbox", checked: Boolean(ended), onchange }), "Show ended"));
  fill(view, memoryHeader("profile"), h("div", { class: "scroller" }, h("div", { class: "column page" }, toolbar, content)));
  load(content, async () => {
    draw(await get("profile", { history: ended }));
    return Object.entries(KINDS).map(([kind, [title, , example]]) =>
      h("section", { class: "setting", "aria-label": title }, h("h2", null, title), lists[kind], adder(kind, title, example, refresh)));
  });
}

function catchingUp(waiting, refresh) {
  const onclick = async ({ currentTarget: button }) => {
    button.disabled = true;
    await send("POST", "profile/catch-up", {}).catch(complain);
    button.disabled = false;
    refresh();
  };
  return [h("span", { class: "muted" }, `Catching up: ${counted(waiting, "message")} to read.`), h("button", { class: "button", onclick }, "Read now")];
}

function adder(kind, title, example, refresh) {
  const input = h("input", { class: "grows", required: true, dir: "auto", "aria-label": `Add to “${title}”`, placeholder: `Such as: ${example}` });
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await send("PUT", "profile", { text: input.value, kind });
    } catch (error) {
      return complain(error);
    }
    input.value = "";
    toast("Saved.");
    refresh();
  };
  return h("form", { class: "inline", onsubmit }, input, h("button", { class: "button" }, "Add"));
}
