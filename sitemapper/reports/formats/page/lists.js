// The headline counts, the findings and the changes.

// A list that shows its first items, and more each time that its button is pressed.
function growingList(items, first, render) {
  const list = element("ul");
  const more = button("", () => {
    const next = list.children.length;
    grow(200);
    list.children[next].querySelector("a")?.focus();
  });
  function grow(by) {
    list.append(...items.slice(list.children.length, list.children.length + by).map(render));
    more.textContent = `Show more (${number(items.length - list.children.length)} left)`;
    more.hidden = list.children.length === items.length;
  }
  grow(first);
  return [list, more];
}

function group(title, items, render, { id = "", advice = "", open = false } = {}) {
  const total = element("span", { className: "badge" }, number(items.length));
  return element(
    "details", { className: "group", id, open },
    element("summary", {}, title, total),
    advice && quiet(advice, "p"),
    ...growingList(items, 10, render),
  );
}

function sourceItem([source, text, tag]) {
  const url = typeof source === "number" ? pages[source].movedTo || pages[source].url : source;
  const named = tag && tag !== "a" && tag !== "loc" ? ` <${tag}>` : "";
  const where = quiet(tag ? "on " : "same as ");
  return element("li", {}, where, link(url), quiet(named + (text && ` “${text}”`)));
}

function findingItem(finding) {
  const isNew = finding.firstRun === data.run;
  const age = isNew ? element("span", { className: "badge" }, "new") : quiet(`(since run ${finding.firstRun})`);
  return element(
    "li", {},
    element("b", {}, link(finding.url)), ` ${finding.detail} `, data.run > 1 && age,
    ...growingList(finding.sources, 3, sourceItem),
  );
}

function showFindings() {
  const groups = byId("finding-groups");
  for (const [id, { title, advice }] of Object.entries(data.kinds)) {
    const ofKind = findings.filter((finding) => finding.kind === id);
    const open = !groups.children.length;
    if (ofKind.length) groups.append(group(title, ofKind, findingItem, { id, advice, open }));
  }
  if (!findings.length) groups.append(element("p", {}, "No findings."));
}

function showChanges({ old, notes, lists }) {
  const item = ([url, lines]) => element("li", {}, link(url), ...lines.map((line) => quiet(line, "div")));
  const groups = Object.entries(lists).map(([title, entries]) => group(title, entries, item, { open: true }));
  byId("changes").append(
    element("h2", {}, `Changes since run ${old}`),
    ...notes.map((note) => quiet(note, "p")),
    ...(groups.length ? groups : [element("p", {}, "No changes.")]),
  );
  byId("changes").hidden = byId("to-changes").hidden = false;
}

function showHeadline() {
  const kinds = tally(findings, (finding) => finding.kind);
  const card = (total, label, target, isBad) => {
    const onclick = () => { byId(target).open = true; };
    const anchor = element("a", { href: `#${target}`, onclick }, element("strong", {}, number(total)), label);
    return element("li", { className: isBad && total ? "bad" : "" }, anchor);
  };
  const named = ["broken", "broken_fragment", "redirect"];
  const cards = named.map((kind) => (
    card(kinds.get(kind) ?? 0, data.kinds[kind].title, kinds.has(kind) ? kind : "findings", kind !== "redirect")
  ));
  const others = findings.filter((finding) => !named.includes(finding.kind)).length;
  byId("headline").append(card(pages.length, "Pages", "pages"), ...cards, card(others, "Other findings", "findings"));
  if (data.diff) {
    const changes = Object.values(data.diff.lists).reduce((sum, entries) => sum + entries.length, 0);
    byId("headline").append(card(changes, "Changes", "changes"));
  }
}

showHeadline();
showFindings();
if (data.diff) showChanges(data.diff);
