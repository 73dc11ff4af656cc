// The page's own clock. Its timers run only when the driver moves it on, which it does when no
// request is under way. So a timer of five seconds costs no wait, and neither the crawl's delay
// nor a busy machine makes a page's timeouts fire.

const FRAME_MS = 50;
const NESTED_TIMER_MS = 4;
const LONGEST_WORK_MS = 20000;
const ASYNCHRONOUS = `Blob Cache CacheStorage CookieStore FontFace FontFaceSet NavigatorUAData
  Permissions Response StorageManager SubtleCrypto WebAssembly`.split(/\s+/);

const real = {
  setTimeout: setTimeout.bind(window),
  clearTimeout: clearTimeout.bind(window),
  requestAnimationFrame: requestAnimationFrame.bind(window),
  postTask: scheduler.postTask.bind(scheduler),
  replaceState: history.replaceState.bind(history),
  Promise,
};

const clock = {
  now: 0,
  timers: new Map(),
  lastId: 0,
  isInTimer: false,

  add(callback, delay, repeats) {
    const wait = Math.max(Number(delay) || 0, this.isInTimer || repeats ? NESTED_TIMER_MS : 0);
    this.timers.set(++this.lastId, { callback, wait, repeats, due: this.now + wait });
    return this.lastId;
  },

  // The id of the first timer that is due by then, or 0.
  firstDueBy(moment) {
    let first = 0;
    for (const [id, { due }] of this.timers) {
      if (due <= moment && (!first || due < this.timers.get(first).due)) first = id;
    }
    return first;
  },

  async runUntil(moment) {
    for (let id; (id = this.firstDueBy(moment)); ) {
      const timer = this.timers.get(id);
      this.now = timer.due;
      if (timer.repeats) timer.due += timer.wait;
      else this.timers.delete(id);
      this.isInTimer = true;
      try {
        timer.callback();
      } catch (error) {
        reportError(error);
      }
      await otherTasks();
      this.isInTimer = false;
    }
  },
};

// Resolves when `begin` calls back, or after a while for a page that never lets it.
function atLatest(milliseconds, begin) {
  return new real.Promise((resolve) => {
    const timer = real.setTimeout(resolve, milliseconds);
    begin(() => resolve(real.clearTimeout(timer)));
  });
}

// A background task runs only when the page has nothing else to do, such as React's next slice.
const otherTasks = () => atLatest(1000, (done) => real.postTask(done, { priority: "background" }));
// Observers of size and of intersection report only when the browser draws.
const nextFrame = () => atLatest(5000, real.requestAnimationFrame);

function asFunction(handler, values) {
  if (typeof handler !== "function") return () => (0, eval)(handler);
  return () => handler.apply(window, values);
}

window.setTimeout = (handler, delay, ...values) => clock.add(asFunction(handler, values), delay);
window.setInterval = (handler, delay, ...values) =>
  clock.add(asFunction(handler, values), delay, true);
window.requestAnimationFrame = (handler) =>
  clock.add(() => handler(performance.now()), FRAME_MS - (clock.now % FRAME_MS));
window.requestIdleCallback = (handler) =>
  clock.add(() => handler({ didTimeout: false, timeRemaining: () => FRAME_MS }), FRAME_MS);
for (const name of ["clearTimeout", "clearInterval", "cancelAnimationFrame", "cancelIdleCallback"]) {
  window[name] = (id) => void clock.timers.delete(Number(id));
}
AbortSignal.timeout = (delay) => {
  const controller = new AbortController();
  clock.add(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), delay);
  return controller.signal;
};
Object.defineProperty(XMLHttpRequest.prototype, "timeout", { get: () => 0, set() {} });

// A debouncer compares the time with its timer's, so the time must jump with the clock.
const realDateNow = Date.now;
const realPerformanceNow = performance.now.bind(performance);
const dateNow = () => realDateNow() + Math.round(clock.now);
Date.now = dateNow;
performance.now = () => realPerformanceNow() + clock.now;
window.Date = Date.prototype.constructor = new Proxy(Date, {
  construct: (target, values, subclass) =>
    Reflect.construct(target, values.length ? values : [dateNow()], subclass),
});

// Work that goes on outside the page's thread, and is neither a request nor a timer.
const background = new Set();

// It awaits, since a page may replace `then`, as Angular's zone.js does.
async function waitFor(promise) {
  const work = atLatest(LONGEST_WORK_MS, async (done) => {
    try {
      await promise;
    } catch {} // The page deals with that.
    done();
  });
  background.add(work);
  await work;
  background.delete(work);
}

function afterEach(owner, names, notice) {
  for (const name of names) {
    owner[name] = new Proxy(owner[name], {
      apply(method, self, values) {
        const result = Reflect.apply(method, self, values);
        return notice(result, self) ?? result;
      },
    });
  }
}

const firstOf = (target, ...events) =>
  new real.Promise((resolve) => events.forEach((name) => target.addEventListener(name, resolve)));

function watchPromise(result) {
  if (!(result instanceof real.Promise)) return result;
  waitFor(result);
  return result.then(); // One of its own, so that a rejection which the page ignores is reported.
}

for (const name of ASYNCHRONOUS) {
  const owner = window[name]?.prototype ?? window[name] ?? {};
  const members = Object.entries(Object.getOwnPropertyDescriptors(owner));
  const methods = members.filter(([, { value, enumerable }]) => enumerable && value?.apply);
  afterEach(owner, Object.keys(Object.fromEntries(methods)), watchPromise);
}
afterEach(HTMLImageElement.prototype, ["decode"], watchPromise);
// The body follows the headers, and the page may read it as a stream.
afterEach(window, ["fetch"], (promise) =>
  promise.then((response) => (waitFor(response.clone().arrayBuffer()), response)),
);
afterEach(FileReader.prototype, ["readAsText", "readAsArrayBuffer", "readAsDataURL"], (_, reader) =>
  void waitFor(firstOf(reader, "loadend")),
);
afterEach(IDBFactory.prototype, ["open"], (request) =>
  void waitFor(firstOf(request, "success", "error", "blocked")),
);
afterEach(IDBDatabase.prototype, ["transaction"], (transaction) =>
  void waitFor(firstOf(transaction, "complete", "abort")),
);
