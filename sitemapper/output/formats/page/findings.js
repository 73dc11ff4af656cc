// The two lists of what is wrong: the edits, and the findings.

const FEW = 3;
const LINES_OF_A_KIND = 4;
const SEVERITIES = { error: "Error", warning: "Warning", advice: "Advice" };

function severityTag(severity) {
  return tag(SEVERITIES[severity], severity);
}

function kindTag(kind) {
  return tag(KINDS[kind].title, KINDS[kind].severity);
}

function isNew(finding) {
  return DATA.hasHistory && finding.since === null;
}

// `findingsIn` gives the findings of a row, of which one must fit.
function findingFilters(findingsIn) {
  const some = (fits) => (row, value) => !value || findingsIn(row).some((each) => fits(each, value));
  const kinds = () => distinct(FINDINGS.map((finding) => finding.kind));
  const filters = [
    {
      name: "severity",
      label: "Severity",
      options: () => [["", "Any"], ...Object.entries(SEVERITIES)],
      keeps: some((finding, severity) => finding.severity === severity),
    },
    {
      name: "kind",
      label: "Kind",
      options: () => [["", "All kinds"], ...kinds().map((kind) => [kind, KINDS[kind].title])],
      keeps: some((finding, kind) => finding.kind === kind),
    },
  ];
  const age = { name: "age", label: "Age", options: () => [["", "Any"], ["new", "New"]], keeps: some(isNew) };
  return DATA.hasHistory ? [...filters, age] : filters;
}

function findingText(finding) {
  const { kind, severity, url, status, detail, places } = finding;
  const named = places.map((place) => `${place.link} ${place.inTemplate ? "template" : place.urls.join(" ")}`);
  return [kind, kind.replaceAll("_", " "), KINDS[kind].title, severity, url, status, detail, ...named].join(" ");
}

function pagesOf(finding, keeps = () => true) {
  return distinct(finding.places.filter(keeps).flatMap((place) => place.urls));
}

// A list that is narrowed says so, and offers the way back.
function narrowed(view, ...words) {
  return element("p", { class: "narrowed" }, words, ". ", linkTo(view, {}, "Show all"));
}

// The rest are built only when they are opened, since there may be thousands.
function folded(items, few, draw) {
  if (items.length <= few + 1) return items.map(draw);
  const rest = element("details", {}, element("summary", {}, `${figure(items.length - few)} more`));
  rest.addEventListener("toggle", () => rest.append(line(items.slice(few).map(draw))), { once: true });
  return [items.slice(0, few).map(draw), rest];
}

// Each page that holds the link, with the link's text. On a page's own view, that page comes first.
function whereFound(finding, page) {
  const own = finding.places.filter((place) => !place.inTemplate);
  const sources = own.flatMap((place) => place.urls.map((url) => ({ url, place })));
  sources.sort((a, b) => (b.url === page) - (a.url === page));
  const draw = ({ url, place }) => line(place.isTwin && "Same as ", pageLink(url), " ", siteText(place.link, "quiet part"));
  const lines = folded(sources, page === withoutFragment(finding.url) ? 10 * FEW : FEW, draw);
  const shared = finding.places.filter((place) => place.inTemplate);
  if (!shared.length) return lines;
  const pages = linkTo("pages", { group: "all", finding: finding.number }, count(pagesOf(finding).length, "page"));
  const texts = distinct(shared.map((place) => place.link)).slice(0, FEW).join(", ");
  const total = own.length ? ["It is on ", pages, " in all."] : ["It is on ", pages, "."];
  return [line("The site's template ", siteText(texts, "quiet part"), line(quiet(total))), lines];
}

function editLinks(finding) {
  const links = finding.edits.map((edit) => [linkTo("findings", { edit }, `Edit ${edit}`), " "]);
  return [links.slice(0, FEW), links.length > FEW && quiet(`and ${figure(links.length - FEW)} more`)];
}

const FINDING_COLUMNS = [
  {
    title: "Kind",
    width: "24%",
    cell: (finding) => [
      line(kindTag(finding.kind), " ", isNew(finding) && tag("New", "new")),
      finding.since && line(quiet(`Since ${finding.since}`)),
    ],
  },
  { title: "Address and fault", cell: (finding) => [line(pageLink(finding.url)), siteText(finding.detail, "quiet")] },
  { title: "Found on", isLabelled: true, cell: (finding, state) => whereFound(finding, state.page) },
  { title: "Fixed by", width: "5.5rem", isLabelled: true, cell: editLinks },
];

