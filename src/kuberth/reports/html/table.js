// A table holds one page of rows at a time. Searching and sorting cover them all.

const PAGE_SIZES = [25, 100, 1000];
const SHORT = 48;

class PagedTable {
  pageSize = PAGE_SIZES[0];
  matches = null;
  body = element("tbody");
  status = element("span", { className: "muted", role: "status" });
  previous = element("button", { onclick: () => this.turn(-1) }, "Previous");
  next = element("button", { onclick: () => this.turn(1) }, "Next");

  constructor(table) {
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
    const { title, noun, rows, total, legend } = this.table;
    const search = searchBox(`Search ${counted(rows.length, noun)}`, (matches) => {
      this.matches = matches;
      this.filter();
    });
    const sizes = choice("Rows", PAGE_SIZES.map(grouped), (index) => {
      this.pageSize = PAGE_SIZES[index];
      this.show(0);
    });
    const grid = element(
      "table",
      { ariaLabel: title },
      element("thead", {}, element("tr", {}, this.headings)),
      this.body,
      total && element("tfoot", {}, this.row(total)),
    );
    const pager = classed("div", "pager", sizes, this.previous, this.next);
    const content = [classed("div", "rows", grid), rows.length > this.pageSize && pager];
    const terms = legend.map(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
    const explained = legend.length > 0 && classed("dl", "legend-of-columns muted", terms.flat());
    this.filter();
    return section(title, rows.length > 1 && [this.status, search], ...content, explained);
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
      return classed("td", this.alignment(column), lines);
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
    this.found = matches ? sorted.filter((row) => matches(row.join(" ").toLowerCase())) : sorted;
    this.show(0);
  }

  show(first) {
    const { found, table } = this;
    const rows = found.slice(first, first + this.pageSize);
    const end = first + rows.length;
    this.first = first;
    this.body.replaceChildren(...rows.map((cells) => this.row(cells)));
    this.previous.disabled = first === 0;
    this.next.disabled = end === found.length;
    const range = rows.length < found.length ? `${grouped(first + 1)}–${grouped(end)} of ` : "";
    const suffix = found.length < table.rows.length ? " found" : "";
    this.status.textContent = range + counted(found.length, table.noun) + suffix;
  }
}

/** A short line stays whole. A long one wraps, and keeps its column wide enough to read. */
const drawnLine = (line) => classed("div", line.length > SHORT ? "long" : "", line, shareBar(line));

function shareBar(cell) {
  const share = shareIn(cell);
  if (share === null) return null;
  const bar = classed("span", "bar");
  bar.style.setProperty("--share", `${share}%`);
  return bar;
}
