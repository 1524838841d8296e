import { h } from "./dom.js";
import { iconButton } from "./icons.js";
import { complain, toast } from "./notices.js";

/** `produce` gives the text, or a promise of it. */
export function copyButton(label, produce, kind) {
  const onclick = async () => {
    await copy(await produce());
    toast("Copied.");
  };
  return iconButton("copy", label, () => onclick().catch(complain), kind);
}

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that is served over plain HTTP to another machine has only the old way.
  const [focused, holder] = [document.activeElement, h("textarea", { class: "unseen", readonly: true }, text)];
  document.body.append(holder);
  holder.select();
  const copied = document.execCommand("copy");
  holder.remove();
  focused.focus({ preventScroll: true });
  if (!copied) throw new Error("The browser refused to copy. Select the text, and copy it from there.");
}
