// Bar charts, as tables so that a screen reader can read them.
const MOST_DEPTHS = 10;
const TIMES = [
  [100, "Under 0.1 s"], [250, "0.1 to 0.25 s"], [500, "0.25 to 0.5 s"],
  [1000, "0.5 to 1 s"], [3000, "1 to 3 s"], [Infinity, "3 s or more"],
];

function chart(id, bars) {
  const most = Math.max(1, ...bars.map(([, total]) => total));
  byId(id).append(...bars.map(([label, total, colour = "plain"]) => {
    const bar = element("div", { hidden: !total });
    Object.assign(bar.style, { width: `${(100 * total) / most}%`, background: `var(--${colour})` });
    const cells = [element("th", { scope: "row" }, label), element("td", {}, bar), element("td", {}, number(total))];
    return element("tr", {}, ...cells);
  }));
}

const sortedTally = (keyOf) => [...tally(pages, keyOf)].sort(([a], [b]) => nullLast(a, b));
const statusColour = (status) => (!status || status >= 400 ? "dead" : status >= 300 ? "moved" : "ok");

chart("by-status", sortedTally((page) => page.status).map(([status, total]) => (
  [statusName(status), total, statusColour(status)]
)));
chart("by-depth", sortedTally((page) => page.depth && Math.min(page.depth, MOST_DEPTHS)).map(([depth, total]) => (
  [depth === MOST_DEPTHS ? `${depth} or more` : depthName(depth), total]
)));
const byTime = tally(pages, (page) => TIMES.findIndex(([limit]) => page.ms < limit));
chart("by-time", TIMES.map(([, label], n) => [label, byTime.get(n) ?? 0]));
