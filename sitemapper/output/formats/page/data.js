// The rows that htmldata.py writes, as objects, and the ways to look them up.

const DATA = JSON.parse(document.getElementById("data").textContent);
const KINDS = DATA.kinds;

// A row is a list of values. DATA.columns has their names.
function objects(name) {
  const columns = DATA.columns[name];
  return DATA[name].map((values, number) => {
    const row = { number };
    columns.forEach((column, index) => { row[column] = values[index] ?? null; });
    return row;
  });
}

const URLS = objects("urls");
for (const row of URLS) {
  if (row.url.startsWith("/")) row.url = DATA.origin + row.url;
}

// A row names a URL by its number, or else spells it out.
function urlOf(name) {
  return typeof name === "number" ? URLS[name].url : name;
}

function withoutFragment(url) {
  return url.split("#")[0];
}

// A finding's `places` are its sources, with those together that hold the same link.
const FINDINGS = objects("findings");
for (const finding of FINDINGS) {
  finding.places = finding.places.map(([link, isTwin, inTemplate, names]) => (
    { link, isTwin, inTemplate, urls: names.map(urlOf) }
  ));
  finding.severity = KINDS[finding.kind].severity;
  finding.edits = [];
}

const EDITS = objects("edits");
for (const edit of EDITS) {
  edit.rank = edit.number + 1;
  edit.lines = edit.lines.map((numbers) => numbers.map((number) => FINDINGS[number]));
  edit.findings = edit.lines.flat();
  for (const finding of edit.findings) finding.edits.push(edit.rank);
}

const CHANGES = objects("changes");

function once(make) {
  let made;
  return () => (made ??= make());
}

const urlIndex = once(() => {
  const index = new Map();
  for (const row of URLS) {
    if (row.group === "page" || !index.has(row.url)) index.set(row.url, row);
  }
  return index;
});

function titleOf(url) {
  return urlIndex().get(url)?.title;
}

// For each URL: its own findings, and those that it shows only because the template has them.
const findingIndex = once(() => {
  const index = new Map();
  const add = (url, side, finding) => {
    if (!index.has(url)) index.set(url, { own: [], shared: [] });
    const found = index.get(url);
    if (found.own.at(-1) !== finding && found.shared.at(-1) !== finding) found[side].push(finding);
  };
  for (const finding of FINDINGS) {
    add(withoutFragment(finding.url), "own", finding);
    for (const inTemplate of KINDS[finding.kind].isOfLink ? [false, true] : []) {
      const places = finding.places.filter((each) => !each.isTwin && each.inTemplate === inTemplate);
      for (const url of places.flatMap((place) => place.urls)) add(url, inTemplate ? "shared" : "own", finding);
    }
  }
  // A sitemap has the findings of its edit: its bad entries, and the pages that it lacks.
  for (const edit of EDITS.filter((each) => each.page && urlIndex().get(each.page)?.group !== "page")) {
    const own = new Set([...(index.get(edit.page)?.own ?? []), ...edit.findings]);
    index.set(edit.page, { own: [...own], shared: [] });
  }
  return index;
});

function findingsOf(url) {
  return findingIndex().get(url) ?? { own: [], shared: [] };
}

// Each text of DATA.links is a holder's number and its targets' numbers, in hexadecimal.
function linksFrom(row) {
  const start = `${row.number.toString(16)} `;
  const links = DATA.links.find((text) => text.startsWith(start)) ?? "";
  return links.trim().split(" ").slice(1).map((hex) => URLS[parseInt(hex, 16)]);
}

// A link that a redirect brings to the URL counts too.
function linksTo(row) {
  const ways = [row, ...redirectsTo(row)].map((each) => ` ${each.number.toString(16)} `);
  const holders = DATA.links.filter((text) => ways.some((way) => text.includes(way)));
  return holders.map((text) => URLS[parseInt(text, 16)]).filter((holder) => holder !== row);
}

function redirectsTo(row) {
  return URLS.filter((other) => other !== row && urlOf(other.leadsTo) === row.url);
}

// The URLs clicked, from a start URL. It is empty if only a sitemap leads there.
function pathTo(row) {
  const path = new Set();
  let step = row;
  while (step && !path.has(step)) {
    path.add(step);
    if (step.depth === 0) return step.group === "file" ? [] : [...path].reverse();
    step = urlIndex().get(urlOf(step.source));
  }
  return [];
}
