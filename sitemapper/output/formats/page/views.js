// The four lists: edits, findings, changes and pages.

const FEW = 3;
const GROUPS = {
  "": "Pages",
  file: "Files",
  outside: "On other sites",
  skipped: "Not requested",
  other: "Redirects and checks",
  all: "All URLs",
};
const CHANGE_TONES = { Fixed: "good", Added: "good", Gone: "error", "Newly failing": "error" };

function distinct(values) {
  return [...new Set(values)];
}

function kindTag(kind) {
  return tag(KINDS[kind].label, KINDS[kind].severity);
}

function quiet(...children) {
  return element("span", { class: "quiet" }, children);
}

function line(...children) {
  return element("div", {}, children);
}

function kindFilter(keeps) {
  const options = () => {
    const kinds = distinct(FINDINGS.map((finding) => finding.kind));
    return [["", "All kinds"], ...kinds.map((kind) => [kind, KINDS[kind].title])];
  };
  return { name: "kind", label: "Kind", options, keeps: (row, kind) => !kind || keeps(row, kind) };
}

function placeFilter(isTemplate, isPage) {
  return {
    name: "in",
    label: "Where",
    options: () => [["", "Anywhere"], ["template", "In the template"], ["page", "In a page"]],
    keeps: (row, place) => !place || (place === "template" ? isTemplate(row) : isPage(row)),
  };
}

// A list that is narrowed to one URL says so, and offers the way back.
function narrowedTo(text, url, view) {
  return element("p", {}, `${text} `, pageLink(url), ". ", linkTo(view, {}, "Show all"));
}

function sourceLine(source) {
  return line(source.isTwin ? "Same as " : "", pageLink(source.url), " ", siteText(source.link, "quiet"));
}

// On a page's own view, that page's link comes first.
function whereFound(finding, page) {
  const own = finding.sources.filter((source) => !source.inTemplate);
  const shared = finding.sources.filter((source) => source.inTemplate);
  own.sort((a, b) => (b.url === page) - (a.url === page));
  const lines = own.slice(0, FEW).map(sourceLine);
  if (own.length > FEW) {
    const more = `and ${(own.length - FEW).toLocaleString("en")} more`;
    lines.push(line(linkTo("pages", { group: "all", kind: finding.kind, of: finding.url }, more)));
  }
  if (shared.length) {
    const pages = count(distinct(shared.map((source) => source.url)).length, "page");
    const all = linkTo("pages", { group: "all", kind: finding.kind, of: finding.url }, pages);
    lines.unshift(line(tag("template"), " on ", all, " ", siteText(shared[0].link, "quiet")));
  }
  return lines;
}

const FINDING_COLUMNS = [
  {
    title: "Kind",
    width: "10.5rem",
    cell: (finding) => [
      kindTag(finding.kind),
      DATA.run > 1 && line(quiet(finding.firstSeen === DATA.run ? "new" : `since run ${finding.firstSeen}`)),
    ],
  },
  { title: "URL and fault", cell: (f) => [line(pageLink(f.url)), siteText(f.detail, "quiet")] },
  { title: "Found on", isLabelled: true, cell: (finding, state) => whereFound(finding, state.page) },
];

function findingRows(state) {
  const ofAnEdit = EDITS[state.edit - 1]?.lines[state.line];
  if (ofAnEdit) return ofAnEdit.findings;
  return state.page ? findingsOf(state.page) : FINDINGS;
}

const findingsList = {
  name: "findings",
  title: "Findings",
  noun: "finding",
  rows: findingRows,
  intro: (state) => [
    state.page && narrowedTo("Only those of", state.page, "findings"),
    state.edit && element("p", {}, "Only those of one line of the edits. ", linkTo("findings", {}, "Show all")),
    state.kind && element("p", {}, KINDS[state.kind].advice),
  ],
  searchText: (f) => [f.url, f.detail, ...f.sources.map((s) => `${s.url} ${s.link}`)].join(" "),
  filters: [
    kindFilter((finding, kind) => finding.kind === kind),
    placeFilter((f) => f.inTemplate, (f) => !f.inTemplate || f.sources.some((s) => !s.inTemplate)),
    {
      name: "age",
      label: "Age",
      options: () => [["", "Any age"], ["new", "New in this run"]],
      keeps: (finding, age) => !age || finding.firstSeen === DATA.run,
    },
  ],
  columns: FINDING_COLUMNS,
  csvHead: ["kind", "url", "detail", "source", "link", "in_template", "first_seen_run"],
  csvRows: (f) => (f.sources.length ? f.sources : [{}]).map((source) => (
    [f.kind, f.url, f.detail, source.url, source.link, source.inTemplate, f.firstSeen]
  )),
};

