// Showing the view that the address names: its part of report.html, and its list if it has one.

const LISTS = new Map([editsList, findingsList, changesList, pagesList].map((list) => [list.name, list]));
const PARTS = [...document.querySelectorAll("[data-view]")];
const stage = document.getElementById("view");
const baseTitle = document.title;
let current = { key: "", view: null };

function go(address, how) {
  // Typing a search should not fill the history with each of its letters.
  if (how === "replace") location.replace(address);
  else location.hash = address;
}

function parseAddress() {
  const [name, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const isKnown = name === "page" || LISTS.has(name) || PARTS.some((part) => part.dataset.view === name);
  return { name: isKnown ? name : "", state: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

function viewNamed(name) {
  if (name === "page") return pageView();
  const isEmpty = name === "changes" && !CHANGES.length;
  return LISTS.has(name) && !isEmpty ? listView(LISTS.get(name)) : null;
}

// Returns the view's heading, if the reader has come from another view.
function render(isPrinting = false) {
  const { name, state } = parseAddress();
  // On paper, the overview is the whole report for its owner, and ends with the edits.
  const isWhole = isPrinting && !name;
  const listed = isWhole && EDITS.length ? "edits" : name;
  const key = `${listed} ${state.url ?? ""}`;
  const hasMoved = key !== current.key;
  if (hasMoved) {
    current = { key, view: viewNamed(listed) };
    stage.replaceChildren(...(current.view?.nodes ?? []));
  }
  for (const part of PARTS) {
    part.hidden = isWhole ? "offPaper" in part.dataset : part.dataset.view !== name;
  }
  current.view?.show(state, isPrinting);
  const heading = document.querySelector("main > :not([hidden]) h2");
  document.title = name ? `${heading.textContent} | ${baseTitle}` : baseTitle;
  for (const link of document.querySelectorAll("nav a")) {
    if (link.getAttribute("href") === `#/${name}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  return hasMoved && heading;
}

// Back returns to the link that the reader left by, which may be far down a list.
addEventListener("click", (event) => {
  const link = [...document.links].indexOf(event.target.closest("a"));
  if (link >= 0) history.replaceState({ link, top: scrollY }, "");
});
addEventListener("hashchange", () => {
  const heading = render();
  if (!heading) return;
  const left = history.state;
  (document.links[left?.link] ?? heading).focus({ preventScroll: true });
  scrollTo(0, left?.top ?? 0);
});
addEventListener("beforeprint", () => render(true));
addEventListener("afterprint", () => render());
matchMedia("print").addEventListener("change", (query) => render(query.matches));
document.querySelector("nav").hidden = false;
render();
