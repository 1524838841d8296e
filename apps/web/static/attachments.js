// An attachment is stored as passages. A thread shows it as one card, until the reader opens it.

import { fill, h } from "./dom.js";
import { counted } from "./wording.js";

/** Call it whenever the list's messages have changed. `opened` is one of them that must be seen. */
export function foldAttachments(list, opened) {
  const groups = [];
  for (const element of list.querySelectorAll(":scope > [data-attachment]")) {
    if (element.previousElementSibling?.dataset.attachment === element.dataset.attachment) groups.at(-1).push(element);
    else groups.push([element]);
  }
  for (const parts of groups) show(parts, parts.some((part) => part === opened || part.classList.contains("opened")));
}

function show(parts, isOpen) {
  parts.forEach((part, at) => {
    part.classList.toggle("opened", isOpen);
    part.classList.toggle("folded", !isOpen && at > 0);
    part.classList.toggle("preview", !isOpen && parts.length > 1);
    if (at > 0) fill(part.querySelector(".unfold"));
  });
  if (parts.length === 1) return;
  const place = parts[0].querySelector(".unfold");
  if (!place.firstChild) fill(place, h("button", { class: "text-button link" }));
  Object.assign(place.firstChild, {
    textContent: isOpen ? "Show less" : `Show ${counted(parts.length, "passage")}`,
    ariaExpanded: String(isOpen),
    onclick: () => show(parts, !isOpen),
  });
}
