// The selected view: its facts, its buttons, and its history, plan or query.

import { get, post, restAfter } from "./api.js";
import { byId, html, setChildren, setMessage, setText } from "./dom.js";
import { age, count, duration, freshness, NOTHING } from "./format.js";
import { historyOf } from "./history.js";

let view = null;
let tab = "history";
// The newest load of the tab: what it is of, the view's row at that time, and when it may be repeated.
let load = {};
// Of a button. It is shown until the view's next refresh.
let failure = null;
const busyViews = new Set();

async function tabContent(name) {
  if (tab === "plan") return [html("pre", {}, (await get("plan", { name })).plan)];
  const wanted = tab;
  const { query, history } = await get("view", { name });
  return wanted === "query" ? [html("pre", {}, query)] : historyOf(history, Math.max(320, byId("tab").clientWidth));
}

async function loadTab() {
  const subject = JSON.stringify([tab, view.name]);
  // While a view is behind, its plan's pending changes and a running refresh move on without its row.
  const isMoving = view.state === "RUNNING" || (tab === "plan" && view.stale_since !== null);
  const row = JSON.stringify(view);
  const start = performance.now();
  if (subject === load.subject && ((row === load.row && !isMoving) || start < load.restsUntil)) return;
  if (subject !== load.subject) setChildren(byId("tab"), []);
  for (const button of byId("tabs").children) button.setAttribute("aria-current", button.dataset.tab === tab);
  const own = (load = { subject, row, restsUntil: Infinity });
  const content = await tabContent(view.name).catch((error) => {
    own.row = null;
    return [html("p", { class: "error" }, error.message)];
  });
  own.restsUntil = performance.now() + restAfter(start);
  if (own === load) setChildren(byId("tab"), content);
}

function facts(now) {
  const last = view.last_refresh_at;
  return Object.entries({
    Rows: count(view.rows),
    "Last refresh": last === null ? "Never" : `${age(now - last)} ago, in ${duration(view.last_refresh_ms)}`,
    Schedule: view.schedule,
    Policy: view.policy ?? NOTHING,
    Vcluster: view.vcluster,
    ...(view.pipeline !== null && { Pipeline: view.pipeline }),
  }).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

export function showDetail({ now, may_write }, selected) {
  if (selected.name !== view?.name || selected.last_refresh_at !== view.last_refresh_at) failure = null;
  view = selected;
  setText(byId("view-name"), view.name);
  setText(byId("view-state"), freshness(view, now));
  byId("view-state").dataset.state = view.state;
  setMessage(byId("view-error"), failure ?? view.last_error);
  setChildren(byId("facts"), facts(now));
  setText(byId("suspend"), view.is_suspended ? "Resume" : "Suspend");
  for (const button of byId("actions").children) {
    button.disabled = !may_write || busyViews.has(view.name);
    button.title = may_write ? "" : "This user can only read";
  }
  loadTab();
}

export function setUpDetail(redraw, poll) {
  const act = async (action) => {
    const { name } = view;
    failure = null;
    busyViews.add(name);
    redraw();
    const { message } = await post("action", { name, action }).catch((error) => error);
    load.restsUntil = 0;
    await poll();
    busyViews.delete(name);
    if (view.name === name) failure = message;
    redraw();
  };
  byId("refresh").addEventListener("click", () => act("refresh"));
  byId("refresh-full").addEventListener("click", () => act("refresh_full"));
  byId("suspend").addEventListener("click", () => act(view.is_suspended ? "resume" : "suspend"));
  for (const button of byId("tabs").children) {
    button.addEventListener("click", () => {
      tab = button.dataset.tab;
      load = {};
      loadTab();
    });
  }
}
