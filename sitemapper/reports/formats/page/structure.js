// The site as a treemap of its folders. A tile's area is its number of pages.
const MOST_FOLDERS = 150;
const MOST_PAGES = 250;
const MOST_PAGES_BESIDE_FOLDERS = 40;

const pathOf = (page) => page.url.slice(page.url.indexOf("//") + 2);

// The folders and the pages directly below a prefix.
function contents(prefix) {
  const folders = new Map();
  const own = [];
  for (const page of pages) {
    const path = pathOf(page);
    if (!path.startsWith(prefix)) continue;
    const name = /^[^/?]*\//.exec(path.slice(prefix.length))?.[0];
    if (!name) own.push(page);
    else if (folders.has(name)) folders.get(name).push(page);
    else folders.set(name, [page]);
  }
  return { folders: [...folders].sort((a, b) => b[1].length - a[1].length), own };
}

function tilesOf(prefix) {
  const { folders, own } = contents(prefix);
  const large = folders.filter(([, within]) => within.length > 1).slice(0, MOST_FOLDERS);
  const rest = own.concat(folders.slice(large.length).flatMap(([, within]) => within));
  const tiles = large.map(([name, within]) => (
    { name, pages: within, isFolder: true, open: () => showFolder(prefix + name, true) }
  ));
  const loose = (name, within) => ({ name, pages: within, open: () => listPages(within, `${prefix} ${name}`) });
  const groups = Object.entries(HEALTH)
    .map(([health, name]) => loose(name, rest.filter((page) => page.health === health)))
    .filter((tile) => tile.pages.length);
  if (rest.length <= (large.length ? MOST_PAGES_BESIDE_FOLDERS : MOST_PAGES)) {
    const worstFirst = groups.flatMap((tile) => tile.pages);
    tiles.push(...worstFirst.map((page) => loose(pathOf(page).slice(prefix.length) || "(index)", [page])));
  } else {
    tiles.push(...(large.length ? [loose("Other pages", rest)] : groups));
  }
  return tiles.sort((a, b) => b.pages.length - a.pages.length);
}

// Splits the tiles into halves of about equal weight, across the longer side.
function layOut(tiles, x, y, width, height) {
  if (tiles.length === 1) return [{ ...tiles[0], x, y, width, height }];
  const total = tiles.reduce((sum, tile) => sum + tile.pages.length, 0);
  let cut = 1;
  let weight = tiles[0].pages.length;
  while (cut < tiles.length - 1 && weight + tiles[cut].pages.length / 2 < total / 2) {
    weight += tiles[cut++].pages.length;
  }
  const [first, second, share] = [tiles.slice(0, cut), tiles.slice(cut), weight / total];
  if (width > 1.5 * height) {
    const part = width * share;
    return [...layOut(first, x, y, part, height), ...layOut(second, x + part, y, width - part, height)];
  }
  const part = height * share;
  return [...layOut(first, x, y, width, part), ...layOut(second, x, y + part, width, height - part)];
}

function tileButton(tile, map) {
  const healths = tally(tile.pages, (page) => page.health);
  const present = Object.keys(HEALTH).filter((health) => healths.has(health));
  const node = button("", tile.open);
  const figures = present.map((health) => `${HEALTH[health]}: ${number(healths.get(health))}`);
  node.title = node.ariaLabel = `${tile.name}, ${count(tile.pages.length, "page")}. ${figures.join(", ")}`;
  if (tile.width > 48 && tile.height > 26) {
    node.className = "labelled";
    node.append(element(tile.isFolder ? "b" : "span", {}, tile.name));
    if (tile.pages.length > 1 && tile.height > 46) node.append(element("span", {}, count(tile.pages.length, "page")));
  }
  // One broken page among thousands still gets a stripe that can be seen.
  let from = 0;
  const stripes = present.map((health) => {
    const to = from + Math.max(300 / tile.height, (100 * healths.get(health)) / tile.pages.length);
    const stripe = `var(--${health}) ${from}% ${to}%`;
    from = to;
    return stripe;
  });
  Object.assign(node.style, {
    left: `${(100 * tile.x) / map.width}%`, width: `${(100 * tile.width) / map.width}%`,
    top: `${tile.y}px`, height: `${tile.height}px`,
    background: `linear-gradient(to top, ${stripes.join(", ")})`,
  });
  return node;
}

function showFolder(prefix, takeFocus) {
  const map = byId("map");
  const size = { width: map.clientWidth, height: map.clientHeight };
  const tiles = tilesOf(prefix);
  const placed = tiles.length ? layOut(tiles, 0, 0, size.width, size.height) : [];
  map.replaceChildren(...placed.map((tile) => tileButton(tile, size)));

  const names = prefix.match(/[^/]*\//g) ?? [];
  const steps = names.map((name, n) => button(name, () => showFolder(names.slice(0, n + 1).join(""), true)));
  if (hosts.length > 1) steps.unshift(button("All hosts:", () => showFolder("", true)));
  if (steps.length) steps.at(-1).ariaCurrent = "location";
  byId("trail").replaceChildren(...steps);
  byId("list-folder").onclick = () => listPages(tiles.flatMap((tile) => tile.pages), prefix);
  if (takeFocus) map.firstChild.focus({ preventScroll: true });
}

// The deepest folder that holds every page.
function topFolder(prefix) {
  const { folders, own } = contents(prefix);
  return folders.length === 1 && !own.length ? topFolder(prefix + folders[0][0]) : prefix;
}

const hosts = contents("").folders;
const byHealth = tally(pages, (page) => page.health);
byId("legend").append(...Object.entries(HEALTH).map(([health, name]) => (
  element("li", {}, dot(health), `${name}: ${number(byHealth.get(health) ?? 0)}`)
)));
showFolder(topFolder(""), false);
