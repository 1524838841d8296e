// Builds elements. Strings become text nodes, so nothing stored is ever parsed as HTML.

export function h(tag, attributes, ...children) {
  return dressed(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces an element's children. Lists are flattened, and false, null and "" left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function dressed(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

// The one exception: the HTML that our server made of a reply's Markdown.
const policy = window.trustedTypes?.createPolicy("markdown", { createHTML: (html) => html });

export function rendered(html) {
  const element = h("div", { class: "prose", dir: "auto" });
  element.innerHTML = policy ? policy.createHTML(html) : html;
  for (const block of element.children) block.dir = block.matches("pre, .maths") ? "ltr" : "auto"; // a reply may mix scripts
  return element;
}
