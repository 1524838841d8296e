import { h, svg } from "./dom.js";

const PATHS = {
  plus: "M12 5v14M5 12h14",
  search: "M4 11a7 7 0 1 0 14 0 7 7 0 1 0-14 0M16 16l4.5 4.5",
  facts: "M3 12a3 3 0 1 0 6 0 3 3 0 1 0-6 0M16 6a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0M16 18a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0M8.8 10.7 16.2 7M8.8 13.3l7.4 3.7",
  file: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h4",
  sliders: "M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 1 0 4 0 2 2 0 1 0-4 0M7 17a2 2 0 1 0 4 0 2 2 0 1 0-4 0",
  menu: "M4 7h16M4 12h16M4 17h16",
  close: "M6 6l12 12M18 6 6 18",
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  stop: "M7 7h10v10H7z",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  why: "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 11v5.5M12 7.7v.1",
  warning: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.1",
  upload: "M12 15V4M7.5 8.5 12 4l4.5 4.5M4 15v5h16v-5",
  download: "M12 4v11M7.5 10.5 12 15l4.5-4.5M4 15v5h16v-5",
  previous: "M15 6l-6 6 6 6",
  copy: "M9 9h11v11H9zM15 9V4H4v11h5",
  pencil: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  again: "M20 12a8 8 0 1 1-2.6-5.9L20 8.5M20 3.5v5h-5",
  top: "M5 4h14M12 20V9M7 14l5-5 5 5",
  next: "M9 6l6 6-6 6",
};

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}

export function iconButton(name, label, onclick, kind = "") {
  return h("button", { type: "button", class: `icon-button ${kind}`, "aria-label": label, title: label, onclick }, icon(name));
}
