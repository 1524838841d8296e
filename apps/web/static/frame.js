// The three regions: the sidebar, which is a drawer on a phone; the view; and the panel beside or over it.

import { fill, h } from "./dom.js";
import { iconButton } from "./icons.js";
import { load } from "./notices.js";

const [sidebar, view, panel] = ["sidebar", "view", "panel"].map((id) => document.getElementById(id));
const phone = matchMedia("(max-width: 760px)");
const noRoomForPanel = matchMedia("(max-width: 1099px)");
let drawerOpen = false;
let panelOpener = null;

/** What is covered or off the screen must be out of the keyboard's reach too. */
function arrange() {
  const drawn = phone.matches && drawerOpen;
  const covered = noRoomForPanel.matches && !panel.hidden;
  document.body.classList.toggle("drawer-open", drawn);
  document.body.classList.toggle("covered", drawn || covered);
  sidebar.inert = covered || (phone.matches && !drawn);
  view.inert = covered || drawn;
}

export function viewHeader(title, ...actions) {
  document.title = `${title} · Threadkeep`;
  return h("header", { class: "bar" }, iconButton("menu", "Menu", openDrawer, "menu"), h("h1", { dir: "auto" }, title), actions);
}

function openDrawer() {
  drawerOpen = true;
  arrange();
  sidebar.querySelector("a").focus();
}

/** Lines wrap anew when the view's width changes. This keeps the control that was pressed at its height. */
function keepingPlaceOf(control, change) {
  const scroller = control?.closest(".scroller");
  const top = control?.getBoundingClientRect().top;
  change();
  if (scroller) scroller.scrollTop += control.getBoundingClientRect().top - top;
}

export function openPanel(title, produce, opener = document.activeElement) {
  const body = h("div", { class: "panel-body" });
  const header = h("header", { class: "bar" }, h("h2", { id: "panel-title" }, title), iconButton("close", "Close", closeOverlays));
  if (!panel.contains(opener)) panelOpener = opener;
  keepingPlaceOf(panelOpener, () => (fill(panel, header, body).hidden = false));
  arrange();
  panel.focus();
  return load(body, produce);
}

export function closeOverlays() {
  const returnTo = drawerOpen ? view.querySelector(".menu") : panelOpener;
  drawerOpen = false;
  keepingPlaceOf(panelOpener, () => (fill(panel).hidden = true));
  panelOpener = null;
  arrange();
  if (!view.contains(document.activeElement)) returnTo?.focus({ preventScroll: true });
}

/** Where there is no pointer, focus would raise a keyboard over half of the screen. */
export function focusInput(input) {
  if (!matchMedia("(pointer: coarse)").matches) input.focus({ preventScroll: true });
}

for (const width of [phone, noRoomForPanel]) width.addEventListener("change", arrange);
document.getElementById("scrim").addEventListener("click", closeOverlays);
document.getElementById("skip").addEventListener("click", () => (view.querySelector("textarea") ?? view).focus());
arrange();
