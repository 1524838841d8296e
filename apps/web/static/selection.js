// Carries the selected text over to messages that are drawn anew.

export const BODY = ".prose, .plain";

/** Gives a function that selects the same text again. That takes a function from an old message to its new one. */
export function noteSelection(within) {
  const selection = getSelection();
  const ends = [placeOf(selection.anchorNode, selection.anchorOffset), placeOf(selection.focusNode, selection.focusOffset)];
  if (selection.isCollapsed || !ends.every((end) => within.contains(end?.message ?? null))) return () => {};
  return (successorOf) => {
    const points = ends.map(({ message, characters }) => pointIn(successorOf(message)?.querySelector(BODY), characters));
    if (points.every(Boolean)) selection.setBaseAndExtent(...points.flat());
  };
}

function placeOf(node, offset) {
  const message = (node instanceof Element ? node : node?.parentElement)?.closest(".message");
  const body = message?.querySelector(BODY);
  if (!body) return null;
  const before = new Range();
  before.setStart(body, 0);
  before.setEnd(node, offset);
  return { message, characters: String(before).length };
}

function pointIn(body, characters) {
  if (!body) return null;
  const texts = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); characters -= text.length) if (characters <= text.length) return [text, characters];
  return [body, body.childNodes.length];
}
