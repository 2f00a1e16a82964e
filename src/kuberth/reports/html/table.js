// A table holds one page of rows at a time. Searching and sorting cover them all.

const PAGE_SIZES = [25, 100, 1000];
const SHORT = 48;
const NARROW = 640;

class PagedTable {
  isPrinting = false;
  matches = null;
  body = element("tbody");
  frame = classed("div", "rows");
  status = element("span", { className: "muted", role: "status" });
  previous = element("button", { onclick: () => this.turn(-1) }, "Previous");
  next = element("button", { onclick: () => this.turn(1) }, "Next");

  constructor(table, pageSize = PAGE_SIZES[0]) {
    this.pageSize = pageSize;
    this.table = table;
    this.sorted = table.rows;
    this.isNumeric = table.header.map((_, column) =>
      table.rows.every((row) => isBlank(row[column]) || amountIn(row[column]) !== null),
    );
    this.headings = table.header.map((name, column) => {
      const button = element("button", { onclick: () => this.sort(column) }, name);
      return element("th", { scope: "col", className: this.alignment(column) }, button);
    });
  }

  section() {
    const { title, noun, header, rows } = this.table;
    const search = searchBox(`Search ${counted(rows.length, noun)}`, header, (matches) => {
      this.matches = matches;
      this.filter();
    });
    return section(title, rows.length > 1 && [this.status, search], ...this.content());
  }

  content() {
    const { title, rows, total, legend = [] } = this.table;
    const sizes = choice("Rows", PAGE_SIZES.map(grouped), (index) => {
      this.pageSize = PAGE_SIZES[index];
      this.show(0);
    });
    this.filter();
    const head = element("thead", {}, element("tr", {}, this.headings));
    const foot = total && element("tfoot", {}, this.row(total));
    this.frame.append(element("table", { ariaLabel: title }, head, this.body, foot));
    const pager = classed("div", "pager", sizes, this.previous, this.next);
    const terms = legend.map(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
    const explained = legend.length > 0 && classed("dl", "legend-of-columns muted", terms.flat());
    return [this.frame, rows.length > this.pageSize && pager, explained].filter(Boolean);
  }

  /** Paper has no next page to turn to, so it gets every row that the search finds. */
  setPrinting(isPrinting) {
    if (isPrinting === this.isPrinting) return;
    this.isPrinting = this.frame.toggleAttribute("data-printing", isPrinting);
    this.show(this.first);
  }

  turn(pages) {
    this.show(this.first + pages * this.pageSize);
  }

  alignment(column) {
    return column && this.isNumeric[column] ? "amount" : "";
  }

  row(cells) {
    const drawn = cells.map((cell, column) => {
      const lines = cell.split("\n").map(drawnLine);
      const barWidth = shareIn(cell) === null ? 0 : 6;
      const made = classed("td", this.alignment(column), lines);
      made.dataset.heading = this.table.header[column];
      made.style.setProperty("--longest", `${this.longest[column] + barWidth}ch`);
      made.toggleAttribute("data-blank", cell === "");
      return made;
    });
    return element("tr", {}, drawn);
  }

  /** Ascending, then descending, then the report's own order again. */
  sort(column) {
    const heading = this.headings[column];
    const order = { null: "ascending", ascending: "descending" }[heading.ariaSort] ?? null;
    for (const each of this.headings) each.ariaSort = each === heading ? order : null;
    const { rows } = this.table;
    this.sorted = order ? sortedBy(rows, column, order === "ascending" ? 1 : -1) : rows;
    this.filter();
  }

  filter() {
    const { sorted, matches } = this;
    this.found = matches ? sorted.filter(matches) : sorted;
    this.show(0);
  }

  show(first) {
    const { found, table } = this;
    const rows = this.isPrinting ? found : found.slice(first, first + this.pageSize);
    const end = first + rows.length;
    this.first = first;
    // Cards line up if each cell is as wide as the longest of its column.
    this.longest = table.header.map((_, column) =>
      rows.reduce((most, row) => Math.max(most, row[column].length), 0),
    );
    this.body.replaceChildren();
    for (const cells of rows) this.body.append(this.row(cells));
    this.previous.disabled = first === 0;
    this.next.disabled = end === found.length;
    const range = rows.length < found.length ? `${grouped(first + 1)}–${grouped(end)} of ` : "";
    const suffix = found.length < table.rows.length ? " found" : "";
    const cut = table.leftOut ? `, and ${grouped(table.leftOut)} more left out` : "";
    this.status.textContent = range + counted(found.length, table.noun) + suffix + cut;
    fit(this.frame);
  }
}

/** No column may be off the screen: cells wrap, and failing that each row becomes a card. */
function fit(frame) {
  const isNarrow = frame.clientWidth < NARROW && !frame.hasAttribute("data-printing");
  for (const layout of isNarrow ? ["", "stacked"] : ["", "wrapped", "stacked"]) {
    frame.className = `rows ${layout}`;
    if (frame.scrollWidth <= frame.clientWidth) break;
  }
}

const fitTables = (parent) => parent.querySelectorAll(".rows").forEach(fit);

/** A short line stays whole. A long one wraps, and keeps its column wide enough to read. */
const drawnLine = (line) => classed("div", line.length > SHORT ? "long" : "", line, shareBar(line));

function shareBar(cell) {
  const share = shareIn(cell);
  if (share === null) return null;
  const bar = classed("span", "bar");
  bar.style.setProperty("--share", `${share}%`);
  return bar;
}
