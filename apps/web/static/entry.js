// One entry of the profile: its row in a list, and the panel with its sources, where it is changed, ended or forgotten.

import { get, send } from "./api.js";
import { h } from "./dom.js";
import { forget } from "./forget.js";
import { closeOverlays, openPanel } from "./frame.js";
import { icon } from "./icons.js";
import { toast } from "./notices.js";
import { refreshOverview } from "./overview.js";
import { quote } from "./quote.js";
import { period } from "./wording.js";

export function entryRow(entry, { dated = true } = {}) {
  return h("button", { class: `row fact entry ${entry.until ? "ended" : ""}`, onclick: () => openEntry(entry) },
    h("span", { class: "grows", dir: "auto" }, entry.text),
    (dated || entry.until) && h("span", { class: "muted small" }, dated ? period(entry) : "has ended"),
    icon("next"));
}

function openEntry({ id }) {
  openPanel("Profile entry", async () => {
    const { entry, sources } = await get("profile/entry", { id });
    const problem = h("p", { class: "error-text", role: "alert" });
    const save = async (text, done) => {
      try {
        await send("PUT", "profile", { id, text });
      } catch (error) {
        return (problem.textContent = error.message);
      }
      closeOverlays();
      toast(done);
      refreshOverview();
    };
    return [
      h("section", null,
        h("p", { class: "statement", dir: "auto" }, entry.text),
        h("p", { class: "muted small" }, `${entry.until ? "Ended" : "Current"} · ${period(entry)}`)),
      !entry.until && editor(entry, save, problem),
      h("section", { "aria-label": "Sources" }, h("h3", null, "Sources"),
        sources.length ? h("div", { class: "card" }, sources.map((each) => quote(each))) : h("p", { class: "muted small" }, "You wrote this entry yourself.")),
      h("div", { class: "inline" },
        !entry.until && h("button", { class: "button", onclick: () => save(null, "Ended.") }, entry.kind === "task" ? "Mark as done" : "No longer holds"),
        h("button", { class: "button danger", onclick: () => forget("Forget this entry?", { facts: [id] }) }, icon("trash"), "Forget this entry")),
    ];
  });
}

function editor(entry, save, problem) {
  const input = h("input", { value: entry.text, required: true, dir: "auto" });
  const onsubmit = (event) => {
    event.preventDefault();
    return input.value.trim() === entry.text ? input.select() : save(input.value, "Changed.");
  };
  return h("form", { onsubmit },
    h("div", { class: "inline" }, h("label", { class: "field grows" }, "Text", input), h("button", { class: "button" }, "Change")),
    problem);
}
