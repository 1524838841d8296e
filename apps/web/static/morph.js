// Changes a tree into the likeness of another and keeps its nodes, so that selection, focus and scrolling stay.

export function morph(node, wanted) {
  if (node.nodeName !== wanted.nodeName) return node.replaceWith(wanted);
  if (node instanceof Text) return morphText(node, wanted.data);
  for (const { name } of [...node.attributes]) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const [have, want] = [[...node.childNodes], [...wanted.childNodes]];
  want.forEach((child, at) => (have[at] ? have[at].isEqualNode(child) || morph(have[at], child) : node.append(child)));
  for (const extra of have.slice(want.length)) extra.remove();
}

function morphText(node, text) {
  let same = 0;
  while (same < node.length && node.data[same] === text[same]) same++;
  node.replaceData(same, node.length - same, text.slice(same));
}
