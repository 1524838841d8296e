// A message as it is quoted outside its thread.

import { h } from "./dom.js";
import { isConversation, titleOf } from "./overview.js";
import { placeOf } from "./routes.js";
import { author, day } from "./wording.js";

/** A search hit brings `segments`, whose matches are marked. What a model was sent brings `parts`, with its cuts. */
export function quote(message, { linked = !message.replaced, withThread = true } = {}) {
  const { segments, parts } = message;
  const title = withThread && isConversation(message.thread) && titleOf(message.thread);
  const matches = new Set(segments?.filter(({ match }) => match).map(({ text }) => text));
  return h(linked ? "a" : "div", { class: `quote ${parts ? "sent" : ""}`, href: linked && placeOf(message, [...matches]) },
    h("span", { class: "quote-source" },
      h("strong", null, author(message)),
      h("time", { datetime: !message.undated && message.at }, message.undated ? "undated" : day(message.at)),
      segments?.length > 0 && !segments.some(({ match }) => match) && h("span", { title: "It has none of your words" }, "related"),
      message.replaced && h("span", { title: "Its thread now has another version" }, "since replaced"),
      title && !message.text.startsWith(title) && h("span", null, title)),
    h("span", { class: "quote-text", dir: "auto" }, words(message)));
}

function words({ segments, parts, text, shortened }) {
  if (parts) return parts.map((part) => part ?? h("span", { class: "tag cut", title: "This part was not sent" }, "cut"));
  if (segments?.length) return segments.map(({ text, match }) => (match ? h("mark", null, text) : text));
  return [text, shortened && "…"];
}
