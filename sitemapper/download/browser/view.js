// What a visitor sees: the tree with its shadow roots in place, a summary of it, and its markup.

const UNSEEN = "script, style, noscript, template, head";
const BOILERPLATE = `nav, aside, dialog, [role=navigation], [role=banner], [role=contentinfo],
  [role=dialog], [role=alertdialog], :is(header, footer):not(main *, article *, [role=main] *)`;
const NAMED_BOILERPLATE = ["header", "footer", "navbar", "nav", "sidebar"]
  .map((name) => `:is(#${name}, .${name}):not(main *, :has(h1))`)
  .join();
const MEDIA = "img, video, audio, canvas, iframe, embed, object, input, textarea";
const BUSY = "[aria-busy=true], [role=progressbar]:not([aria-valuenow]), progress:indeterminate";
const LONGEST_SUMMARY = 2000;

const placeholderText = new RegExp(options.placeholderText, "iu");
const placeholderName = new RegExp(options.placeholderName, "i");
const forLater = new RegExp(options.forLater, "i");
const shadowRoots = new Map(); // By host. Closed ones can be had only as they are made.
const seenLinks = new Map();

let changes = 0;
const observer = new MutationObserver(() => changes++);
const observe = (root) =>
  observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
observe(document);
afterEach(Element.prototype, ["attachShadow"], (root) => {
  shadowRoots.set(root.host, root);
  observe(root);
});

function childrenOf(node) {
  const root = shadowRoots.get(node) ?? node.shadowRoot;
  if (root) return root.childNodes;
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  return assigned.length ? assigned : node.childNodes;
}

const allRoots = () => [document, ...shadowRoots.values()].filter((root) => root.isConnected);
const selectAll = (css) => allRoots().flatMap((root) => [...root.querySelectorAll(css)]);
const textOf = (root) => (root === document ? document.body : root)?.textContent ?? "";
const wholeText = () => allRoots().map(textOf).join("");

function isShown(element) {
  const style = getComputedStyle(element);
  if (style.display === "contents") return true;
  return element.checkVisibility({ visibilityProperty: true });
}

const namesOf = (element) => `${element.id} ${element.getAttribute("class") ?? ""}`;

// Bare dots that go on from other text, as in "<i>FILE</i> ...", are a part of that text.
function isPlaceholder(node) {
  const text = node.data.trim();
  const standsAlone = /\p{L}/u.test(text) || node.parentNode.textContent.trim() === text;
  return standsAlone && placeholderText.test(text);
}

// The fields of `View` in heuristics/drawing.py.
function summarize() {
  const view = { text: "", words: 0, link_words: 0, headings: 0 };
  Object.assign(view, { has_media: false, has_placeholder: false, has_alert: false, has_gap: false });

  function readText(node, kind) {
    const text = node.data.trim();
    if (view.text.length < LONGEST_SUMMARY) view.text += `${text}\n`;
    if (kind !== "quoted" && kind !== "link" && isPlaceholder(node)) {
      view.has_placeholder = true;
    } else if (kind !== "label" && !text.includes("©")) {
      const words = text.match(/[\u3040-\u9fff]|[\p{L}\p{N}][^\s\u3040-\u9fff]*/gu)?.length ?? 0;
      view.words += words;
      if (kind === "link") view.link_words += words;
    }
  }

  function readElement(element) {
    const hasText = () => Boolean(element.textContent.trim());
    if (element.matches("h1, h2, h3")) view.headings++;
    if (element.matches(MEDIA)) {
      view.has_media = true;
    } else if (element.matches(BUSY) || (placeholderName.test(namesOf(element)) && !hasText())) {
      view.has_placeholder = true;
    } else if (element.matches("[role=alert], [class*=error i], [id*=error i]") && hasText()) {
      view.has_alert = true;
    } else if (element.matches("ul, ol, tbody, :is(div, p, span, section)[id]")) {
      const isEmpty = !element.childElementCount && !hasText() && !shadowRoots.has(element);
      const isForLater = element.matches("[aria-live]") || forLater.test(namesOf(element));
      view.has_gap ||= isEmpty && !isForLater;
    }
  }

  function walk(node, kind) {
    for (const child of childrenOf(node)) {
      if (child.nodeType === Node.TEXT_NODE && child.data.trim()) readText(child, kind);
      if (child.nodeType !== Node.ELEMENT_NODE) continue;
      if (child.matches(`${UNSEEN}, ${BOILERPLATE}, ${NAMED_BOILERPLATE}`)) continue;
      if (!isShown(child)) continue;
      readElement(child);
      if (child.matches("a[href]")) walk(child, "link");
      else if (child.matches("code, pre")) walk(child, kind ?? "quoted");
      else if (child.matches("h1, h2, h3, th, button")) walk(child, kind ?? "label");
      else walk(child, kind);
    }
  }

  const main = selectAll("main, [role=main]").find(isShown) ?? document.body;
  if (main) walk(main);
  view.text = view.text.slice(0, LONGEST_SUMMARY).toWellFormed();
  view.lacks_awaited = Boolean(options.wait) && !selectAll(options.wait).some(isShown);
  return view;
}

// A list may drop its rows as it scrolls or turns its pages. Their links are kept.
function rememberLinks() {
  for (const link of selectAll("a[href]")) {
    seenLinks.set(link.getAttribute("href"), link.textContent);
  }
}

function addLostLinks(copy, inert) {
  const lost = new Map([...seenLinks, ...departures.map(({ url }) => [url, ""])]);
  selectAll("a[href]").forEach((link) => lost.delete(link.getAttribute("href")));
  if (!lost.size) return;
  const holder = Object.assign(inert.createElement("nav"), { hidden: true });
  for (const [href, textContent] of lost) {
    holder.append(Object.assign(inert.createElement("a"), { href, textContent }));
  }
  (copy.querySelector("body") ?? copy).append(holder);
}

// A copy in a document without a window runs no component's code and loads nothing.
function flatCopy(node, inert) {
  const copy = inert.importNode(node, false);
  if (node.localName === "noscript") copy.innerHTML = node.textContent;
  else for (const child of childrenOf(node)) copy.append(flatCopy(child, inert));
  return copy;
}

function markup(url) {
  if (!document.documentElement) return "";
  const inert = document.implementation.createHTMLDocument();
  const copy = flatCopy(document.documentElement, inert);
  addLostLinks(copy, inert);
  // After history.replaceState, the page's links are relative to another URL than ours.
  if (document.baseURI.split("#")[0] !== url.split("#")[0]) {
    const base = Object.assign(inert.createElement("base"), { href: document.baseURI });
    copy.querySelector("head")?.prepend(base);
  }
  return `${document.doctype ? "<!DOCTYPE html>" : ""}${copy.outerHTML}`.toWellFormed();
}
