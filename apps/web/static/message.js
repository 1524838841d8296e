// A message as its thread shows it, and as it is quoted elsewhere.

import { get } from "./api.js";
import { h, rendered } from "./dom.js";
import { icon } from "./icons.js";
import { complain } from "./notices.js";
import { isConversation, titleOf } from "./overview.js";
import { placeOf } from "./routes.js";
import { author, day, moment } from "./wording.js";

const plain = (text) => h("div", { class: "plain", dir: "auto" }, text);
const action = (label, onclick, symbol, kind = "") => h("button", { class: `text-button ${kind}`, onclick }, symbol && icon(symbol), label);

/** `actions` has `explain`, `forget` and `askAgain`, each a function of the message. */
export function storedMessage(message, actions) {
  const { id, role, speaker } = message;
  const named = speaker ? speaker !== role : role !== "user" && role !== "assistant";
  const heading = role === "document" ? message.place : named && author(message);
  const showWhole = () => get("message", { id }).then((whole) => element.replaceWith(storedMessage(whole, actions)), complain);
  const element = h("article", { class: "message", "data-id": id, "data-role": role, tabindex: -1 },
    heading && h("header", null, heading),
    message.html === null ? plain(message.text) : rendered(message.html),
    h("footer", null,
      message.shortened && action("Show all", showWhole),
      message.explained && action("Why", () => actions.explain(message), "why"),
      role === "assistant" && message.tool && h("span", { class: "tag" }, message.tool),
      message.cut_short && h("span", { class: "tag" }, "cut short"),
      message.unanswered && [h("span", { class: "tag" }, "not answered"), action("Ask again", () => actions.askAgain(message))],
      h("time", { class: "on-hover", datetime: message.at }, moment(message.at)),
      action("Forget", () => actions.forget(message), null, "on-hover")));
  return element;
}

export function pendingQuestion(text) {
  return h("article", { class: "message", "data-role": "user" }, plain(text), h("footer"));
}

export function pendingReply(html) {
  const waiting = () => h("div", { class: "waiting", role: "img", "aria-label": "Thinking" }, h("i"), h("i"), h("i"));
  return h("article", { class: "message", "data-role": "assistant", "aria-busy": "true" }, html ? rendered(html) : waiting(), h("footer"));
}

/** A search hit brings `segments`, whose matches are marked. */
export function quote(message, { linked = true, withThread = true } = {}) {
  const title = withThread && isConversation(message.thread) && titleOf(message.thread);
  const text = message.segments?.map(({ text, match }) => (match ? h("mark", null, text) : text));
  return h(linked ? "a" : "div", { class: "quote", href: linked && placeOf(message) },
    h("span", { class: "quote-source" },
      h("strong", null, author(message)),
      h("time", { datetime: message.at }, day(message.at)),
      message.segments?.every(({ match }) => !match) && h("span", { title: "Near in meaning, or said beside a match" }, "related"),
      title && !message.text.startsWith(title) && h("span", null, title)),
    h("span", { class: "quote-text", dir: "auto" }, text ?? [message.text, message.shortened && "…"]));
}
