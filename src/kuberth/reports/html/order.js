// Cells are text, but a reader expects 900Mi before 2Gi, and node-9 before node-10.

const naturally = new Intl.Collator("en", { numeric: true }).compare;

const UNITS = { m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12 };
for (const [power, prefix] of [..."KMGTP"].entries()) UNITS[`${prefix}i`] = 1024 ** (power + 1);

const AMOUNT = /^([-+]?\d[\d,]*(?:\.\d+)?)(%|[mkMGT]|[KMGTP]i)?$/;
const SHARE = /^[\d.,/]+\w* \((\d+)%\)$/;

const isBlank = (cell) => cell === "" || cell === "-";

/** The percentage of "2/8 (25%)", or null for any other cell. */
function shareIn(cell) {
  const match = SHARE.exec(cell);
  return match && Number(match[1]);
}

function amountIn(cell) {
  const match = AMOUNT.exec(cell);
  return match ? Number(match[1].replaceAll(",", "")) * (UNITS[match[2]] ?? 1) : shareIn(cell);
}

/** Each cell's place in ascending order. Amounts come before words, and blanks have none. */
function ranks(cells) {
  const distinct = [...new Set(cells)].filter((cell) => !isBlank(cell));
  const sorted = distinct
    .map((cell) => [cell, amountIn(cell) ?? Infinity])
    .sort(([a, x], [b, y]) => x - y || naturally(a, b));
  return new Map(sorted.map(([cell], rank) => [cell, rank]));
}

/** Blank cells stay at the end in either direction. */
function sortedBy(rows, column, direction) {
  const rank = ranks(rows.map((row) => row[column]));
  return rows
    .map((row) => [row, rank.has(row[column]) ? direction * rank.get(row[column]) : rows.length])
    .sort((a, b) => a[1] - b[1])
    .map(([row]) => row);
}
