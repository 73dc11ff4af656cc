// The rows that htmldata.py writes, as objects, and the ways to look them up.

const DATA = JSON.parse(document.getElementById("data").textContent);

const KINDS = {};
for (const [kind, [title, advice, severity, isOfLink]] of Object.entries(DATA.kinds)) {
  KINDS[kind] = { title, advice, severity, isOfLink, label: kind.replaceAll("_", " ") };
}

const URLS = DATA.urls.map((row, number) => {
  const [path, group, status, depth, title, source, location, original, note] = row;
  const url = path.startsWith("/") ? DATA.origin + path : path;
  return { number, url, group, status, depth, title, source, location, original, note };
});

// A row names a URL by its number, or else spells it out.
function urlOf(name) {
  return typeof name === "number" ? URLS[name].url : name;
}

function withoutFragment(url) {
  return url.split("#")[0];
}

const FINDINGS = DATA.findings.map(([kind, url, detail, firstSeen, rows]) => {
  const sources = rows.map(([name, link, tagName, inTemplate]) => (
    { url: urlOf(name), link, isTwin: !tagName, inTemplate }
  ));
  return { kind, url, detail, firstSeen, sources, inTemplate: sources.some((s) => s.inTemplate) };
});

const EDITS = DATA.edits.map(([page, pattern, pages, rows], index) => {
  const lines = rows.map(([like, numbers]) => ({ like, findings: numbers.map((n) => FINDINGS[n]) }));
  return { rank: index + 1, page, pattern, pages, lines, findings: lines.flatMap((l) => l.findings) };
});

const CHANGES = DATA.changes.map(([type, url, remark, values, words]) => (
  { type, url, remark, values, removed: words.removed ?? [], added: words.added ?? [] }
));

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

// For each URL, the findings that are about it, and those of the links that it holds.
const findingIndex = once(() => {
  const index = new Map();
  const add = (url, finding) => {
    if (!index.has(url)) index.set(url, []);
    if (index.get(url).at(-1) !== finding) index.get(url).push(finding);
  };
  for (const finding of FINDINGS) {
    add(withoutFragment(finding.url), finding);
    if (finding.kind === "not_in_sitemap") continue;
    for (const source of finding.sources) {
      if (!source.isTwin) add(source.url, finding);
    }
  }
  return index;
});

function findingsOf(url) {
  return findingIndex().get(url) ?? [];
}

// Whether the page shows the fault only because the site's template has it.
function isFromTemplate(finding, url) {
  if (!finding.inTemplate || withoutFragment(finding.url) === url) return false;
  finding.ownHolders ??= new Set(finding.sources.filter((s) => !s.inTemplate).map((s) => s.url));
  return !finding.ownHolders.has(url);
}

// Each text of DATA.links is a holder's number and its targets' numbers, in hexadecimal.
function linksFrom(row) {
  const start = `${row.number.toString(16)} `;
  const links = DATA.links.find((text) => text.startsWith(start)) ?? "";
  return links.trim().split(" ").slice(1).map((hex) => URLS[parseInt(hex, 16)]);
}

function linksTo(row) {
  const target = ` ${row.number.toString(16)} `;
  return DATA.links.filter((text) => text.includes(target)).map((text) => URLS[parseInt(text, 16)]);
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