function findingRows(state) {
  const edit = EDITS[state.edit - 1];
  if (edit) return edit.lines[state.line] ?? edit.findings;
  return state.page ? Object.values(findingsOf(state.page)).flat() : FINDINGS;
}

const findingsList = {
  name: "findings",
  title: "Every finding",
  noun: "finding",
  rows: findingRows,
  intro: (state) => [
    state.page && narrowed("findings", "Only those of ", pageLink(state.page)),
    EDITS[state.edit - 1] && narrowed("findings", `From edit ${state.edit}: `, siteText(EDITS[state.edit - 1].title)),
    state.kind && element("p", {}, KINDS[state.kind].advice),
  ],
  searchText: findingText,
  filters: findingFilters((finding) => [finding]),
  columns: FINDING_COLUMNS,
  csvHead: ["severity", "kind", "url", "detail", "pages", "found_on", "link", "edits", "since"],
  csvRow: (finding) => [
    finding.severity,
    finding.kind,
    finding.url,
    finding.detail,
    pagesOf(finding).length,
    pagesOf(finding).slice(0, 100).join(" | "),
    distinct(finding.places.map((place) => place.link)).join(" | "),
    finding.edits.join(" | "),
    finding.since,
  ],
};

// How the link reads where this edit is made.
function linkAt(edit, finding) {
  const isHere = (place) => (edit.page ? place.urls.includes(edit.page) : place.inTemplate);
  return distinct(finding.places.filter(isHere).map((place) => place.link)).slice(0, FEW).join(", ");
}

function editLine(edit, findings) {
  const [first] = findings;
  const these = { edit: edit.rank, line: edit.lines.indexOf(findings) };
  const link = linkAt(edit, first);
  const isNamed = edit.pages > 1 || findings.length > 1 || first.url !== edit.page;
  return element(
    "li",
    {},
    isNamed && [pageLink(first.url), " "],
    findings.length > 1 && [linkTo("findings", these, `and ${figure(findings.length - 1)} more like it`), " "],
    findings.length === 1 && link && [siteText(link, "quiet part"), " "],
    findings.some(isNew) && [tag("New", "new"), " "],
    siteText(first.detail, isNamed ? "quiet part" : "quiet"),
  );
}

function linesOfKind(edit, kind) {
  const lines = edit.lines.filter(([first]) => first.kind === kind);
  const rest = lines.slice(LINES_OF_A_KIND).flat().length;
  const more = linkTo("findings", { edit: edit.rank, kind }, `And ${count(rest, "more finding")}`);
  return element(
    "div",
    { class: "kind" },
    element("h4", {}, KINDS[kind].title),
    element("ul", {}, lines.slice(0, LINES_OF_A_KIND).map((each) => editLine(edit, each)), rest > 0 && element("li", {}, more)),
    lines.some(([first]) => first.needsAdvice) && element("p", { class: "advice-text" }, KINDS[kind].advice),
  );
}

function editCard(edit) {
  return element(
    "article",
    { class: `card edit ${edit.severity}` },
    element("h3", {}, element("span", { class: "rank" }, edit.rank), " ", siteText(edit.title)),
    element(
      "p",
      { class: "about" },
      severityTag(edit.severity),
      edit.page && element("span", {}, edit.pages > 1 && "Begin with ", pageLink(edit.page)),
      edit.page && edit.pages > 1 && quiet(`Shows on ${count(edit.pages, "page")}`),
      webLink(edit.page ?? "", "Open on the site"),
    ),
    distinct(edit.findings.map((finding) => finding.kind)).map((kind) => linesOfKind(edit, kind)),
  );
}

const editsList = {
  name: "edits",
  title: "What to fix",
  noun: "edit",
  rows: (state) => (EDITS[state.edit - 1] ? [EDITS[state.edit - 1]] : EDITS),
  intro: (state) => (
    state.edit
      ? narrowed("edits", `Only edit ${state.edit}`)
      : element("p", { class: "lead" }, "Each edit is one change in one place. Those that matter most come first.")
  ),
  searchText: (edit) => {
    const about = (finding) => findingText({ ...finding, places: [] }) + linkAt(edit, finding);
    return [edit.title, edit.page ?? "template", ...edit.findings.map(about)].join(" ");
  },
  filters: findingFilters((edit) => edit.findings),
  card: editCard,
  csvHead: ["edit", "severity", "title", "page", "pages", "findings", "kinds"],
  csvRow: (edit) => [
    edit.rank,
    edit.severity,
    edit.title,
    edit.page,
    edit.pages,
    edit.findings.length,
    distinct(edit.findings.map((finding) => finding.kind)).join(" | "),
  ],
};
