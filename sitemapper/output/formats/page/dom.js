// Building elements. A site's text goes in only as text nodes, never as markup.
"use strict";

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

function figure(number) {
  return number?.toLocaleString("en") ?? "";
}

function count(number, noun) {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function seconds(milliseconds) {
  return milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

function size(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function distinct(values) {
  return [...new Set(values)];
}

// Letters are unescaped as in an address bar. Marks that turn the text around are not shown.
function readable(text) {
  const letters = (escapes) => {
    try {
      const decoded = decodeURIComponent(escapes);
      return /[\p{C}\p{Z}]/u.test(decoded) ? escapes : decoded;
    } catch {
      return escapes;
    }
  };
  return text
    .replace(/(?:%[89a-f][0-9a-f])+/gi, letters)
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

// The site's own URLs are shown by their paths.
function shown(text) {
  return readable(text.replaceAll(`${DATA.origin}/`, "/"));
}

function siteText(text, className) {
  return text ? element("bdi", { class: className }, shown(text)) : "";
}

function route(view, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== "" && value != null);
  const query = new URLSearchParams(given).toString().replace(/%2F|%3A/g, decodeURIComponent);
  return `#/${view}${query && "?"}${query}`;
}

function linkTo(view, parameters, ...children) {
  return element("a", { href: route(view, parameters) }, children);
}

function pageLink(url) {
  return linkTo("page", { url }, siteText(url));
}

// All other links lead to a view of this file, so none can run a script.
function webLink(url, text) {
  const attributes = { href: url, class: "web", target: "_blank", rel: "noopener noreferrer" };
  return /^https?:\/\/[^\s/]+\//.test(url) && element("a", attributes, text);
}

function quiet(...children) {
  return element("span", { class: "quiet" }, children);
}

function line(...children) {
  return element("div", {}, children);
}

function tag(text, tone = "") {
  return element("span", { class: `tag ${tone}` }, text);
}

function plainList(items) {
  return element("ul", { class: "plain" }, items.map((item) => element("li", {}, item)));
}

function saveCsv(name, rows) {
  const cell = (value) => {
    let text = String(value ?? "").replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g, "\ufffd");
    // A spreadsheet would take these for formulas.
    if (/^([\t\r\n]|\s*[=+@\uff1d\uff0b\uff0d\uff20-])/.test(text)) text = `'${text}`;
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  const file = new Blob(["\ufeff", lines.join("")], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
}
