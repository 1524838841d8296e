import { send } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { refreshOverview, titleOf } from "./overview.js";

export async function rename(thread) {
  const input = h("input", { value: titleOf(thread), maxlength: 80, dir: "auto", onfocus: () => input.select() });
  const answer = await ask("Rename this thread",
    [h("label", { class: "field" }, "Title", input), h("p", { class: "muted small" }, "With no title, it is called by its first words.")],
    h("button", { class: "button", type: "button", onclick: () => input.closest("dialog").close() }, "Cancel"),
    h("button", { class: "button primary", value: "rename" }, "Rename"));
  if (!answer) return;
  await send("PUT", "title", { thread, title: input.value });
  await refreshOverview();
}
