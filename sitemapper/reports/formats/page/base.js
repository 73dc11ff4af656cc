// The data and what the other scripts share. They are joined into one module.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

const HEALTH = {
  dead: "Broken or failed",
  faulty: "Has a broken link",
  plain: "Refused the crawler",
  moved: "Redirects",
  ok: "Fine",
};

const allFindings = data.findings.map(([kind, url, detail, firstRun, sources]) => (
  { kind, url, detail, firstRun, sources }
));
const findings = allFindings.filter((finding) => !data.onlyNew || finding.firstRun === data.run);
const urlsOf = (kind) => new Set(allFindings.filter((f) => f.kind === kind).map((f) => f.url));
const [broken, blocked] = [urlsOf("broken"), urlsOf("blocked")];

function healthOf(url, movedTo, failed) {
  if (blocked.has(url)) return "plain";
  if (failed || broken.has(url)) return "dead";
  return movedTo ? "moved" : "ok";
}

const pages = data.pages.map(([url, movedTo, status, depth, ms, bytes, title, error]) => (
  { url, movedTo, status, depth, ms, bytes, title, error, health: healthOf(url, movedTo, error || status >= 400) }
));
for (const finding of allFindings) {
  if (finding.kind !== "broken" && finding.kind !== "broken_fragment") continue;
  for (const [source] of finding.sources) {
    if (typeof source === "number") pages[source].health = "faulty";
  }
}

// Children that are strings become text nodes, so nothing from a site is ever read as markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child));
  return node;
}

const button = (text, onclick) => element("button", { type: "button", onclick }, text);
const quiet = (text, tag = "span") => element(tag, { className: "quiet" }, text);

function link(url) {
  return /^https?:\/\//.test(url) ? element("a", { href: url, target: "_blank" }, url) : url;
}

function dot(health) {
  const node = element("span", { className: "dot", title: HEALTH[health] });
  node.style.background = `var(--${health})`;
  return node;
}

function tally(items, keyOf) {
  const counts = new Map();
  for (const item of items) {
    const key = keyOf(item);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts;
}

const nullLast = (a, b) => (a ?? Number.MAX_VALUE) - (b ?? Number.MAX_VALUE);
const statusName = (status) => String(status ?? "No answer");
const depthName = (depth) => String(depth ?? "Sitemap only");
