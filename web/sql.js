// The SQL box.

import { post } from "./api.js";
import { byId, html, setText, table } from "./dom.js";
import { counted, duration } from "./format.js";

// The server cancels the statements of a request that is aborted.
let running = null;

function summary({ rows, has_more, changed_rows, duration_ms }) {
  const took = `in ${duration(duration_ms)}`;
  if (changed_rows !== undefined) return `${counted(changed_rows, "row")} changed ${took}`;
  if (!rows) return `Done ${took}`;
  return `${has_more ? "The first " : ""}${counted(rows.length, "row")} ${took}`;
}

function resultTable({ columns, rows }) {
  const headings = columns.map(({ name, type, is_number }) => ({
    title: html("span", {}, name, html("small", {}, type)),
    isNumber: is_number,
  }));
  const cells = rows.map((row) => row.map((cell) => cell ?? html("i", { class: "quiet" }, "NULL")));
  return html("section", { class: "card" }, table(headings, cells));
}

function show(text, ...content) {
  setText(byId("sql-summary"), text);
  byId("sql-result").replaceChildren(...content);
  byId("sql-run").disabled = running !== null;
  byId("sql-cancel").disabled = running === null;
}

async function run() {
  if (running) return;
  running = new AbortController();
  show("Running…");
  try {
    const result = await post("sql", { sql: byId("sql-text").value }, running.signal).finally(() => (running = null));
    show(summary(result), ...(result.rows ? [resultTable(result)] : []));
  } catch (error) {
    if (error.name === "AbortError") show("Cancelled. Statements that had finished stay done.");
    else show("", html("p", { class: "error", role: "alert" }, error.message));
  }
}

export function setUpSql() {
  show("Ctrl+Enter runs the statements, and shows the last one's result.");
  byId("sql-run").addEventListener("click", run);
  byId("sql-cancel").addEventListener("click", () => running?.abort());
  byId("sql-text").addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  });
}
