// Tiles by group, with the stages side by side. A tile has the same place in each stage.

const MARKS = { added: "+", removed: "×", blocked: "!" };
const LEVELS = ["0–20%", "20–40%", "40–60%", "60–80%", "80–100%", "over 100%"];
const TAIL = 5;

const levelOf = (load) => (load > 1 ? 5 : Math.max(0, Math.min(4, Math.floor(load * 5))));
const percent = (load) => (load == null ? "–" : `${Math.round(load * 100)}%`);

class TileMap {
  /** An index into the resources, or -1 for whichever is fullest on each tile. */
  resource = -1;
  /** By tile element, in the order of the page: its tile and its stage. */
  cells = new Map();
  tip = element("div", { className: "tip", role: "tooltip", hidden: true });
  found = element("span", { className: "muted", role: "status" });

  constructor(map) {
    this.map = map;
    const { tiles } = map;
    const changes = tiles.some(({ loads: [a, b] }) => JSON.stringify(a) !== JSON.stringify(b));
    this.stages = changes ? [0, 1] : [1];
    this.size = tiles.length <= 60 ? "named" : tiles.length <= 800 ? "medium" : "small";
  }

  /** On a page with several maps, their stages tell them apart. */
  section(hasSiblings) {
    const { noun, groupedBy, resources, stages } = this.map;
    const controls = [
      this.found,
      searchBox(`Find a ${noun}`, (matches) => this.find(matches)),
      choice("Load", ["fullest resource", ...resources], (index) => {
        this.resource = index - 1;
        this.paint();
      }),
    ];
    const title = `${capitalised(noun)}s by ${groupedBy}`;
    const sides = hasSiblings ? `: ${stages.join(" and ")}` : "";
    return section(title + sides, controls, this.legend(), this.board(), this.tip);
  }

  legend() {
    const { tiles } = this.map;
    const key = (look, label, sign) => element("li", {}, classed("i", `tile ${look}`, sign), label);
    const marks = Object.entries(MARKS).flatMap(([mark, sign]) => {
      const count = tiles.filter((tile) => tile.mark === mark).length;
      const look = mark === "removed" ? "absent" : "level-1";
      if (!count) return [];
      return key(`${look} ${mark}`, `${grouped(count)} ${mark}`, element("b", {}, sign));
    });
    this.lacking = key("lacking", "has none");
    const levels = LEVELS.map((label, level) => key(`level-${level}`, label));
    return classed("ul", "legend", levels, this.lacking, marks);
  }

  board() {
    const groups = new Map();
    for (const tile of this.ordered()) {
      if (!groups.has(tile.group)) groups.set(tile.group, []);
      groups.get(tile.group).push(tile);
    }
    const names = [...groups.keys()].sort((a, b) => !a - !b || naturally(a, b));
    const columns = this.stages.map((stage) => {
      const title = this.stages.length > 1 && this.map.stages[stage];
      const column = element(
        "div",
        { className: "stage", role: "group", ariaLabel: title || null },
        title && this.caption("h3", title, this.map.tiles, stage),
        names.map((name) => this.group(name, groups.get(name), stage)),
      );
      this.listen(column);
      return column;
    });
    this.paint();
    return classed("div", `board ${this.size}`, columns);
  }

  /** Too small for names, tiles stand by mark and load, so that a group reads as a distribution. */
  ordered() {
    if (this.size === "named") return this.map.tiles;
    const level = (tile, stage) => (tile.loads[stage] ? levelOf(this.load(tile.loads[stage])) : -1);
    return this.map.tiles.toSorted(
      (a, b) => naturally(a.mark, b.mark) || level(b, 1) - level(a, 1) || level(b, 0) - level(a, 0),
    );
  }

  caption(tag, title, tiles, stage) {
    const present = tiles.filter((tile) => tile.loads[stage]).length;
    const size = classed("span", "muted", counted(present, this.map.noun));
    return element(tag, {}, element("bdi", {}, title), " ", size);
  }

  group(name, tiles, stage) {
    const cells = tiles.map((tile) => {
      const sign = stage === 1 && tile.mark && element("b", {}, MARKS[tile.mark]);
      const text = this.size === "named" && [shortened(tile.name), element("em")];
      const cell = element("div", { role: "img", tabIndex: -1 }, text, sign);
      this.cells.set(cell, { tile, stage });
      return cell;
    });
    const caption = this.caption("h4", name || `No ${this.map.groupedBy}`, tiles, stage);
    return classed("div", "group", caption, classed("div", "tiles", cells));
  }

