// Tiles by group, with the stages side by side. A tile has the same place in each stage.

const MARKS = { added: "+", removed: "×", drained: "×", blocked: "!", "at risk": "!" };
const LEVELS = ["0–20%", "20–40%", "40–60%", "60–80%", "80–100%", "over 100%"];
const LONG_NAME = 18;

const classOf = (mark) => mark.replace(" ", "-");
const levelOf = (load) => (load > 1 ? 5 : Math.max(0, Math.min(4, Math.floor(load * 5))));

class TileMap {
  /** An index into the resources, or -1 for whichever is fullest on each tile. */
  resource = -1;
  /** By tile element, in the order of the page: its tile and its stage. */
  cells = new Map();
  tip = element("div", { className: "tip", role: "tooltip", hidden: true });
  found = element("span", { className: "muted", role: "status" });
  details = element("div", { className: "details", role: "region", hidden: true });
  /** The tiles that the search finds, and the one of them that is outlined. */
  hits = [];
  hit = null;
  selected = null;

  constructor(map) {
    this.map = map;
    const { tiles } = map;
    const differ = ([a, b] = []) => JSON.stringify(a) !== JSON.stringify(b);
    const changes = tiles.some((tile) => differ(tile.loads) || differ(tile.holds));
    this.stages = changes ? [0, 1] : [1];
    this.size = tiles.length <= 60 ? "named" : tiles.length <= 800 ? "medium" : "small";
    if (this.size === "named") this.labels = labelsOf(tiles.map((tile) => tile.name));
  }

  /** On a page with several maps, their stages tell them apart. */
  section(hasSiblings) {
    const { noun, groupedBy, resources, stages, pods } = this.map;
    const columns = [noun, groupedBy.split(",")[0], "mark", "note"];
    const find = (matches) => this.find(matches);
    const search = searchBox(`Find a ${noun}`, columns, find, pods ? ["pod"] : []);
    const box = search.firstChild;
    box.addEventListener("input", () => this.outline(this.bestHit(box.value)));
    box.addEventListener("keydown", ({ key }) => key === "Enter" && this.selectHit());
    const controls = [
      this.found,
      search,
      resources.length > 1 && choice("Load", ["fullest resource", ...resources], (index) => {
        this.resource = index - 1;
        this.paint();
      }),
    ];
    const title = `${capitalised(noun)}s by ${groupedBy}`;
    const sides = hasSiblings ? `: ${stages.join(" and ")}` : "";
    const legend = this.legend();
    if (pods) legend.append(classed("li", "invitation muted", `Select a ${noun} to see its pods.`));
    const made = section(title + sides, controls, legend, this.board(), this.tip, this.details);
    made.className = "map";
    made.addEventListener("keydown", ({ key }) => key === "Escape" && this.select(null));
    return made;
  }