function placeOf(edit) {
  if (edit.pattern) {
    const which = edit.findings[0].url === edit.page ? "like" : "that each name a URL like";
    return [`${count(edit.findings.length, "page")} ${which} `, siteText(edit.pattern)];
  }
  return edit.page ? pageLink(edit.page) : `The site's template, on ${count(edit.pages, "page")}`;
}

function whatToMend(edit) {
  const lines = edit.lines.slice(0, 2 * FEW).map(({ like, findings: [first, ...others] }, number) => {
    const source = first.sources.find((s) => (edit.page ? s.url === edit.page : s.inTemplate));
    const these = { kind: first.kind, edit: edit.rank, line: number };
    const many = like && linkTo("findings", these, `${others.length + 1} like `, siteText(like));
    return [
      kindTag(first.kind),
      " ",
      like && [many, ", such as "],
      (like || first.url !== edit.page) && [pageLink(first.url), " "],
      !like && source && [siteText(source.link), " "],
      siteText(first.detail, "quiet"),
    ];
  });
  const rest = edit.lines.slice(2 * FEW).flatMap((each) => each.findings).length;
  const all = edit.page ? { page: edit.page } : { in: "template" };
  if (rest) lines.push(linkTo("findings", all, `and ${count(rest, "more finding")}`));
  return plainList(lines);
}

// An edit with a pattern stands for many pages, and each of its findings is on one of them.
function pageToEdit(edit, finding) {
  if (!edit.pattern) return edit.page ?? "template";
  return edit.findings[0].url === edit.page ? finding.url : finding.sources[0].url;
}

const editsList = {
  name: "edits",
  title: "Edits",
  noun: "edit",
  rows: () => EDITS,
  intro: () => element("p", {}, "Each row is one place to edit. Those that mend the most come first."),
  searchText: (edit) => [edit.page ?? "template", ...edit.findings.map((f) => f.url)].join(" "),
  filters: [
    kindFilter((edit, kind) => edit.findings.some((finding) => finding.kind === kind)),
    placeFilter((edit) => !edit.page, (edit) => edit.page),
  ],
  columns: [
    {
      title: "Where",
      width: "32%",
      cell: (edit) => [
        element("div", { class: "place" }, `${edit.rank}. `, placeOf(edit)),
        quiet(count(edit.findings.length, "finding")),
      ],
    },
    { title: "What to mend", cell: whatToMend },
  ],
  csvHead: ["edit", "page", "kind", "url", "detail"],
  csvRows: (edit) => edit.findings.map((f) => (
    [edit.rank, pageToEdit(edit, f), f.kind, f.url, f.detail]
  )),
};

function valueText(value) {
  if (value === null || value === "") return "none";
  return Array.isArray(value) ? value.join(", ") : String(value);
}

function whatChanged(change) {
  const marked = (tagName, text) => element(tagName, {}, siteText(text));
  return [
    siteText(change.remark),
    change.values.map(([name, old, now]) => (
      line(`${name}: `, marked("del", valueText(old)), " \u2192 ", marked("ins", valueText(now)))
    )),
    change.removed.map((passage) => line(quiet("Removed: "), marked("del", passage))),
    change.added.map((passage) => line(quiet("Added: "), marked("ins", passage))),
  ];
}

const CHANGE_COLUMNS = [
  { title: "Change", width: "8.5rem", cell: (change) => tag(change.type, CHANGE_TONES[change.type]) },
  { title: "URL", width: "32%", cell: (change) => pageLink(change.url) },
  { title: "What changed", cell: whatChanged },
];

const changesList = {
  name: "changes",
  title: "Changes",
  noun: "change",
  rows: () => CHANGES,
  intro: () => DATA.changeNotes.map((note) => element("p", {}, siteText(note))),
  searchText: (c) => [c.url, c.remark, c.values, c.removed, c.added].flat(3).join(" "),
  filters: [{
    name: "type",
    label: "Change",
    options: () => [["", "All changes"], ...distinct(CHANGES.map((c) => c.type)).map((t) => [t, t])],
    keeps: (change, type) => !type || change.type === type,
  }],
  columns: CHANGE_COLUMNS,
  csvHead: ["change", "url", "field", "old", "new"],
  csvRows: (change) => {
    const values = [...change.values];
    if (change.removed.length || change.added.length) {
      values.push(["words", change.removed.join(" | "), change.added.join(" | ")]);
    }
    if (!values.length) values.push(["", "", change.remark]);
    return values.map((cells) => [change.type, change.url, ...cells]);
  },
};

