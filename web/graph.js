// The dependency graph, with each view's freshness.

import { byId, setChildren, setText, svg } from "./dom.js";
import { count, freshness } from "./format.js";
import { layOut, NODE } from "./layout.js";
import { linkTo } from "./route.js";

// More cannot be taken in at a glance.
const MOST_NODES = 60;
const MOST_CHARACTERS = 21;
const MARGIN = 6;
const ARROW_LENGTH = 10;

// The view, and all that it reads or feeds, nearest first.
function lineage(sourcesByName, name) {
  const dependents = new Map([...sourcesByName.keys()].map((key) => [key, []]));
  for (const [key, sources] of sourcesByName) for (const source of sources) dependents.get(source).push(key);
  const distances = new Map();
  for (const neighbours of [sourcesByName, dependents]) {
    const reached = new Map([[name, 0]]);
    for (const [key, distance] of reached) {
      distances.set(key, distance);
      for (const next of neighbours.get(key)) if (!reached.has(next)) reached.set(next, distance + 1);
    }
  }
  return [...distances.keys()].sort((a, b) => distances.get(a) - distances.get(b));
}

function restricted(sourcesByName, names) {
  const kept = new Set(names);
  return new Map([...kept].sort().map((name) => [name, sourcesByName.get(name).filter((key) => kept.has(key))]));
}

function edge(route, related) {
  let path = `M${route[0].x + NODE.width} ${route[0].y}`;
  route.slice(1).forEach((stop, at) => {
    const isLast = stop === route.at(-1);
    const end = isLast ? stop.x - ARROW_LENGTH : stop.x;
    const middle = (route[at].x + NODE.width + end) / 2;
    path += `C${middle} ${route[at].y} ${middle} ${stop.y} ${end} ${stop.y}`;
    path += isLast ? `h${ARROW_LENGTH - 1}m-5 -4l5 4l-5 4` : `h${NODE.width}`;
  });
  const isRelated = related.has(route[0].name) && related.has(route.at(-1).name);
  return svg("path", { class: isRelated ? "edge related" : "edge", d: path });
}

function box({ name, x, y }, view, selected, now) {
  const characters = [...name];
  const label = characters.length > MOST_CHARACTERS ? `${characters.slice(0, MOST_CHARACTERS - 1).join("")}…` : name;
  const link = view ? { href: linkTo(name), "data-state": view.state, "aria-current": name === selected } : {};
  return svg(
    view ? "a" : "g",
    { class: "node", transform: `translate(${x} ${y - NODE.height / 2})`, ...link },
    svg("title", {}, name),
    svg("rect", { width: NODE.width, height: NODE.height, rx: 9 }),
    view ? svg("circle", { cx: 16, cy: 17, r: 4 }) : svg("path", { d: "M11.5 12.5h9v9h-9zm0 3h9m-6 0v6" }),
    svg("text", { x: 28, y: 21, class: "name" }, label),
    svg("text", { x: 28, y: 37 }, view ? freshness(view, now) : "Table"),
  );
}

let shownName = null;

function centre(selected) {
  if (shownName === selected) return;
  shownName = selected;
  const frame = byId("graph").getBoundingClientRect();
  const node = byId("graph").querySelector("[aria-current=true]").getBoundingClientRect();
  const distance = (start, end) => (node[start] + node[end] - frame[start] - frame[end]) / 2;
  byId("graph").scrollBy(distance("left", "right"), distance("top", "bottom"));
}

export function showGraph({ views, now }, selected) {
  const viewsByName = new Map(views.map((view) => [view.name, view]));
  const names = views.flatMap((view) => [...view.sources, view.name]);
  const all = new Map(names.map((name) => [name, viewsByName.get(name)?.sources ?? []]));
  const related = lineage(all, selected);
  const shown = all.size <= MOST_NODES ? all : restricted(all, related.slice(0, MOST_NODES));
  const note = `${shown.size} of ${count(all.size)} tables and views: the nearest that this view reads or feeds`;
  setText(byId("graph-note"), shown === all ? "" : note);

  const { nodes, width, height } = layOut(shown);
  const size = { width: width + 2 * MARGIN, height: height + 2 * MARGIN };
  const relatedNames = new Set(related);
  const edges = nodes.flatMap((node) => node.routes).map((route) => edge(route, relatedNames));
  // Edges share lanes, so those that stand out go on top.
  edges.sort((a, b) => a.classList.length - b.classList.length);
  const boxes = nodes.map((node) => box(node, viewsByName.get(node.name), selected, now));
  const viewBox = `${-MARGIN} ${-MARGIN} ${size.width} ${size.height}`;
  setChildren(byId("graph"), [svg("svg", { ...size, viewBox }, edges, boxes)]);
  centre(selected);
}
