import { h } from "./dom.js";

/** Asks in a modal dialog. Gives the `value` of the button that was pressed, or "" after Escape. */
export function ask(question, content, ...buttons) {
  const dialog = h("dialog", { "aria-label": question },
    h("form", { method: "dialog" }, h("h2", { dir: "auto" }, question), content, h("footer", null, buttons)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue);
  }));
}
