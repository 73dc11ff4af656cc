// What changed since the last run. A page that only shows other pages' changes is folded away.

const MOST_WORDS_SHOWN = 30;
const CHANGE_TONES = { Fixed: "good", Added: "good", Gone: "error", "Newly failing": "error", Edited: "new" };

function valueText(value) {
  if (value === null || value === "") return "none";
  if (Array.isArray(value)) return value.map(valueText).join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function shortened(passage) {
  const words = passage.split(" ");
  if (words.length <= MOST_WORDS_SHOWN + 10) return passage;
  return `${words.slice(0, MOST_WORDS_SHOWN).join(" ")} \u2026 (${count(words.length - MOST_WORDS_SHOWN, "more word")})`;
}

function whatChanged(change) {
  const marked = (tagName, text) => element(tagName, {}, siteText(shortened(text)));
  return [
    change.remark && line(siteText(change.remark)),
    change.values.map(([name, old, now]) => (
      line(quiet(`${name}: `), marked("del", valueText(old)), " \u2192 ", marked("ins", valueText(now)))
    )),
    folded(change.removed, FEW, (passage) => line(quiet("Removed: "), marked("del", passage))),
    folded(change.added, FEW, (passage) => line(quiet("Added: "), marked("ins", passage))),
  ];
}

function titledLink(url, title) {
  if (!title) return pageLink(url);
  return [line(linkTo("page", { url }, siteText(title))), siteText(url, "quiet small")];
}

const CHANGE_COLUMNS = [
  { title: "Change", width: "8.5rem", cell: (change) => tag(change.type, CHANGE_TONES[change.type]) },
  { title: "Page", width: "34%", cell: (change) => titledLink(change.url, change.title) },
  { title: "What changed", cell: whatChanged },
];

function foldedChanges(state) {
  const pages = CHANGES.filter((change) => change.isFolded).length;
  if (!pages || state.type) return false;
  const link = linkTo("changes", { type: "folded" }, count(pages, "more page"));
  const why = pages === 1 ? "shows" : "show";
  return element("p", { class: "lead" }, link, ` only ${why} other pages' changes or a new order, as lists do.`);
}

const changesList = {
  name: "changes",
  title: "What changed, page by page",
  heading: "h3",
  noun: "change",
  rows: () => CHANGES,
  intro: foldedChanges,
  searchText: (c) => [c.type, c.url, c.title, c.remark, c.values, c.removed, c.added].flat(3).join(" "),
  filters: [{
    name: "type",
    label: "Show",
    options: () => [
      ["", "The main changes"],
      ...distinct(CHANGES.filter((change) => !change.isFolded).map(({ type }) => type)).map((type) => [type, type]),
      ["folded", "Echoes of other pages"],
      ["all", "Everything"],
    ],
    keeps: (change, type) => {
      if (type === "" || type === "folded") return change.isFolded === (type === "folded");
      return type === "all" || change.type === type;
    },
  }],
  columns: CHANGE_COLUMNS,
  csvHead: ["change", "url", "title", "remark", "values", "removed", "added"],
  csvRow: (change) => [
    change.type,
    change.url,
    change.title,
    change.remark,
    change.values.map(([name, old, now]) => `${name}: ${valueText(old)} -> ${valueText(now)}`).join(" | "),
    change.removed.join(" | "),
    change.added.join(" | "),
  ],
};
