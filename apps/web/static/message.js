// A message as its thread shows it.

import { get } from "./api.js";
import { copyButton } from "./clipboard.js";
import { h, rendered } from "./dom.js";
import { edit } from "./editor.js";
import { icon, iconButton } from "./icons.js";
import { complain } from "./notices.js";
import { isConversation, isDocument } from "./overview.js";
import { author, moment } from "./wording.js";

const plain = (text) => h("div", { class: "plain", dir: "auto" }, text);
const action = (label, onclick, symbol, kind = "") => h("button", { class: `text-button ${kind}`, onclick }, symbol && icon(symbol), label);
const tag = (text) => h("span", { class: "tag" }, text);

/** `actions` has `explain`, `forget` and `askAgain`, which take the message, and `choose`, which takes a version's ID and its arrow. */
export function storedMessage(message, actions) {
  const { id, role, versions } = message;
  const whole = async () => (message.shortened ? get("message", { id }) : message);
  const showWhole = () => whole().then((found) => element.replaceWith(storedMessage({ ...found, versions }, actions)), complain);
  const onEdit = () => whole().then(({ text }) => edit(element, text, (edited) => actions.askAgain(message, edited)), complain);
  const canAsk = isConversation(message.thread);
  const element = h("article", { class: "message", "data-id": id, "data-role": role, "data-attachment": isAttachment(message) && author({ ...message, place: null }), tabindex: -1 },
    role === "tool" ? h("details", null, h("summary", null, stepName(message)), plain(message.text)) : [heading(message), body(message)],
    h("footer", null,
      versions && switcher(versions, actions.choose),
      isAttachment(message) && h("span", { class: "unfold" }),
      message.shortened && action("Show all", showWhole),
      message.explained && role !== "tool" && action("Why", ({ currentTarget }) => actions.explain(message, currentTarget), "why"),
      role === "assistant" && copyButton("Copy", async () => (await whole()).text),
      role === "assistant" && canAsk && iconButton("again", "Regenerate", () => actions.askAgain(message), "asks"),
      role === "assistant" && message.tool && tag(message.tool),
      message.cut_short && tag("cut short"),
      message.unanswered && [tag("not answered"), canAsk && action("Ask again", () => actions.askAgain(message), null, "asks")],
      action("Forget", () => actions.forget(message), null, "on-hover"),
      h("time", { class: "on-hover", datetime: !message.undated && message.at }, message.undated ? "undated" : moment(message.at)),
      role === "user" && canAsk && iconButton("pencil", "Edit", onEdit, "on-hover asks")));
  return element;
}

const isAttachment = ({ role, thread }) => role === "document" && !isDocument(thread);
const stepName = ({ tool }) => (tool ? `Result of ${tool}` : "Call to a tool");

function heading(message) {
  const { role, speaker } = message;
  if (isAttachment(message)) return h("header", { class: "attachment" }, icon("file"), `Attachment: ${author(message)}`);
  const named = speaker ? speaker !== role : role !== "user" && role !== "assistant";
  const text = role === "document" ? message.place : named && author(message);
  return text && h("header", null, text);
}

function body({ html, text }) {
  if (html === null) return plain(text);
  const prose = rendered(html);
  for (const code of prose.querySelectorAll("pre")) {
    const block = h("div", { class: "code" });
    code.replaceWith(block);
    block.append(code, copyButton("Copy the code", () => code.textContent));
  }
  return prose;
}

function switcher({ ids, current }, choose) {
  const step = (symbol, label, id) => Object.assign(iconButton(symbol, label, ({ currentTarget }) => choose(id, currentTarget), "asks repeats"), { disabled: !id });
  return h("span", { class: "versions", role: "group", "aria-label": "Versions" },
    step("previous", "Previous version", ids[current - 1]), `${current + 1} / ${ids.length}`, step("next", "Next version", ids[current + 1]));
}

export function pendingQuestion(text) {
  return h("article", { class: "message", "data-role": "user" }, plain(text), h("footer"));
}

export function pendingReply(html) {
  const waiting = () => h("span", { class: "thinking", role: "img", "aria-label": "Thinking" }, h("i"), h("i"), h("i"));
  return h("article", { class: "message", "data-role": "assistant", "aria-busy": "true" }, html ? rendered(html) : waiting(), h("footer"));
}
