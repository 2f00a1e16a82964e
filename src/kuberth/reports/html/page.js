const { maps, tables } = JSON.parse(document.getElementById("payload").textContent);
const views = [...maps.map((map) => new TileMap(map)), ...tables.map((t) => new PagedTable(t))];
const sections = views.map((view) => view.section(maps.length > 1));
const links = sections.map((each, index) => {
  each.id = `section-${index + 1}`;
  return element("a", { href: `#${each.id}` }, each.ariaLabel);
});
if (links.length > 2) document.querySelector("main").append(element("nav", {}, links));
document.querySelector("main").append(...sections);
