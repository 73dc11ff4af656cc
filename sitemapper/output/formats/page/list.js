// A table that can be searched, filtered, paged and saved. All its state is in the address, so
// the controls and the rows cannot disagree.
//
// A list declares: name, title, noun, rows(state), searchText(row), columns, csvHead, csvRows(row)
// and filters. A filter has a name, a label, options as [value, text], and keeps(row, value) or
// compare(value). Its first option is the default.

const ROWS_A_SCREEN = 50;
const MOST_ROWS_PRINTED = 2000;

// A word with * or {n} is a pattern of URLs, as the list of edits has them, and must fit to the end.
function wordPattern(word) {
  const escape = (part) => part.replace(/[.+?^${}()|[\]\\]/g, "\\$&");
  const withNumbers = (part) => part.split("{n}").map(escape).join("\\d+");
  const pattern = word.split(/\*+/).map(withNumbers).join("\\S*");
  return new RegExp(/\*|\{n\}/.test(word) ? `${pattern}(?!\\S)` : pattern);
}

function matcher(search) {
  const words = readable(search).toLowerCase().split(/\s+/).filter(Boolean);
  const patterns = words.map(wordPattern);
  return (text) => patterns.every((pattern) => pattern.test(text));
}

function chosenRows(list, state) {
  let rows = list.rows(state);
  for (const filter of list.filters) {
    const value = state[filter.name] ?? "";
    const compare = filter.compare?.(value);
    if (compare) rows = [...rows].sort(compare);
    if (filter.keeps) rows = rows.filter((row) => filter.keeps(row, value));
  }
  if (!state.q) return rows;
  const matches = matcher(state.q);
  return rows.filter((row) => matches((row.searched ??= readable(list.searchText(row)).toLowerCase())));
}

function table(columns, rows, state = {}) {
  const head = columns.map(({ title, width }) => (
    element("th", { scope: "col", style: width && `width: ${width}` }, title)
  ));
  const body = rows.map((row) => element("tr", {}, columns.map((column) => (
    element("td", { "data-label": column.isLabelled ? column.title : undefined }, column.cell(row, state))
  ))));
  return element(
    "table",
    { class: "list stacks" },
    element("thead", {}, element("tr", {}, head)),
    element("tbody", {}, body),
  );
}

function labelled(text, control) {
  return element("div", {}, element("label", { for: control.id }, text), control);
}

// Returns the view's nodes, and the function that shows a state in them.
function listView(list) {
  let state = {};
  let rows = [];
  const change = (changes, how) => go(route(list.name, { ...state, at: "", ...changes }), how);

  const search = element("input", {
    id: "search",
    type: "search",
    autocomplete: "off",
    oninput: () => change({ q: search.value }, "replace"),
  });
  const selects = list.filters.map((filter) => element(
    "select",
    { id: filter.name, autocomplete: "off", onchange: (e) => change({ [filter.name]: e.target.value }) },
    filter.options().map(([value, text]) => element("option", { value }, text)),
  ));
  const save = () => saveCsv(list.name, [list.csvHead, ...rows.flatMap(list.csvRows)]);
  const turn = (step) => (event) => {
    if (event.target.getAttribute("aria-disabled") === "true") return;
    change({ at: firstRow() + step || "" });
    status.focus();
  };
  const previous = element("button", { onclick: turn(-ROWS_A_SCREEN) }, "Previous");
  const next = element("button", { onclick: turn(ROWS_A_SCREEN) }, "Next");
  const pager = element("div", { class: "pager" }, previous, next);
  const intro = element("div", {});
  const status = element("p", { id: "shown", role: "status", tabindex: -1, class: "quiet" });
  const body = element("div", {});

  function firstRow() {
    const asked = Math.max(0, Math.floor(Number(state.at)) || 0);
    return asked < rows.length ? asked : 0;
  }

  // Paper does not have the controls.
  function choicesText() {
    const chosen = selects.filter((select) => select.selectedIndex > 0);
    const choices = chosen.map((select) => select.selectedOptions[0].text);
    if (state.q) choices.unshift(`"${state.q}"`);
    return choices.length ? ` (chosen by: ${choices.join(", ")})` : "";
  }

  function show(newState, isPrinting) {
    state = newState;
    if (search.value !== (state.q ?? "")) search.value = state.q ?? "";
    list.filters.forEach((filter, index) => {
      selects[index].value = state[filter.name] ?? "";
      if (selects[index].selectedIndex < 0) selects[index].selectedIndex = 0;
      state[filter.name] = selects[index].value;
    });
    rows = chosenRows(list, state);
    const first = isPrinting ? 0 : firstRow();
    const part = rows.slice(first, first + (isPrinting ? MOST_ROWS_PRINTED : ROWS_A_SCREEN));
    intro.replaceChildren(element("div", {}, list.intro?.(state)));
    status.textContent = rangeText(list.noun, first, part.length, rows.length, isPrinting);
    if (isPrinting) status.append(choicesText());
    body.replaceChildren(part.length ? table(list.columns, part, state) : "");
    pager.hidden = rows.length <= ROWS_A_SCREEN;
    previous.setAttribute("aria-disabled", first === 0);
    next.setAttribute("aria-disabled", first + part.length >= rows.length);
  }

  const controls = element(
    "div",
    { class: "controls" },
    labelled("Search", search),
    selects.map((select, index) => labelled(list.filters[index].label, select)),
    element("button", { onclick: save }, "Save as CSV"),
  );
  const heading = element("h2", { tabindex: -1 }, list.title);
  return { nodes: [heading, intro, controls, status, body, pager], show };
}

function rangeText(noun, first, shownRows, total, isPrinting) {
  if (shownRows === total) return count(total, noun);
  const number = (value) => value.toLocaleString("en");
  const range = `${number(first + 1)} to ${number(first + shownRows)} of ${count(total, noun)}`;
  return isPrinting ? `${range}. ${number(total - shownRows)} are left out here.` : range;
}
