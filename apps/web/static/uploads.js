// Takes in files, chosen or dropped anywhere on the page.

import { upload } from "./api.js";
import { complain, toast } from "./notices.js";
import { refreshOverview } from "./overview.js";
import { currentRoute, redraw } from "./routes.js";
import { counted } from "./wording.js";

const EXPORT = /\.(json|jsonl|zip)$/i;

export async function keepFiles(files) {
  for (const file of files) {
    const working = toast(`Reading ${file.name}…`, "working");
    try {
      const outcome = await keep(file);
      await refreshOverview();
      toast(`${file.name}: ${outcome}.`);
    } catch (error) {
      complain(error);
    }
    working.remove();
  }
  if (currentRoute().view === "facts") redraw();
}

async function keep(file) {
  // A browser reports a folder, or a file that it may not read, as if the server were down.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`Cannot read ${file.name}. If it is a folder, drop the files in it.`);
  });
  if (!EXPORT.test(file.name)) return `${counted((await upload("documents", file)).passages, "passage")} kept`;
  const { new_messages } = await upload("imports", file, { modified: Math.floor(file.lastModified / 1000) });
  return `${counted(new_messages, "new message")} imported`;
}

export function acceptDrops() {
  let depth = 0; // each element that is crossed fires an enter and a leave of its own
  const on = (type, handle) => document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    handle(event);
    document.body.classList.toggle("dropping", depth > 0);
  });
  on("dragenter", () => depth++);
  on("dragleave", () => depth--);
  on("dragover", () => {});
  on("drop", ({ dataTransfer }) => {
    depth = 0;
    keepFiles([...dataTransfer.files]);
  });
}
