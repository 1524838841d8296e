// Forgetting: show all that would go, ask, and only then erase.

import { get, send } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { closeOverlays } from "./frame.js";
import { announce, complain, toast } from "./notices.js";
import { refreshOverview } from "./overview.js";
import { quote } from "./quote.js";
import { counted } from "./wording.js";

const FIRST_SHOWN = 50;
const THEN_SHOWN = 500;
let busy = false;

/** Gives true if something was erased. */
export async function forget(question, target) {
  if (busy) return false;
  busy = true;
  try {
    const erasure = await send("POST", "forget", { ...target, dry_run: true });
    if (!erasure.message_count && !erasure.fact_count && !erasure.profile.length) return void toast("There is nothing to forget.");
    if (!(await confirmed(question, erasure))) return false;
    const erased = await send("POST", "forget", { ...target, as_of: erasure.as_of });
    const promised = new Set(erasure.facts.filter(({ until }) => !until).map(({ text }) => text));
    for (const { text } of erasure.restored) promised.delete(text);
    const staying = promised.size && (await get("facts")).find(({ text }) => promised.has(text));
    closeOverlays();
    announce(""); // the last reply is still there
    if (staying) complain({ message: `“${staying.text}” stays, because another message states it. Open it under Facts to see which, and forget it again.` });
    else toast(erased.message_count || erased.fact_count || erased.profile.length ? "Forgotten." : "Nothing was erased. It had changed or gone meanwhile.");
    await refreshOverview();
    return true;
  } catch (error) {
    return complain(error);
  } finally {
    busy = false;
  }
}

function confirmed(question, { profile, facts, messages, replies, restored }) {
  const unlinked = (message) => quote(message, { linked: false, withThread: false });
  const sentence = ({ text }) => h("p", { class: "row" }, text);
  const part = (items, draw, one, many) => items.length > 0 && [
    h("h3", null, counted(items.length, one, many)),
    h("div", { class: "card" }, some(items, draw, FIRST_SHOWN)),
  ];
  return ask(question,
    [
      h("p", { class: "muted" }, "This will be erased. It cannot be undone."),
      h("div", { class: "erasure", tabindex: 0 },
        part(profile, sentence, "entry of the profile", "entries of the profile"),
        part(facts, sentence, "fact"),
        part(restored, sentence, "older fact stays, and will hold again", "older facts stay, and will hold again"),
        part(messages, unlinked, "message"),
        part(replies.filter(({ in_part }) => !in_part), unlinked, "reply that came from it", "replies that came from it"),
        part(replies.filter(({ in_part }) => in_part), unlinked, "reply loses these sentences", "replies lose these sentences")),
    ],
    h("button", { class: "button", autofocus: true }, "Keep"),
    h("button", { class: "button danger solid", value: "forget" }, "Forget"));
}

function some(items, draw, count) {
  const rest = items.slice(count);
  const onclick = ({ currentTarget: more }) => {
    more.closest(".erasure").focus({ preventScroll: true });
    more.replaceWith(...some(rest, draw, THEN_SHOWN));
  };
  const label = rest.length > THEN_SHOWN ? `Show ${THEN_SHOWN} of ${rest.length.toLocaleString()} more` : `Show ${rest.length} more`;
  return [...items.slice(0, count).map(draw), ...(rest.length ? [h("button", { type: "button", class: "row link", onclick }, label)] : [])];
}
