// The server's token. It is kept for this tab and sent as a header: a cookie would go to every port of the host.

import { h } from "./dom.js";

let asking = null;

export const storedToken = () => sessionStorage.getItem("token");

export function askForToken(refused) {
  asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
    const onclose = () => {
      sessionStorage.setItem("token", input.validity.valid ? input.value.trim() : "");
      dialog.remove();
      asking = null;
      resolve();
    };
    const dialog = h("dialog", { "aria-label": "Token", onclose, oncancel: (event) => event.preventDefault() },
      h("form", { method: "dialog" },
        h("h2", null, "This memory is locked"),
        h("p", { class: "muted" }, "Enter your key, or the token that the server was started with."),
        h("label", { class: "field" }, "Token", input),
        refused && h("p", { class: "error-text", role: "alert" }, "That is not the token."),
        h("footer", null, h("button", { class: "button primary" }, "Unlock"))));
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}
