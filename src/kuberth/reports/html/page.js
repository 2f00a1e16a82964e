/** A large payload is a string: its JSON, gzipped, in base64. */
async function unpacked(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length).map((_, index) => letters.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const payload = JSON.parse(document.getElementById("payload").textContent);
const { maps, tables, texts } = typeof payload === "string" ? await unpacked(payload) : payload;
const rowsOf = (columns) => (columns[0] ?? []).map((_, row) => columns.map((c) => texts[c[row]]));

const paged = tables.map((table) => new PagedTable({ ...table, rows: rowsOf(table.columns) }));
const views = [
  ...paged.filter((each) => each.table.leads),
  ...maps.map((map) => new TileMap({ ...map, pods: map.pods && rowsOf(map.pods) })),
  ...paged.filter((each) => !each.table.leads),
];
const sections = views.map((view) => view.section(maps.length > 1));
const links = sections.map((each, index) => {
  each.id = `section-${index + 1}`;
  return element("a", { href: `#${each.id}` }, each.ariaLabel);
});
const main = document.querySelector("main");
if (links.length > 2) main.append(element("nav", {}, links));
main.append(...sections);
if (main.querySelector("input")) main.append(classed("p", "help muted", SEARCH_HELP));
fitTables(main);
addEventListener("resize", () => fitTables(main));

function setPrinting(isPrinting) {
  for (const table of paged) table.setPrinting(isPrinting);
  if (isPrinting) document.querySelector(".warnings")?.setAttribute("open", "");
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").onchange = ({ matches }) => setPrinting(matches);
