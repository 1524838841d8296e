// The box in which a question is edited, in its place.

import { h } from "./dom.js";

const COMPOSING = 229; // Safari ends a composition before its Enter arrives, and marks that key only by this code

export const isSendKey = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== COMPOSING;

export function fitHeight(textarea) {
  textarea.style.height = "auto";
  textarea.style.height = `${textarea.scrollHeight}px`;
}

export function edit(message, text, onSend) {
  if (message.querySelector(".editor")) return;
  const close = () => {
    const holder = editor.parentElement; // the message may have been drawn anew
    editor.remove();
    holder.focus({ preventScroll: true });
  };
  const submit = () => input.value.trim() && onSend(input.value.trim());
  const onkeydown = (event) => {
    if (event.key === "Escape" && !event.isComposing) close();
    if (!isSendKey(event)) return;
    event.preventDefault();
    submit();
  };
  const input = h("textarea", { rows: 1, dir: "auto", "aria-label": "Edited question", onkeydown, oninput: () => fitHeight(input) });
  const editor = h("div", { class: "editor" }, input,
    h("div", { class: "inline" },
      h("button", { class: "button", onclick: close }, "Cancel"),
      h("button", { class: "button primary", onclick: submit }, "Ask this instead")));
  message.append(editor);
  input.value = text;
  fitHeight(input);
  input.focus();
}
