// All that is true of one URL.

const MOST_ROWS_IN_A_SECTION = 10;

function section(title, rows, columns, state, all) {
  const part = rows.slice(0, MOST_ROWS_IN_A_SECTION);
  const rest = rows.length - part.length;
  return element(
    "section",
    {},
    element("h3", {}, `${title}: ${rows.length.toLocaleString("en")}`),
    part.length > 0 && table(columns, part, state),
    rest > 0 && element("p", {}, linkTo(...all, `And ${rest.toLocaleString("en")} more, left out here.`)),
  );
}

function facts(row) {
  const path = pathTo(row);
  const clicks = element("ol", { id: "path" }, path.map((step) => element("li", {}, pageLink(step.url))));
  const redirects = URLS.filter((other) => other.location === row.url && other !== row);
  const entries = [
    ["Title", siteText(row.title)],
    ["Status", [statusTag(row), " ", siteText(row.note)]],
    ["A copy of", row.original && [pageLink(row.original), ", which has its findings"]],
    ["Redirects to", row.location && pageLink(row.location)],
    ["Redirects from", redirects.length > 0 && plainList(redirects.map((other) => pageLink(other.url)))],
    ["Depth", row.depth !== null && `${count(row.depth, "click")} from the start`],
    ["The way to it", path.length ? clicks : "No clicks lead to it from the start."],
  ];
  return element("dl", {}, entries.filter(([, value]) => value).map(([name, value]) => (
    [element("dt", {}, name), element("dd", {}, value)]
  )));
}

function pageNodes(given) {
  const url = withoutFragment(given);
  const row = urlIndex().get(url);
  const state = { page: url };
  const findings = findingsOf(url);
  const shared = findings.filter((finding) => isFromTemplate(finding, url));
  const own = findings.filter((finding) => !isFromTemplate(finding, url));
  const changes = CHANGES.filter((change) => withoutFragment(change.url) === url);
  const isOnTheWeb = /^https?:\/\/[^\s/]+\//.test(given) && (row || findings.length || changes.length);
  const links = (title, rows, side) => (
    section(title, rows, PAGE_COLUMNS, state, ["pages", { group: "all", [side]: url }])
  );
  return [
    element("h2", { tabindex: -1 }, siteText(url)),
    isOnTheWeb && element("p", {}, element("a", { href: given, rel: "noopener noreferrer" }, "Open it on the web")),
    row ? facts(row) : element("p", {}, "This run did not request this address."),
    section(shared.length ? "Findings of its own" : "Findings", own, FINDING_COLUMNS, state, ["findings", state]),
    shared.length > 0 && section("Findings in its template", shared, FINDING_COLUMNS, state, ["findings", state]),
    DATA.run > 1 && section("Changes", changes, CHANGE_COLUMNS, state, ["changes", { q: url }]),
    row && links("Links to it", linksTo(row), "to"),
    row && links("Links from it", linksFrom(row), "from"),
  ];
}

function pageView() {
  const holder = element("div", {});
  const show = (state) => holder.replaceChildren(element("div", {}, pageNodes(state.url ?? "")));
  return { nodes: [holder], show };
}
