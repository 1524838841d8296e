// The head of the profile and of the two views under it.

import { h } from "./dom.js";
import { viewHeader } from "./frame.js";
import { address } from "./routes.js";

export const MEMORY_VIEWS = { profile: "Profile", facts: "Facts", preferences: "Preferences" };

export function memoryHeader(current) {
  const links = Object.entries(MEMORY_VIEWS).map(([view, label]) => h("a", { href: address(view), "aria-current": view === current && "page" }, label));
  return [viewHeader(MEMORY_VIEWS[current]), h("nav", { class: "tabs", "aria-label": "What is known about you" }, links)];
}
