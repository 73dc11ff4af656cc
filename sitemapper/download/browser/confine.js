// The page starts clean, stays where it is, submits nothing, and leaves nothing behind.

const departures = []; // Where scripts have tried to go.
const errors = [];
const workers = [];

function startClean() {
  window.name = "";
  sessionStorage.clear();
  localStorage.clear();
  for (const [name, value] of Object.entries(options.storage[location.origin] ?? {})) {
    localStorage.setItem(name, value);
  }
}

function leave() {
  workers.forEach((worker) => worker.terminate());
  // From here, the way to another route of the same app is a whole new load.
  real.replaceState(null, "", `${location.origin}/left-by-sitemapper`);
  document.documentElement?.remove();
}

startClean();
for (const name of ["beforeunload", "pagehide", "unload", "visibilitychange", "offline"]) {
  addEventListener(name, (event) => event.stopImmediatePropagation(), true);
}

HTMLFormElement.prototype.submit = () => {};
addEventListener("submit", (event) => event.preventDefault(), true);
window.open = () => null;
window.print = () => {};
history.back = history.forward = history.go = () => {}; // The entries are other pages'.
Object.defineProperty(History.prototype, "length", { get: () => 1 });
delete window.RTCPeerConnection;
delete window.webkitRTCPeerConnection;
delete window.SharedWorker;
window.Worker = new Proxy(Worker, {
  construct(...values) {
    workers.push(Reflect.construct(...values));
    return workers.at(-1);
  },
});
Object.defineProperty(Navigator.prototype, "onLine", { get: () => true });
// Nuxt, SvelteKit, Gatsby and others then do not prefetch the pages that a page links to.
Object.defineProperty(NetworkInformation.prototype, "saveData", { get: () => true });

// A refresh stays in the markup, where it is read as on any page.
function isRefresh(url) {
  const content = document.querySelector("meta[http-equiv=refresh i]")?.content ?? "";
  const target = content.replace(/^[\d.\s;,]*(url\s*=\s*)?['"]?|['"]$/gi, "");
  const resolved = Object.assign(document.createElement("a"), { href: target }).href;
  return Boolean(target) && resolved === url;
}

navigation.addEventListener("navigate", (event) => {
  const { url, sameDocument } = event.destination;
  if (sameDocument || !event.cancelable) return;
  event.preventDefault();
  const isForm = event.formData || event.sourceElement?.closest("form");
  if (isForm || event.navigationType === "reload" || isRefresh(url)) return;
  if (/^https?:/.test(url)) departures.push({ url, at: clock.now });
});

function noteError(error) {
  const text = error instanceof Error ? `${error.name}: ${error.message}` : String(error);
  if (text === "TypeError: Failed to fetch") return; // The driver knows better why it failed.
  if (errors.length < 20) errors.push(text.slice(0, 300));
}

addEventListener("error", (event) => noteError(event.error ?? event.message));
addEventListener("unhandledrejection", (event) => noteError(event.reason));
// A framework catches what a component throws, and logs it.
console.error = (...values) => values.filter((value) => value instanceof Error).forEach(noteError);