function statusTag(row) {
  if (row.status === null) return quiet(row.note.startsWith("Not requested") ? "not requested" : "no answer");
  const tone = row.status >= 400 ? "error" : row.status >= 300 ? "warning" : "good";
  return tag(String(row.status), tone);
}

function ownFindings(row) {
  return findingsOf(row.url).filter((finding) => !isFromTemplate(finding, row.url));
}

function health(row) {
  const own = ownFindings(row);
  const shared = findingsOf(row.url).length - own.length;
  if (!own.length && !shared) return quiet(row.original ? "see its original" : "none");
  return [
    distinct(own.map((finding) => finding.kind)).map((kind) => [kindTag(kind), " "]),
    shared > 0 && quiet(`${shared} in the template`),
  ];
}

const PAGE_COLUMNS = [
  { title: "URL and title", cell: (row) => [line(pageLink(row.url)), siteText(row.title, "quiet")] },
  { title: "Status", width: "7.5rem", isLabelled: true, cell: statusTag },
  { title: "Clicks", width: "4.5rem", isLabelled: true, cell: (row) => row.depth ?? "" },
  { title: "Findings", width: "28%", isLabelled: true, cell: health },
];

function valueFilter(name, label, any, textOf) {
  const options = () => {
    const values = distinct(URLS.map((row) => row[name])).sort((a, b) => (a ?? 1e9) - (b ?? 1e9));
    return [["", any], ...values.map((value) => [String(value), textOf(value)])];
  };
  return { name, label, options, keeps: (row, value) => !value || String(row[name]) === value };
}

const ORDERS = {
  url: (a, b) => (a.url < b.url ? -1 : 1),
  status: (a, b) => (b.status ?? 1000) - (a.status ?? 1000),
  depth: (a, b) => (b.depth ?? -1) - (a.depth ?? -1),
  findings: (a, b) => (b.faults ??= ownFindings(b).length) - (a.faults ??= ownFindings(a).length),
};

function pageRows(state) {
  const known = (url) => urlIndex().get(url);
  if (state.to) return known(state.to) ? linksTo(known(state.to)) : [];
  if (state.from) return known(state.from) ? linksFrom(known(state.from)) : [];
  if (!state.of) return URLS;
  const finding = FINDINGS.find((each) => each.kind === state.kind && each.url === state.of);
  return distinct(finding?.sources.map((source) => known(source.url))).filter(Boolean);
}

const pagesList = {
  name: "pages",
  title: "Pages",
  noun: "URL",
  rows: pageRows,
  intro: (state) => [
    state.to && narrowedTo("Only those that link to", state.to, "pages"),
    state.from && narrowedTo("Only those that are linked from", state.from, "pages"),
    state.of && narrowedTo("Only those that are named for", state.of, "pages"),
  ],
  searchText: (row) => `${row.url} ${row.title}`,
  filters: [
    {
      name: "group",
      label: "Show",
      options: () => Object.entries(GROUPS),
      keeps: (row, group) => group === "all" || row.group === (group || "page"),
    },
    valueFilter("status", "Status", "Any status", (status) => String(status ?? "No answer")),
    valueFilter("depth", "Clicks", "Any depth", (depth) => String(depth ?? "Not linked")),
    {
      name: "health",
      label: "Findings",
      options: () => [["", "With or without"], ["faulty", "With their own"], ["fine", "With none"]],
      keeps: (row, value) => !value || (value === "fine" ? !findingsOf(row.url).length : ownFindings(row).length),
    },
    {
      name: "sort",
      label: "Order",
      options: () => [
        ["", "As found"], ["url", "By URL"], ["status", "Worst status"], ["depth", "Deepest"], ["findings", "Most findings"],
      ],
      compare: (order) => ORDERS[order],
    },
  ],
  columns: PAGE_COLUMNS,
  csvHead: ["url", "title", "status", "depth", "findings", "note"],
  csvRows: (row) => [[
    row.url, row.title, row.status, row.depth, distinct(findingsOf(row.url).map((f) => f.kind)).join(" | "), row.note,
  ]],
};

const LISTS = new Map([editsList, findingsList, changesList, pagesList].map((list) => [list.name, list]));
