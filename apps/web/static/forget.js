// Forgetting: show all that would go, ask, and only then erase.

import { send } from "./api.js";
import { h } from "./dom.js";
import { closeOverlays } from "./frame.js";
import { quote } from "./message.js";
import { announce, complain, toast } from "./notices.js";
import { refreshOverview } from "./overview.js";
import { counted } from "./wording.js";

/** Gives true if something was erased. */
export async function forget(question, target) {
  try {
    const erasure = await send("POST", "forget", { ...target, dry_run: true });
    if (!erasure.message_count) return void toast("There is nothing to forget.");
    if (!(await confirmed(question, erasure))) return false;
    await send("POST", "forget", target);
    closeOverlays();
    announce(""); // the last reply is still there
    toast("Forgotten.");
    await refreshOverview();
    return true;
  } catch (error) {
    return complain(error);
  }
}

function confirmed(question, erasure) {
  const unlinked = (message) => quote(message, { linked: false, withThread: false });
  const part = (count, one, many, items) => count > 0 && [
    h("h3", null, counted(count, one, many)),
    h("div", { class: "card" }, items, count > items.length && h("p", { class: "row muted" }, `and ${(count - items.length).toLocaleString()} more`)),
  ];
  const dialog = h("dialog", { "aria-label": question },
    h("form", { method: "dialog" },
      h("h2", null, question),
      h("p", { class: "muted" }, "All of this will be erased. It cannot be undone."),
      h("div", { class: "erasure", tabindex: 0 },
        part(erasure.fact_count, "fact", "facts", erasure.facts.map(({ text }) => h("p", { class: "row" }, text))),
        part(erasure.message_count, "message", "messages", erasure.messages.map(unlinked)),
        part(erasure.reply_count, "reply that came from it", "replies that came from it", erasure.replies.map(unlinked))),
      h("footer", null,
        h("button", { class: "button", autofocus: true }, "Keep"),
        h("button", { class: "button danger solid", value: "forget" }, "Forget"))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "forget");
  }));
}
