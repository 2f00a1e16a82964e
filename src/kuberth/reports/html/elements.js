// What maps and tables share. The scripts are joined into one module, and never parse markup.

/** Strings among the children become text. Children that are null or false are left out. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

const classed = (tag, className, ...children) => element(tag, { className }, ...children);
const grouped = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function section(title, controls, ...content) {
  const heading = classed("div", "heading", element("h2", {}, title), controls);
  return element("section", { ariaLabel: title }, heading, ...content);
}

/** Calls `choose` with the index of the chosen option. */
function choice(label, options, choose) {
  const select = element("select", {}, options.map((option) => element("option", {}, option)));
  select.onchange = () => choose(select.selectedIndex);
  return element("label", {}, label, select);
}
