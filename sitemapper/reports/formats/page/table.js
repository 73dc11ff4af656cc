// The table of pages. Only one screenful is in the document, however many pages there are.
const ROWS = 50;
const COLUMNS = { status: "Status", url: "URL", title: "Title", depth: "Depth", ms: "Time", bytes: "Size" };
const view = { within: pages, rows: pages, first: 0, column: null, direction: 1 };

function pageRow(page) {
  const kilobytes = page.bytes ? `${number(Math.ceil(page.bytes / 1000))} kB` : "";
  const cells = [
    [dot(page.health), statusName(page.status)],
    [link(page.url), page.movedTo && quiet(`redirects to ${page.movedTo}`, "div")],
    [page.title, page.error && quiet(page.error, "div")],
    [depthName(page.depth)],
    [`${number(page.ms)} ms`],
    [kilobytes],
  ];
  return element("tr", {}, ...cells.map((children) => element("td", {}, ...children)));
}

function turnTo(first) {
  const total = view.rows.length;
  if (first < 0 || (first && first >= total)) return;
  const last = Math.min(first + ROWS, total);
  view.first = first;
  byId("table").tBodies[0].replaceChildren(...view.rows.slice(first, last).map(pageRow));
  byId("shown").textContent = total
    ? `${number(first + 1)} to ${number(last)} of ${count(total, "page")}`
    : "No page matches.";
  byId("previous").ariaDisabled = first === 0;
  byId("next").ariaDisabled = last === total;
}

// Lets a search for "café" find /caf%C3%A9.
function readable(url) {
  try {
    return url.includes("%") ? `${url} ${decodeURI(url)}` : url;
  } catch {
    return url;
  }
}

function refresh() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = ["status", "health", "depth"].map((key) => [key, byId(key).value]).filter(([, value]) => value);
  const textOf = (page) => page.text ??= `${readable(page.url)} ${page.movedTo} ${page.title}`.toLowerCase();
  view.rows = view.within.filter((page) => (
    chosen.every(([key, value]) => String(page[key]) === value) && words.every((word) => textOf(page).includes(word))
  ));
  const { column, direction } = view;
  const isText = column === "url" || column === "title";
  const order = isText ? new Intl.Collator("en").compare : nullLast;
  if (column) view.rows.sort((a, b) => direction * order(a[column], b[column]));
  turnTo(0);
}

function listPages(within, name) {
  view.within = within;
  for (const id of ["search", "status", "health", "depth"]) byId(id).value = "";
  Object.assign(byId("folder"), { hidden: within.length === pages.length, textContent: `Only ${name} ×` });
  refresh();
  byId("pages").scrollIntoView();
  byId("search").focus({ preventScroll: true });
}

function sortBy(column, heading) {
  view.direction = view.column === column ? -view.direction : 1;
  view.column = column;
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = view.direction > 0 ? "ascending" : "descending";
  refresh();
}

function fillChoices(key, choices) {
  const options = choices.map(([value, name]) => element("option", { value: String(value) }, name));
  byId(key).append(element("option", { value: "" }, "All"), ...options);
  byId(key).onchange = refresh;
}

for (const [column, name] of Object.entries(COLUMNS)) {
  const heading = element("th", { scope: "col" }, button(name, () => sortBy(column, heading)));
  byId("table").tHead.rows[0].append(heading);
}
fillChoices("status", sortedTally((page) => page.status).map(([status]) => [status, statusName(status)]));
fillChoices("depth", sortedTally((page) => page.depth).map(([depth]) => [depth, depthName(depth)]));
fillChoices("health", Object.entries(HEALTH));
byId("search").oninput = refresh;
byId("folder").onclick = () => listPages(pages, "");
byId("previous").onclick = () => turnTo(view.first - ROWS);
byId("next").onclick = () => turnTo(view.first + ROWS);
refresh();
