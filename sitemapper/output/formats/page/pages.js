// The list of pages, and all that is true of one URL.

const MOST_ROWS_IN_A_SECTION = 10;
const MOST_SECTIONS_OFFERED = 100;
const GROUPS = {
  "": "All pages",
  indexable: "Pages open to search",
  hidden: "Pages not open to search",
  file: "Files",
  outside: "On other sites",
  skipped: "Not checked",
  other: "Redirects and checks",
  all: "Every address",
};

function isIn(row, group) {
  if (group === "indexable") return Boolean(row.indexable);
  if (group === "hidden") return row.group === "page" && !row.indexable;
  if (group === "skipped") return !row.isChecked;
  return group === "all" || row.group === (group || "page");
}

function statusTag(row) {
  if (row.status === null) return quiet(row.isChecked ? "no answer" : "not checked");
  const tone = row.status >= 400 ? "error" : row.status >= 300 ? "warning" : "good";
  return tag(String(row.status), tone);
}

function health(row) {
  const { own } = findingsOf(row.url);
  if (!own.length) return quiet(row.isChecked ? "none" : "not checked");
  return distinct(own.map((finding) => finding.kind)).map((kind) => [kindTag(kind), " "]);
}

function scoreBar(row) {
  if (row.score === null) return "";
  return [element("span", { class: "meter" }, element("span", { style: `width: ${row.score}%` })), row.score];
}

const PAGE_COLUMNS = [
  { title: "Page", cell: (row) => titledLink(row.url, row.title) },
  { title: "Status", width: "6.5rem", isLabelled: true, cell: statusTag },
  { title: "Clicks", width: "4rem", isNumber: true, cell: (row) => figure(row.depth) },
  { title: "Links in", width: "5rem", isNumber: true, cell: (row) => figure(row.linksIn) },
  { title: "Link score", width: "6.5rem", isNumber: true, cell: scoreBar },
  { title: "Time", width: "5rem", isNumber: true, cell: (row) => row.elapsed !== null && seconds(row.elapsed) },
  { title: "Size", width: "5.5rem", isNumber: true, cell: (row) => row.bytes > 0 && size(row.bytes) },
  { title: "Its own findings", width: "22%", isLabelled: true, cell: health },
];

function valueFilter(name, label, textOf, valueOf = (row) => row[name]) {
  const options = () => {
    const values = distinct(URLS.filter((row) => row.group === "page" || name === "status").map(valueOf));
    values.sort((a, b) => (a ?? Infinity) - (b ?? Infinity));
    return [["", "Any"], ...values.map((value) => [String(value), textOf(value)])];
  };
  return { name, label, options, keeps: (row, value) => !value || String(valueOf(row)) === value };
}

function largestSections() {
  const sizes = new Map();
  for (const { section: name } of URLS) {
    if (name) sizes.set(name, (sizes.get(name) ?? 0) + 1);
  }
  return [...sizes.keys()].sort((a, b) => sizes.get(b) - sizes.get(a)).slice(0, MOST_SECTIONS_OFFERED).sort();
}

// The deepest level stands for all below it, as in the drawing of the site.
function levelOf(row) {
  return row.depth === null ? null : Math.min(row.depth, DATA.deepestLevel);
}

function levelText(level) {
  if (level === null) return "Not linked";
  return level === DATA.deepestLevel ? `${level} or more` : String(level);
}

const most = (name) => (a, b) => (b[name] ?? -1) - (a[name] ?? -1);
const faults = (row) => (row.faults ??= findingsOf(row.url).own.length);
const ORDERS = {
  "": ["As found"],
  url: ["By address", (a, b) => (a.url < b.url ? -1 : 1)],
  findings: ["Most findings", (a, b) => faults(b) - faults(a)],
  score: ["Best linked", most("score")],
  links: ["Fewest links in", (a, b) => (a.linksIn ?? Infinity) - (b.linksIn ?? Infinity) || 0],
  depth: ["Deepest", most("depth")],
  slow: ["Slowest", most("elapsed")],
  heavy: ["Heaviest", most("bytes")],
  status: ["Worst status", (a, b) => (b.status ?? 1000) - (a.status ?? 1000)],
};

function pageRows(state) {
  const known = (url) => urlIndex().get(url);
  if (state.to) return known(state.to) ? linksTo(known(state.to)) : [];
  if (state.from) return known(state.from) ? linksFrom(known(state.from)) : [];
  const finding = FINDINGS[state.finding];
  return finding ? pagesOf(finding).map(known).filter(Boolean) : URLS;
}

