// The list of views, with a count of each state that also filters it.

import { byId, html, setChildren } from "./dom.js";
import { age, count, word } from "./format.js";
import { linkTo } from "./route.js";

const STATES = ["FRESH", "STALE", "RUNNING", "FAILED"];
let onlyState = null;
let shownName = null;

function entry(view, selected, now) {
  const note = view.is_suspended ? "suspended" : view.stale_since === null ? "" : age(now - view.stale_since);
  return html(
    "a",
    { href: linkTo(view.name), title: view.name, "data-state": view.state, "aria-current": view.name === selected },
    html("i", { class: "dot", role: "img", "aria-label": word(view.state) }),
    html("span", {}, view.name),
    html("small", {}, note),
  );
}

export function showList({ views, now }, selected) {
  const counter = (state) =>
    html(
      "button",
      { "data-state": state, "aria-pressed": state === onlyState },
      html("b", {}, count(views.filter((view) => view.state === state).length)),
      word(state),
    );
  setChildren(byId("counts"), STATES.map(counter));
  const text = byId("filter").value.toLowerCase();
  const hasText = (view) => [view.name, view.pipeline].some((name) => name?.toLowerCase().includes(text));
  const matches = views.filter((view) => hasText(view) && view.state === (onlyState ?? view.state));
  const entries = matches.map((view) => entry(view, selected, now));
  setChildren(byId("list"), entries.length ? entries : [html("p", { class: "quiet" }, "No view matches.")]);
  if (selected !== shownName) byId("list").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  shownName = selected;
}

export function setUpList(redraw) {
  byId("filter").addEventListener("input", redraw);
  byId("counts").addEventListener("click", ({ target }) => {
    const state = target.closest("button")?.dataset.state;
    onlyState = state === onlyState ? null : state;
    redraw();
  });
}
