// Facts drawn as a map: each is a line from its subject to its value, and a person's own facts branch on from them.
// Every leaf has a row to itself, so nothing overlaps and the same facts always give the same picture.

import { svg } from "./dom.js";
import { whose } from "./fact.js";
import { relationName, subjectName } from "./wording.js";

const ROW = 46;
const PILL = 30;
const PADDING = 13;
const BEND = 48;
const MARGIN = 22;
const INDENT = 26;
const OUTLINE_ROW = 56;
const LEAST_SCALE = 0.8; // below it, the text is too small to read
const WIDEST_TEXT = 170;
const VALUE_FONT = "500 13.5px";
const RELATION_FONT = "400 12px";

const ruler = document.createElement("canvas").getContext("2d");
const key = (name) => name.toLowerCase();

export function drawFacts(facts, room, onChoose) {
  const roots = forest(facts);
  let layout = arranged(roots, true);
  if (layout.width > room) layout = arranged(roots, false);
  const isOutline = layout.width * LEAST_SCALE > room;
  const { nodes, left, width, height } = isOutline ? outlined(roots) : layout;
  return svg("svg", { width, height, viewBox: `${left} 0 ${width} ${height}`, role: "group", "aria-label": "Graph of facts" },
    nodes.filter(({ parent }) => parent).map(isOutline ? outlineEdge : edge),
    nodes.map((node) => pill(node, onChoose)));
}

/** The user's tree, then one for each subject that it does not reach. */
function forest(facts) {
  const unplaced = Map.groupBy(facts, (fact) => key(whose(fact)));
  const named = new Set(unplaced.keys());
  const leadsTo = ({ value, relation }) => [whose({ subject: value, kin: relation }), value].map(key).find((each) => named.has(each));
  const grow = (name, fact) => {
    const person = fact ? leadsTo(fact) : key(name);
    const own = unplaced.get(person) ?? [];
    unplaced.delete(person);
    const label = clipped(fact ? name : subjectName(name), VALUE_FONT);
    const relation = clipped(fact ? relationName(fact.relation) : "", RELATION_FONT);
    const children = own.toSorted((a, b) => a.relation.localeCompare(b.relation)).map((each) => grow(each.value, each));
    const rows = children.reduce((sum, child) => sum + child.rows, 0) || 1;
    return { fact, label, relation, children, rows, width: label.width + 2 * PADDING };
  };
  const values = new Set(facts.map(leadsTo));
  const subjects = facts.map(whose);
  const candidates = ["user", ...subjects.filter((subject) => !values.has(key(subject))), ...subjects];
  return candidates.flatMap((subject) => (unplaced.has(key(subject)) ? [grow(subject)] : []));
}

function clipped(whole, font) {
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  const letters = [...whole.slice(0, 80)];
  let text = whole;
  while (ruler.measureText(text).width > WIDEST_TEXT) text = `${letters.slice(0, --letters.length).join("").trimEnd()}…`;
  return { text, width: ruler.measureText(text).width };
}

/** Gives each node the centre `x`, `y` of its pill. */
function arranged(roots, bothSides) {
  const nodes = [];
  const rowsOf = (some) => some.reduce((sum, node) => sum + node.rows, 0);
  const branch = (parent, children, side) => {
    const reach = parent.width / 2 + BEND + Math.max(...children.map(({ relation }) => relation.width)) + 14;
    let top = parent.y - (rowsOf(children) * ROW) / 2;
    for (const child of children) {
      const node = { ...child, parent, side, x: parent.x + side * (reach + child.width / 2), y: top + (child.rows * ROW) / 2 };
      nodes.push(node);
      branch(node, child.children, side);
      top += child.rows * ROW;
    }
  };
  let height = MARGIN;
  for (const root of roots) {
    const [right, left] = [[], []];
    for (const child of root.children) (bothSides && rowsOf(right) >= root.rows / 2 ? left : right).push(child);
    const tall = Math.max(rowsOf(right), rowsOf(left)) * ROW;
    const node = { ...root, x: 0, y: height + tall / 2 };
    nodes.push(node);
    branch(node, right, 1);
    branch(node, left, -1);
    height += tall + MARGIN;
  }
  const left = Math.min(...nodes.map(({ x, width }) => x - width / 2)) - MARGIN;
  return { nodes, left, height, width: Math.max(...nodes.map(({ x, width }) => x + width / 2)) + MARGIN - left };
}

/** For a narrow screen: each node on a row of its own, indented under its parent. */
function outlined(roots) {
  const nodes = [];
  const place = (each, parent, start) => {
    const node = { ...each, parent, start, x: start + each.width / 2, y: MARGIN + nodes.length * OUTLINE_ROW };
    nodes.push(node);
    for (const child of each.children) place(child, node, start + INDENT);
  };
  for (const root of roots) place(root, null, MARGIN / 2);
  const width = Math.max(...nodes.map((node) => node.start + Math.max(node.width, PADDING + node.relation.width))) + MARGIN / 2;
  return { nodes, left: 0, width, height: nodes.at(-1).y + MARGIN };
}

function outlineEdge({ parent, start, y, relation, fact }) {
  return svg("g", { class: `edge ${fact.until ? "ended" : ""}`, "aria-hidden": "true" },
    svg("path", { d: `M${parent.start + PADDING} ${parent.y + PILL / 2}V${y - 8}q0 8 8 8H${start}` }),
    svg("text", { x: start + PADDING, y: y - PILL / 2 - 5 }, relation.text));
}

function edge({ parent, side, x, y, width, relation, fact }) {
  const [from, to] = [parent.x + (side * parent.width) / 2, x - (side * width) / 2];
  const middle = from + (side * BEND) / 2;
  return svg("g", { class: `edge ${fact.until ? "ended" : ""}`, "aria-hidden": "true" },
    svg("path", { d: `M${from} ${parent.y}C${middle} ${parent.y} ${middle} ${y} ${from + side * BEND} ${y}H${to}` }),
    svg("text", { x: to - side * 8, y: y - 6, "text-anchor": side > 0 ? "end" : "start" }, relation.text));
}

function pill({ x, y, width, label, fact, children }, onChoose) {
  const shape = [svg("rect", { x: x - width / 2, y: y - PILL / 2, width, height: PILL, rx: PILL / 2 }), svg("text", { x, y }, label.text)];
  if (!fact) return svg("g", { class: "node root" }, shape);
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onChoose(fact);
  };
  const kind = `node ${children.length ? "subject" : ""} ${fact.until ? "ended" : ""}`;
  return svg("g", { class: kind, role: "button", tabindex: 0, "aria-label": fact.text, onclick: () => onChoose(fact), onkeydown },
    svg("title", null, fact.text), shape);
}
