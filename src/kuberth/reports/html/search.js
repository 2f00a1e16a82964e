// What is typed into a search box, as a test of a row's cells.

const SEARCH_HELP =
  'Search finds the rows that have all the words. In quotes, "worker-1" is exact and skips ' +
  "worker-10. With a column's name, wave:2 is exact in that column, and pod:web* is a pattern.";
const TERM = /(?:([^\s":=]*)[:=])?(?:"([^"]*)"?|(\S*))/g;

/**
 * Calls `search` with a test of a row's cells, or with null if nothing is typed.
 * The `further` columns come last, and are searched only by name.
 */
function searchBox(label, columns, search, further = []) {
  const box = element("input", { type: "search", placeholder: label, ariaLabel: label });
  const names = [...columns, ...further].map((name) => name.toLowerCase().replaceAll(" ", "-"));
  box.oninput = () => {
    const tests = termsOf(box.value, names, columns.length);
    search(tests.length ? (cells) => tests.every((test) => test(cells)) : null);
  };
  const help = classed("p", "hint", `${SEARCH_HELP} The columns here: ${names.join(", ")}.`);
  return classed("div", "search", box, help);
}

function termsOf(typed, columns, searched) {
  // "wave 2" means wave:2.
  const joined = (all, word) => (columns.includes(word) ? `${word}:` : all);
  const straight = typed.toLowerCase().replace(/[“”]/g, '"');
  const query = straight.replace(/(?<!\S)(\S+) +(?=\d+(?!\S))/g, joined);
  return [...query.matchAll(TERM)].flatMap(([all, name, quoted, bare]) => {
    const column = columns.indexOf(name);
    // A taint or a label, such as team=web, names no column and is plain text.
    const isPlain = name ? column < 0 : name === undefined && quoted === undefined;
    const text = isPlain ? all : (quoted ?? bare);
    if (!text) return [];
    const found = pattern(text, !isPlain);
    if (column >= 0) return (cells) => found.test(cells[column]);
    return (cells) => cells.some((cell, index) => index < searched && found.test(cell));
  });
}

/** An exact text is not part of a longer name. A slash ends a name: web-0 is in shop/web-0. */
function pattern(text, isExact) {
  const literal = text.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replace(/\*+/g, "\\S*");
  return new RegExp(isExact ? `(?<![\\w.-])${literal}(?![\\w-]|\\.\\w)` : literal, "i");
}
