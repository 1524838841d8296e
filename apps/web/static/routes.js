// The page's addresses: #/VIEW?parameters.

export function query(parameters = {}) {
  const text = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return text && `?${text}`;
}

export const address = (view, parameters) => `#/${view}${query(parameters)}`;
export const placeOf = (message, words = []) => message.role === "profile" ? address("profile") : address("thread", { id: message.thread, at: message.id, mark: words.join(" ") });

export function currentRoute() {
  const [, view, parameters] = location.hash.match(/^#\/(\w*)\??(.*)$/) ?? [];
  return { view: view ?? "", parameters: Object.fromEntries(new URLSearchParams(parameters)) };
}

/** Notes the view's own state in the address, without drawing the view again. Back brings `place` along. */
export function noteRoute(view, parameters, place = null) {
  history.replaceState(place, "", address(view, parameters));
}

export const redraw = () => window.dispatchEvent(new Event("hashchange"));
