// Places a graph in layers from left to right, each node to the right of its sources.

export const NODE = { width: 188, height: 48 };
const LANE_HEIGHT = 4;
const GAP = { x: 60, y: 14 };
const SWEEPS = 4;

// A stop is a node, or a lane by which one node's edges pass through a layer.
function stopsOf(sourcesByName) {
  const nodes = new Map();
  const layers = [];
  const add = (layer, fields) => {
    const stop = { layer, before: [], after: [], ...fields };
    (layers[layer] ??= []).push(stop);
    return stop;
  };
  const link = (from, to) => {
    from.after.push(to);
    to.before.push(from);
    return to;
  };
  const nodeOf = (name) => {
    if (nodes.has(name)) return nodes.get(name);
    const sources = sourcesByName.get(name).map(nodeOf);
    const layer = Math.max(-1, ...sources.map((source) => source.layer)) + 1;
    const node = add(layer, { name, height: NODE.height, lanes: [] });
    node.routes = sources.map((source) => {
      const { lanes } = source;
      const crossed = layer - source.layer - 1;
      while (lanes.length < crossed) {
        const last = lanes.at(-1) ?? source;
        lanes.push(link(last, add(last.layer + 1, { height: LANE_HEIGHT })));
      }
      const route = [source, ...lanes.slice(0, crossed)];
      return [...route, link(route.at(-1), node)];
    });
    nodes.set(name, node);
    return node;
  };
  for (const name of sourcesByName.keys()) nodeOf(name);
  return { nodes: [...nodes.values()], layers };
}

const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;

// Puts each stop as near to the middle of its neighbours on one side as the other stops allow.
function arrange(layer, side) {
  for (const stop of layer) stop.wish = stop[side].length ? mean(stop[side].map(({ y }) => y)) : (stop.y ?? 0);
  layer.sort((a, b) => a.wish - b.wish);
  // Stops that would overlap move as one block.
  const blocks = [];
  let stacked = 0;
  for (const stop of layer) {
    stop.y = stacked + stop.height / 2;
    stacked += stop.height + GAP.y;
    let block = { stops: [stop], shift: stop.wish - stop.y };
    while (blocks.length && blocks.at(-1).shift > block.shift) {
      const stops = [...blocks.pop().stops, ...block.stops];
      block = { stops, shift: mean(stops.map(({ wish, y }) => wish - y)) };
    }
    blocks.push(block);
  }
  for (const { stops, shift } of blocks) for (const stop of stops) stop.y += shift;
}

// Every source must be a key too. Gives each node its left `x`, its middle `y`, and `routes` from its sources.
export function layOut(sourcesByName) {
  const { nodes, layers } = stopsOf(sourcesByName);
  for (let sweep = 0; sweep < SWEEPS; ++sweep) {
    for (const layer of layers.toReversed()) if (sweep > 0) arrange(layer, "after");
    for (const layer of layers) arrange(layer, "before");
  }
  const stops = layers.flat();
  const top = Math.min(...stops.map(({ y, height }) => y - height / 2));
  for (const stop of stops) Object.assign(stop, { x: stop.layer * (NODE.width + GAP.x), y: Math.round(stop.y - top) });
  const height = Math.max(...stops.map(({ y, height }) => y + height / 2));
  return { nodes, width: layers.length * (NODE.width + GAP.x) - GAP.x, height };
}
