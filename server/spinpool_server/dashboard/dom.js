// Builds elements. Children that are not elements become text nodes, so nothing is ever parsed as HTML.

export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== false));
  return element;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const quiet = (text) => el("span", { class: "quiet" }, text);
export const badge = (status) => el("span", { class: `badge ${status}` }, status);
export const button = (text, onclick) => el("button", { type: "button", onclick }, text);
export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
export const precise = (value) => String(Number(value.toPrecision(8)));
export const moment = (text) => new Date(text).toLocaleString("sv");

export function card(title, ...children) {
  return el("section", { class: "card" }, title instanceof Node ? title : el("h2", {}, title), children);
}

export function table(headings, rows, whenEmpty) {
  if (!rows.length) return quiet(whenEmpty);
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  return el("table", {}, el("thead", {}, row("th", headings)), el("tbody", {}, rows.map((cells) => row("td", cells))));
}

export function facts(entries) {
  const known = Object.entries(entries).filter(([, value]) => value !== null);
  return el("dl", {}, known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

// Changes only what differs, so that a refresh takes away no click, focus or selection.
export function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.childNodes.length !== fresh.childNodes.length ||
      !old.cloneNode().isEqualNode(fresh.cloneNode())) return old.replaceWith(fresh);
  if (old instanceof HTMLElement) old.onclick = fresh.onclick;
  [...fresh.childNodes].forEach((child, place) => update(old.childNodes[place], child));
}
