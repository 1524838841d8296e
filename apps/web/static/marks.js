// Marks a search's words in a message.

import { h } from "./dom.js";
import { BODY } from "./selection.js";

const NEAR = 320; // characters, as in a hit's excerpt
const MOST_MARKS = 1_000;

/** `words` are as the message spells them. Gives the mark that has the most different ones after it. */
export function markWords(message, words) {
  const escaped = words.map((word) => word.replace(/[^\p{L}\p{N}\p{M}]/gu, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`));
  const letter = "[\\p{sc=Latin}\\p{sc=Cyrillic}\\p{N}]"; // other scripts may have no spaces between words
  const pattern = new RegExp(`(?<!${letter})(?:${escaped.join("|")})(?!${letter})|(?=\\p{sc=Han})(?:${escaped.join("|")})`, "giu");
  const walker = document.createTreeWalker(message.querySelector(BODY), NodeFilter.SHOW_TEXT);
  const matches = [];
  for (let node, before = 0; (node = walker.nextNode()); before += node.length) {
    for (const { 0: word, index } of node.data.matchAll(pattern)) matches.push({ node, index, word, at: before + index });
  }
  const variety = ({ at }, from) => new Set(matches.slice(from, from + 50).filter((each) => each.at < at + NEAR).map(({ word }) => word.toLowerCase())).size;
  const scores = matches.map(variety);
  const best = scores.reduce((most, score, at) => (score > scores[most] ? at : most), 0);
  const start = Math.max(0, best - MOST_MARKS / 2);
  const marks = matches.slice(start, start + MOST_MARKS).reverse().map(({ node, index, word }) => {
    const [range, mark] = [new Range(), h("mark")];
    range.setStart(node, index);
    range.setEnd(node, index + word.length);
    range.surroundContents(mark);
    return mark;
  });
  return marks.reverse()[best - start];
}
