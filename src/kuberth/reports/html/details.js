// What a map says of one tile: a tip while it is pointed at, and its pods once it is selected.

const percent = (load) => (load == null ? "–" : `${Math.round(load * 100)}%`);
const subtitle = ({ group, mark }) => [group, mark].filter(Boolean).join(" · ");

/** Each resource that the tile has, with its percentage at each of the stages. */
function loadsOf(map, stages, { loads }) {
  return map.resources.flatMap((resource, index) => {
    if (loads.every((each) => each?.[index] == null)) return [];
    return [[resource, stages.map((stage) => percent(loads[stage]?.[index]))]];
  });
}

function tipOf(map, stages, tile) {
  const line = ([label, values]) =>
    element("tr", {}, element("th", {}, label), values.map((value) => element("td", {}, value)));
  const lines = loadsOf(map, stages, tile).map(line);
  return [
    element("strong", {}, tile.name),
    classed("p", "muted", subtitle(tile)),
    element("table", {}, stages.length > 1 && line(["", map.stages]), lines),
    element("p", {}, tile.note),
  ];
}

function detailsOf(map, stages, tile, close) {
  const loads = loadsOf(map, stages, tile).map(
    ([name, each]) => `${name} ${[...new Set(each)].join(" → ")}`,
  );
  const title = element("h3", {}, tile.name, " ", classed("span", "muted", subtitle(tile)));
  return [
    classed("div", "heading", title, element("button", { onclick: close }, "Close")),
    classed("p", "muted", loads.join(" · ")),
    element("p", {}, tile.note),
    ...(map.pods ? podsOf(map, tile.name) : []),
  ];
}

/** The node's pods, with first those that something happens to. */
function podsOf(map, node) {
  const own = map.pods.filter(([, source, target]) => source === node || target === node);
  const hasOthers = own.some((pod) => pod.at(-1));
  const header = ["POD", "STATE", "CPU", "MEMORY", ...(hasOthers ? ["OTHER REQUESTS"] : [])];
  const rows = own.map(([name, source, target, note, ...requests]) =>
    [name, stateOf(map, node, source, target, note), ...requests].slice(0, header.length),
  );
  const isCut = map.incomplete.includes(node);
  const remark = isCut ? "Some of its pods are left out, to keep the page under 10 MB." : "";
  if (!rows.length) return [element("p", {}, remark || "It has no pods.")];
  const table = { title: `Pods of ${node}`, noun: "pod", header, rows };
  return [element("p", {}, remark), ...new PagedTable(table, Infinity).content()];
}

function stateOf({ isComparison, stages }, node, source, target, note) {
  if (source === target) return note || "running";
  if (isComparison) return `here only with ${stages[source === node ? 0 : 1]}`;
  if (!source) return note || "newly placed";
  if (!target) return note || "leaves";
  const move = source === node ? `moves to ${target}` : `arrives from ${source}`;
  return note ? `${move}, ${note}` : move;
}

/** Below the cell, or above it at the foot of the window, and never off either side. */
function placeNear(tip, cell) {
  const gap = 10;
  const box = cell.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = tip;
  const left = Math.min(box.left, document.documentElement.clientWidth - width - gap);
  const fitsBelow = box.bottom + gap + height <= innerHeight || box.top < gap + height;
  tip.style.left = `${scrollX + Math.max(gap, left)}px`;
  tip.style.top = `${scrollY + (fitsBelow ? box.bottom + gap : box.top - gap - height)}px`;
}
