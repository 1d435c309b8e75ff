// Values as people read them.

export const NOTHING = "–";

export const count = (number) => (number === null ? NOTHING : number.toLocaleString("en-US"));

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const word = (code) => ({ PCT: "Partitions" })[code] ?? code[0] + code.slice(1).toLowerCase().replaceAll("_", " ");

export function age(ms) {
  const units = [["d", 86400e3], ["h", 3600e3], ["min", 60e3], ["s", 1e3]];
  const [unit, size] = units.find(([, size]) => ms >= size) ?? units.at(-1);
  return `${Math.max(0, Math.floor(ms / size))} ${unit}`;
}

export function duration(ms) {
  const [unit, size] = ms < 1e3 ? ["ms", 1] : ms < 60e3 ? ["s", 1e3] : ["min", 60e3];
  return `${Number((ms / size).toPrecision(3))} ${unit}`;
}

const TIME = new Intl.DateTimeFormat("en-GB", {
  day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit",
});

export const time = (ms) => TIME.format(ms);

// `now` is the server's, whose clock may differ from the browser's.
export function freshness(view, now) {
  const state = view.state === "STALE" ? `Stale for ${age(now - view.stale_since)}` : word(view.state);
  return view.is_suspended ? `${state} · suspended` : state;
}