const pagesList = {
  name: "pages",
  title: "Every page",
  noun: "URL",
  rows: pageRows,
  intro: (state) => [
    state.to && narrowed("pages", "Only those that link to ", pageLink(state.to)),
    state.from && narrowed("pages", "Only those that are linked from ", pageLink(state.from)),
    FINDINGS[state.finding] && narrowed("pages", "Only those that show the fault of ", pageLink(FINDINGS[state.finding].url)),
  ],
  searchText: (row) => `${row.url} ${row.title ?? ""} ${row.status ?? ""}`,
  filters: [
    { name: "group", label: "Show", options: () => Object.entries(GROUPS), keeps: isIn },
    {
      name: "section",
      label: "Section",
      options: () => [["", "Any"], ...largestSections().map((name) => [name, readable(name)])],
      takesAny: true,
      keeps: (row, section) => !section || row.section === section,
    },
    valueFilter("depth", "Clicks", levelText, levelOf),
    valueFilter("status", "Status", (status) => String(status ?? "None")),
    {
      name: "health",
      label: "Findings",
      options: () => [["", "Any"], ["faulty", "Their own"], ["fine", "None of their own"]],
      keeps: (row, value) => !value || (row.isChecked && (value === "faulty") === (faults(row) > 0)),
    },
    {
      name: "sort",
      label: "Order",
      options: () => Object.entries(ORDERS).map(([value, [text]]) => [value, text]),
      compare: (order) => ORDERS[order]?.[1],
    },
  ],
  columns: PAGE_COLUMNS,
  csvHead: ["url", "title", "status", "section", "depth", "links_in", "link_score", "elapsed_ms", "bytes", "findings", "note"],
  csvRow: (row) => [
    ...["url", "title", "status", "section", "depth", "linksIn", "score", "elapsed", "bytes"].map((name) => row[name]),
    row.isChecked ? distinct(findingsOf(row.url).own.map((finding) => finding.kind)).join(" | ") : "not checked",
    row.note,
  ],
};

function section(title, rows, columns, state, all, total = figure(rows.length)) {
  const part = rows.slice(0, MOST_ROWS_IN_A_SECTION);
  return element(
    "section",
    {},
    element("h3", {}, `${title}: ${total}`),
    part.length > 0 && table(columns, part, state),
    rows.length > part.length && element("p", {}, linkTo(...all, `Show all ${figure(rows.length)}`)),
  );
}

// A finding names no page that is only a copy of another, so the copies are counted apart.
function inWords(rows) {
  const copies = rows.filter((row) => row.isCopy).length;
  if (!copies) return figure(rows.length);
  return `${figure(rows.length - copies)}, and ${count(copies, "other version")} of pages`;
}

function facts(row) {
  const path = pathTo(row);
  const clicks = element("ol", { id: "path" }, path.map((step) => element("li", {}, pageLink(step.url))));
  const redirects = redirectsTo(row);
  const isPage = row.group === "page";
  const entries = [
    ["Status", [statusTag(row), " ", siteText(row.note ?? "")]],
    ["Search engines", row.indexable && "May show it"],
    ["Redirects to", row.leadsTo !== null && pageLink(urlOf(row.leadsTo))],
    ["Redirects from", redirects.length > 0 && plainList(redirects.map((other) => pageLink(other.url)))],
    ["Section", row.section !== "/" && row.section && linkTo("pages", { section: row.section }, siteText(row.section))],
    ["Link score", row.score !== null && `${row.score} of 100`],
    ["Answered in", row.elapsed !== null && seconds(row.elapsed)],
    ["Size", row.bytes > 0 && size(row.bytes)],
    ["The way to it", path.length ? clicks : isPage && "No clicks lead to it from the start."],
  ];
  return element("dl", { class: "card" }, entries.filter(([, value]) => value).map(([name, value]) => (
    [element("dt", {}, name), element("dd", {}, value)]
  )));
}

function pageNodes(given) {
  const url = withoutFragment(given);
  const row = urlIndex().get(url);
  const state = { page: url };
  const { own, shared } = findingsOf(url);
  const changes = CHANGES.filter((change) => withoutFragment(change.url) === url);
  const isKnown = row || own.length || changes.length;
  const findings = (title, rows) => section(title, rows, FINDING_COLUMNS, state, ["findings", state]);
  const links = (title, rows, side) => (
    rows.length > 0 && section(title, rows, PAGE_COLUMNS, state, ["pages", { group: "all", [side]: url }], inWords(rows))
  );
  return [
    element("h2", { tabindex: -1 }, siteText(row?.title || url)),
    element("p", { class: "about" }, row?.title && siteText(url, "quiet"), isKnown && webLink(given, "Open on the web")),
    row ? facts(row) : !isKnown && element("p", {}, "This address was not requested."),
    own.length || row?.isChecked ? findings("Findings of its own", own) : element("h3", {}, "Findings: not checked"),
    shared.length > 0 && findings("Findings of the site's template", shared),
    changes.length > 0 && section("Changes", changes, CHANGE_COLUMNS, state, ["changes", { q: url, type: "all" }]),
    row && links("Links to it", linksTo(row), "to"),
    row && links("Links from it", linksFrom(row), "from"),
  ];
}

function pageView() {
  const holder = element("div", {});
  const show = (state) => holder.replaceChildren(element("div", {}, pageNodes(state.url ?? "")));
  return { nodes: [holder], show };
}
