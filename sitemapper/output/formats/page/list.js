// A table that can be searched, filtered, paged and saved. All its state is in the address, so
// the controls and the rows cannot disagree.
//
// A list declares: name, title, noun, rows(state), searchText(row), filters, csvHead, csvRow(row),
// and either columns or card(row). A filter has a name, a label, options as [value, text], and
// keeps(row, value) or compare(value). Its first option is the default. With takesAny, the address
// may name a value that is not among them.

const ROWS_A_SCREEN = 50;
const MOST_ROWS_PRINTED = 2000;

function matcher(search) {
  const words = readable(search).toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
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
  const kind = (column) => (column.isNumber ? "number" : undefined);
  const head = columns.map((column) => (
    element("th", { scope: "col", class: kind(column), style: column.width && `width: ${column.width}` }, column.title)
  ));
  const cell = (row, column) => {
    const label = column.isLabelled || column.isNumber ? column.title : undefined;
    return element("td", { class: kind(column), "data-label": label }, column.cell(row, state));
  };
  const body = rows.map((row) => element("tr", {}, columns.map((column) => cell(row, column))));
  return element(
    "div",
    { class: "card" },
    element("table", { class: "list" }, element("thead", {}, element("tr", {}, head)), element("tbody", {}, body)),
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
  const save = element("button", { onclick: () => saveCsv(list.name, [list.csvHead, ...rows.map(list.csvRow)]) });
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
      if (selects[index].selectedIndex < 0 && filter.takesAny) {
        selects[index].append(new Option(readable(state[filter.name]), state[filter.name], false, true));
      }
      if (selects[index].selectedIndex < 0) selects[index].selectedIndex = 0;
      state[filter.name] = selects[index].value;
    });
    rows = chosenRows(list, state);
    const first = isPrinting ? 0 : firstRow();
    const part = rows.slice(first, first + (isPrinting ? MOST_ROWS_PRINTED : ROWS_A_SCREEN));
    intro.replaceChildren(element("div", {}, list.intro?.(state)));
    status.textContent = rangeText(list.noun, first, part.length, rows.length, isPrinting);
    if (isPrinting) status.append(choicesText());
    if (list.card) body.replaceChildren(...part.map(list.card));
    else body.replaceChildren(part.length ? table(list.columns, part, state) : "");
    save.textContent = `Save ${count(rows.length, "row")} as CSV`;
    pager.hidden = rows.length <= ROWS_A_SCREEN;
    previous.setAttribute("aria-disabled", first === 0);
    next.setAttribute("aria-disabled", first + part.length >= rows.length);
  }

  const controls = element(
    "div",
    { class: "controls" },
    labelled("Search", search),
    selects.map((select, index) => labelled(list.filters[index].label, select)),
  );
  const heading = element(list.heading ?? "h2", { tabindex: -1 }, list.title);
  const above = element("div", { class: "above" }, status, save);
  return { nodes: [heading, intro, controls, above, body, pager], show };
}

function rangeText(noun, first, shownRows, total, isPrinting) {
  if (shownRows === total) return count(total, noun);
  const range = `${figure(first + 1)} to ${figure(first + shownRows)} of ${count(total, noun)}`;
  return isPrinting ? `${range}. ${figure(total - shownRows)} are left out here.` : range;
}
