// A view's refreshes, as a plot of their durations and as a table.

import { html, svg, table } from "./dom.js";
import { count, duration, NOTHING, time, word } from "./format.js";

const PLOT = { height: 96, left: 52, top: 8, bottom: 4, fewestSlots: 40 };

const outcome = (refresh) => (refresh.state === "FAILED" || refresh.state === "RUNNING" ? refresh.state : refresh.refresh_mode);

const tag = (kind) => html("span", { class: "tag", "data-state": kind }, html("i", { class: "dot" }), word(kind));

function roundedUp(number) {
  const power = 10 ** Math.floor(Math.log10(number));
  return [1, 2, 4, 6, 8, 10].find((step) => step * power >= number) * power;
}

function plot(history, width) {
  const ceiling = roundedUp(Math.max(1, ...history.map((refresh) => refresh.duration_ms)));
  const base = PLOT.top + PLOT.height;
  const slot = (width - PLOT.left) / Math.max(history.length, PLOT.fewestSlots);
  const grid = [0, 0.5, 1].flatMap((share) => {
    const y = base - share * PLOT.height;
    return [
      svg("line", { x1: PLOT.left, x2: width, y1: y, y2: y }),
      svg("text", { x: PLOT.left - 8, y: y + 4 }, duration(share * ceiling)),
    ];
  });
  const bars = history.map((refresh, at) => {
    const height = Math.max(2, (refresh.duration_ms / ceiling) * PLOT.height);
    const shape = { x: PLOT.left + (at + 0.15) * slot, y: base - height, width: slot * 0.7, height, rx: 2 };
    const title = `${time(refresh.started_at)} · ${word(outcome(refresh))} · ${duration(refresh.duration_ms)}`;
    return svg("rect", { ...shape, "data-state": outcome(refresh) }, svg("title", {}, title));
  });
  const viewBox = `0 0 ${width} ${base + PLOT.bottom}`;
  return svg("svg", { class: "plot", viewBox, role: "img", "aria-label": "Durations of refreshes" }, grid, bars);
}

const COLUMNS = [
  ["Started", (refresh) => time(refresh.started_at)],
  ["Refresh", (refresh) => tag(outcome(refresh))],
  ["By", (refresh) => (refresh.refresh_trigger === "MANUAL" ? "Request" : "Schedule")],
  ["Duration", (refresh) => (refresh.state === "RUNNING" ? NOTHING : duration(refresh.duration_ms)), "number"],
  ["Read", (refresh) => count(refresh.rows_read), "number"],
  ["Inserted", (refresh) => count(refresh.rows_inserted), "number"],
  ["Deleted", (refresh) => count(refresh.rows_deleted), "number"],
  ["Why", (refresh) => [refresh.partition, refresh.error ?? refresh.reason].filter(Boolean).join(": ")],
];

// `history` is oldest first, and `width` is in pixels.
export function historyOf(history, width) {
  if (history.length === 0) return [html("p", { class: "quiet" }, "This view has not been refreshed yet.")];
  const columns = COLUMNS.map(([title, , kind]) => ({ title, isNumber: kind === "number" }));
  const rows = history.toReversed().map((refresh) => COLUMNS.map(([, cell]) => cell(refresh)));
  const legend = html("div", { class: "legend" }, [...new Set(history.map(outcome))].sort().map(tag));
  return [legend, plot(history, width), table(columns, rows)];
}
