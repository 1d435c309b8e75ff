// Signs in, polls the server, and hands its answer to the parts of the page.

import { get, post, restAfter } from "./api.js";
import { setUpDetail, showDetail } from "./detail.js";
import { byId, setMessage, setText } from "./dom.js";
import { showGraph } from "./graph.js";
import { setUpList, showList } from "./list.js";
import { currentRoute, linkTo } from "./route.js";
import { setUpSql } from "./sql.js";

const POLL_MS = 1000;

let overview = null;
let selectedName = null;
let polls = 0;
let timer = null;

function draw() {
  if (!overview) return;
  const { views } = overview;
  const { isSql, name } = currentRoute();
  setText(byId("lake"), overview.lake);
  setText(byId("user"), overview.may_write ? overview.user : `${overview.user} (read-only)`);
  setText(byId("scheduler"), overview.runs_schedules ? "Running schedules" : "On standby");
  byId("scheduler").dataset.state = overview.runs_schedules ? "FRESH" : "STALE";
  byId("to-views").setAttribute("aria-current", !isSql);
  byId("to-sql").setAttribute("aria-current", isSql);
  byId("sql").hidden = !isSql;
  byId("no-views").hidden = isSql || views.length > 0;
  byId("views").hidden = isSql || views.length === 0;
  if (byId("views").hidden) return;
  const selected = views.find((view) => view.name === (name ?? selectedName)) ?? views[0];
  selectedName = selected.name;
  if (name !== selectedName) history.replaceState(null, "", linkTo(selectedName));
  showList(overview, selectedName);
  showGraph(overview, selectedName);
  showDetail(overview, selected);
}

function showLogin() {
  overview = null;
  setMessage(byId("trouble"), null);
  byId("console").hidden = true;
  if (!byId("login").hidden) return;
  byId("login").hidden = false;
  byId("login-password").focus();
}

async function poll() {
  clearTimeout(timer);
  const own = ++polls;
  const start = performance.now();
  const answer = await get("views").catch((error) => error);
  if (own !== polls) return;
  if (answer.status === 401) return showLogin();
  if (!document.hidden) timer = setTimeout(poll, Math.max(POLL_MS, restAfter(start)));
  if (answer instanceof Error) {
    return setMessage(byId("trouble"), answer.status ? answer.message : "The server does not answer. Trying again…");
  }
  overview = answer;
  setMessage(byId("trouble"), overview.trouble);
  byId("login").hidden = true;
  byId("console").hidden = false;
  draw();
}

async function signIn(event) {
  event.preventDefault();
  try {
    await post("login", { user: byId("login-user").value, password: byId("login-password").value });
    setMessage(byId("login-error"), null);
    poll();
  } catch (error) {
    setMessage(byId("login-error"), `Not signed in: ${error.message}.`);
  }
  byId("login-password").value = "";
}

async function signOut() {
  try {
    await post("logout");
    location.reload();  // so that nothing of the lake stays in the page
  } catch (error) {
    setMessage(byId("trouble"), `Not signed out: ${error.message}.`);
  }
}

byId("login").addEventListener("submit", signIn);
byId("sign-out").addEventListener("click", signOut);
document.addEventListener("visibilitychange", poll);
window.addEventListener("hashchange", draw);
setUpList(draw);
setUpDetail(draw, poll);
setUpSql();
poll();