  load(loads) {
    if (this.resource >= 0) return loads[this.resource];
    const known = loads.filter((load) => load !== null);
    return known.length ? Math.max(...known) : null;
  }

  paint() {
    this.lacking.hidden = true;
    for (const [cell, { tile, stage }] of this.cells) {
      const loads = tile.loads[stage];
      const load = loads && this.load(loads);
      const look = !loads ? "absent" : load === null ? "lacking" : `level-${levelOf(load)}`;
      const mark = stage === 1 ? tile.mark : "";
      if (look === "lacking") this.lacking.hidden = false;
      cell.className = `tile ${look} ${mark}`;
      const state = loads ? percent(load) : "absent";
      cell.ariaLabel = [tile.name, state, mark].filter(Boolean).join(", ");
      if (this.size === "named") cell.children[1].textContent = loads ? percent(load) : mark;
    }
  }

  find(matches) {
    const { tiles, noun } = this.map;
    const hits = new Set(
      tiles.filter((t) => matches([t.name, t.group, t.mark, t.note].join(" ").toLowerCase())),
    );
    for (const [cell, { tile }] of this.cells) cell.toggleAttribute("data-dimmed", !hits.has(tile));
    this.found.textContent = hits.size < tiles.length ? `${counted(hits.size, noun)} found` : "";
  }

  /** A stage is one stop for the Tab key. Arrows move within it. */
  listen(column) {
    const cells = [...column.querySelectorAll(".tiles > *")];
    let stop = cells[0];
    stop.tabIndex = 0;
    column.addEventListener("focusin", ({ target }) => {
      stop.tabIndex = -1;
      (stop = target).tabIndex = 0;
      this.describe(target);
    });
    column.addEventListener("focusout", () => this.describe(null));
    column.onpointermove = ({ target }) => this.describe(target.closest(".tile"));
    column.onmouseleave = () => this.describe(null);
    column.onkeydown = (event) => {
      if (event.key === "Escape") this.describe(null);
      const next = neighbour(cells, stop, event.key);
      if (!next) return;
      event.preventDefault();
      next.focus();
    };
  }

  describe(cell) {
    const { tip, stages, map } = this;
    tip.hidden = !cell;
    if (!cell) return;
    const { name, group, mark, note, loads } = this.cells.get(cell).tile;
    const line = (label, values) =>
      element("tr", {}, element("th", {}, label), values.map((value) => element("td", {}, value)));
    const lines = map.resources.map(
      (resource, index) =>
        loads.some((each) => each?.[index] != null) &&
        line(resource, stages.map((stage) => percent(loads[stage]?.[index]))),
    );
    tip.replaceChildren(
      element("strong", {}, name),
      classed("p", "muted", [group, mark].filter(Boolean).join(" · ")),
      element("table", {}, stages.length > 1 && line("", map.stages), lines),
      element("p", {}, note),
    );
    cell.ariaDescribedByElements = [tip];
    placeNear(tip, cell);
  }
}

/** Names differ most at the end of their host part, so a long one loses its domain and middle. */
function shortened(name) {
  const letters = [...name.split(/\.(?=[a-z].*\.)/)[0]];
  const parts = [letters.slice(0, -TAIL), letters.slice(-TAIL)];
  return classed("span", "name", parts.map((part) => element("span", {}, part.join(""))));
}

function neighbour(cells, cell, key) {
  const index = cells.indexOf(cell);
  const { offsetLeft, offsetTop } = cell;
  const inLine = (other) => other.offsetTop !== offsetTop && other.offsetLeft === offsetLeft;
  const moves = {
    ArrowLeft: () => cells[index - 1],
    ArrowRight: () => cells[index + 1],
    ArrowUp: () => cells.slice(0, index).findLast(inLine),
    ArrowDown: () => cells.slice(index).find(inLine),
    Home: () => cells[0],
    End: () => cells.at(-1),
  };
  return moves[key]?.();
}

/** Below the cell, or above it at the foot of the window, and never off either side. */
function placeNear(tip, cell) {
  const gap = 8;
  const box = cell.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = tip;
  const left = Math.min(box.left, document.documentElement.clientWidth - width - gap);
  const fitsBelow = box.bottom + gap + height <= innerHeight || box.top < gap + height;
  tip.style.left = `${scrollX + Math.max(gap, left)}px`;
  tip.style.top = `${scrollY + (fitsBelow ? box.bottom + gap : box.top - gap - height)}px`;
}
