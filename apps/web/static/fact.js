// One fact: its row in a list, and the panel with its sources and history, where it is corrected or forgotten.

import { get, send } from "./api.js";
import { h } from "./dom.js";
import { forget } from "./forget.js";
import { closeOverlays, openPanel } from "./frame.js";
import { icon } from "./icons.js";
import { toast } from "./notices.js";
import { quote } from "./quote.js";
import { redraw } from "./routes.js";
import { period, relationName } from "./wording.js";

/** Two people of one name are told apart by what they are to the user. */
export const whose = ({ subject, kin }) => (kin ? `${subject} (${kin})` : subject);

export function factRow(fact, { dated = true } = {}) {
  return h("button", { class: `row fact ${fact.until ? "ended" : ""}`, onclick: () => openFact(fact) },
    h("span", { class: "grows", dir: "auto" }, fact.text),
    (dated || fact.until) && h("span", { class: "muted small" }, dated ? period(fact) : "has ended"),
    icon("next"));
}

export function openFact({ id }) {
  openPanel("Fact", async () => {
    const { fact, sources, history } = await get(`facts/${id}`);
    const onForget = async () => (await forget("Forget this fact?", { facts: [id] })) && redraw();
    return [
      h("section", null,
        h("p", { class: "statement", dir: "auto" }, fact.text),
        h("p", { class: "muted small" }, fact.until ? `Ended · ${period(fact)}` : `Current · ${period(fact)}`)),
      !fact.until && correction(fact),
      h("section", { "aria-label": "Sources" }, h("h3", null, "Sources"), h("div", { class: "card" }, sources.map((each) => quote(each)))),
      h("section", { "aria-label": "History" },
        h("h3", null, `History of “${relationName(fact.relation)}”`),
        h("ol", { class: "history" }, history.toReversed().map((each) => historyEntry(each, id)))),
      h("div", null, h("button", { class: "button danger", onclick: onForget }, icon("trash"), "Forget this fact")),
    ];
  });
}

function historyEntry(fact, shownId) {
  return h("li", { class: fact.until && "ended" },
    fact.id === shownId ? h("strong", null, fact.value) : h("button", { class: "link", onclick: () => openFact(fact) }, fact.value),
    h("span", { class: "muted small" }, period(fact)));
}

function correction(fact) {
  const input = h("input", { value: fact.value, required: true, dir: "auto" });
  const problem = h("p", { class: "error-text", role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (input.value.trim() === fact.value) return input.select();
    try {
      await send("PUT", `facts/${fact.id}`, { value: input.value });
    } catch (error) {
      return (problem.textContent = error.message);
    }
    closeOverlays();
    toast("Corrected.");
    redraw();
  };
  return h("form", { onsubmit },
    h("div", { class: "inline" }, h("label", { class: "field grows" }, "Value", input), h("button", { class: "button" }, "Correct")),
    problem);
}