  legend() {
    const { tiles } = this.map;
    const key = (look, label, sign) => element("li", {}, classed("i", `tile ${look}`, sign), label);
    const marks = Object.entries(MARKS).flatMap(([mark, sign]) => {
      const count = tiles.filter((tile) => tile.mark === mark).length;
      const look = mark === "removed" ? "absent" : "level-1";
      if (!count) return [];
      const label = `${grouped(count)} ${mark}`;
      return key(`${look} ${classOf(mark)}`, label, element("b", {}, sign));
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
    const isLong = (tile) => tile.holds || this.labels.get(tile.name).length > LONG_NAME;
    const isWide = this.labels && this.map.tiles.some(isLong);
    return classed("div", `board ${this.size} ${isWide ? "wide" : ""}`, columns);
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
      const label = this.labels?.get(tile.name);
      const text = this.labels && [classed("span", "name", label), element("em")];
      const lines = this.labels && tile.holds?.[stage].filter((line) => !isBlank(line));
      const holds = lines && classed("span", "holds", lines.map((l) => element("span", {}, l)));
      const cell = element("div", { role: "button", tabIndex: -1 }, text, sign, holds);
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
      cell.className = `tile ${look} ${classOf(mark)}`;
      const state = loads ? percent(load) : "absent";
      cell.ariaLabel = [tile.name, state, mark].filter(Boolean).join(", ");
      if (this.size === "named") cell.children[1].textContent = loads ? percent(load) : mark;
    }
  }

  find(matches) {
    const pods = (this.podNames ??= podNamesByNode(this.map.pods ?? []));
    const cellsOf = (t) => [t.name, t.group, t.mark, t.note, pods.get(t.name) ?? ""];
    this.hits = matches ? this.map.tiles.filter((tile) => matches(cellsOf(tile))) : [];
    const hits = new Set(this.hits);
    for (const [cell, { tile }] of this.cells) {
      cell.toggleAttribute("data-dimmed", matches !== null && !hits.has(tile));
    }
    this.found.textContent = matches ? `${counted(hits.size, this.map.noun)} found` : "";
  }

  /** The tile of just that name, or else the first that is found by its name, or else any. */
  bestHit(typed) {
    const text = typed.replaceAll('"', "").trim().toLowerCase();
    const named = this.hits.filter((tile) => tile.name.toLowerCase().includes(text));
    return named.find((tile) => tile.name.length === text.length) ?? named[0] ?? this.hits[0];
  }

  outline(tile) {
    const { hits, map } = this;
    const cell = this.flag("data-found", (this.hit = tile));
    if (cell) {
      const among = `${grouped(hits.indexOf(tile) + 1)} of ${counted(hits.length, map.noun)} found`;
      this.found.textContent = `${hits.length > 1 ? among : "Found"}: ${tile.name}`;
    }
    this.select(null);
    cell?.scrollIntoView({ block: "nearest" });
    this.describe(cell);
  }

  /** Selects the outlined tile, or the next that was found if it is selected already. */
  selectHit() {
    const { hits, hit } = this;
    if (!hit) return;
    if (hit === this.selected) this.outline(hits[(hits.indexOf(hit) + 1) % hits.length]);
    this.select(this.hit);
  }

  select(tile, clicked) {
    const { details, map, stages } = this;
    const cell = this.flag("aria-current", (this.selected = tile));
    this.describe(null);
    details.hidden = !tile;
    if (!tile) return details.replaceChildren();
    const close = () => {
      (clicked ?? cell).focus({ preventScroll: true });
      this.select(null);
    };
    details.ariaLabel = `Selected ${map.noun}`;
    details.replaceChildren(...detailsOf(map, stages, tile, close));
    fitTables(details);
    details.scrollTop = 0;
    (clicked ?? cell).scrollIntoView({ block: "nearest" });
  }

  /** Gives the attribute to this tile's cells alone, and returns the last in which it exists. */
  flag(attribute, wanted) {
    let last = null;
    for (const [cell, { tile, stage }] of this.cells) {
      if (tile !== wanted) cell.removeAttribute(attribute);
      else {
        cell.setAttribute(attribute, "true");
        if (!last || tile.loads[stage]) last = cell;
      }
    }
    return last;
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
    column.onclick = ({ target }) => {
      const cell = target.closest(".tile");
      if (cell) this.select(this.cells.get(cell).tile, cell);
    };
    column.onkeydown = (event) => {
      if (event.key === "Enter" || event.key === " ") {
        event.preventDefault();
        stop.click();
      }
      const next = neighbour(cells, stop, event.key);
      if (!next) return;
      event.preventDefault();
      next.focus();
    };
  }

  /** The selected tile gets no tip, as its details are shown already. */
  describe(cell) {
    const { tip, stages, map } = this;
    const tile = this.cells.get(cell)?.tile;
    tip.hidden = !tile || tile === this.selected;
    if (tip.hidden) return;
    tip.replaceChildren(...tipOf(map, stages, tile));
    cell.ariaDescribedByElements = [tip];
    placeNear(tip, cell);
  }
}

function podNamesByNode(pods) {
  const names = new Map();
  for (const [name, source, target] of pods) {
    for (const node of new Set([source, target])) {
      names.set(node, `${names.get(node) ?? ""}${name}\n`);
    }
  }
  return names;
}

/** Each name, without the domain that follows as much of it as tells all the names apart. */
function labelsOf(names) {
  const split = names.map((name) => name.split(/\.(?=[a-z])/));
  for (let kept = 1; ; kept++) {
    const labels = split.map((parts) => (parts[kept + 1] ? parts.slice(0, kept) : parts).join("."));
    if (new Set(labels).size < new Set(names).size) continue;
    return new Map(names.map((name, index) => [name, labels[index]]));
  }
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
