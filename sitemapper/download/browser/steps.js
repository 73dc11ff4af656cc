// The steps that settling.py and visit.py take on the page.

const SLICE_MS = 250;
const AFTER_GROWTH_MS = 1000;
const MOST_RESTLESS_STEPS = 20;
const MOST_SCREENS = 100;
const SMALLEST_SCROLLER = 200;

let changesDrawn = -1;
let longestText = 0;
let grewAt = 0;
let restlessSteps = 0;
let textAsParsed = null;
const clickedInVain = new WeakSet();
const clicked = new WeakSet();
const seenLines = new Set();
let lastClick = null;

document.addEventListener("DOMContentLoaded", () => (textAsParsed = wholeText()), true);

// A module is compiled on another thread after it has arrived. A preload of it ends with that.
function compiled(url) {
  const link = Object.assign(document.createElement("link"), { rel: "modulepreload", href: url });
  const ended = firstOf(link, "load", "error");
  document.head?.append(link);
  return atLatest(1000, (done) => ended.then(done)).then(() => link.remove());
}

async function draw() {
  changesDrawn = changes;
  for (const animation of allRoots().flatMap((root) => root.getAnimations())) {
    const isEndless = animation.effect?.getComputedTiming().endTime === Infinity;
    if (isEndless || !animation.playbackRate) animation.pause();
    else animation.finish();
  }
  await nextFrame();
  await otherTasks();
}

// Lets the page do all that it can without its clock moving. Says whether it did anything.
async function catchUp() {
  const before = changes;
  await otherTasks();
  const hadWork = background.size > 0;
  if (hadWork) await atLatest(1000, (done) => real.Promise.all(background).then(done));
  await clock.runUntil(clock.now);
  if (changes !== changesDrawn) await draw();
  return hadWork || changes !== before || Boolean(clock.firstDueBy(clock.now));
}

function scrollers() {
  const canScroll = (element) =>
    element.clientHeight >= SMALLEST_SCROLLER &&
    element.scrollTop + element.clientHeight < element.scrollHeight - 1;
  const inner = selectAll("body, body *, :host *").filter(
    (element) => canScroll(element) && /auto|scroll/.test(getComputedStyle(element).overflowY),
  );
  return [document.scrollingElement, ...inner].filter((element) => element && canScroll(element));
}

// Says whether the page shows a line or a link that it has not shown before.
function showsNews() {
  const before = seenLines.size + seenLinks.size;
  rememberLinks();
  const parts = allRoots().flatMap((root) => (root === document ? [document.body] : [...root.children]));
  for (const part of parts) part?.innerText?.split("\n").forEach((line) => seenLines.add(line));
  return seenLines.size + seenLinks.size > before;
}

function press(element) {
  for (const name of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    const init = { bubbles: true, cancelable: true, composed: true, view: window };
    element.dispatchEvent(new PointerEvent(name, init));
  }
}

const visibleLength = () => document.body?.innerText.length ?? 0;

const steps = {
  // Moves the clock to the next timer if that is due by `until`, and lets the page catch up.
  async step({ until, modules }) {
    await real.Promise.all(modules.map(compiled));
    const next = clock.timers.get(clock.firstDueBy(until));
    if (next) await clock.runUntil(Math.min(until, next.due + SLICE_MS));
    const hasChanged = await catchUp();
    const length = wholeText().length;
    if (length > longestText) [longestText, grewAt, restlessSteps] = [length, clock.now, 0];
    // An animation that starts the next as it ends would keep the page busy for ever.
    restlessSteps = hasChanged ? restlessSteps + 1 : 0;
    return {
      is_busy: background.size > 0 || (hasChanged && restlessSteps < MOST_RESTLESS_STEPS),
      is_loaded: document.readyState === "complete",
      now: clock.now,
      next_timer: clock.timers.get(clock.firstDueBy(Number.MAX_VALUE))?.due ?? null,
      growing_until: grewAt + AFTER_GROWTH_MS,
      departure: departures[0] ?? null,
    };
  },

  look: () => ({
    view: summarize(),
    errors,
    address: location.href,
    was_drawn: wholeText() !== textAsParsed,
  }),

  // Goes to the end a screen at a time, as a visitor does. Says whether there was any way to go.
  async scroll() {
    let hasMoved = false;
    for (const element of scrollers()) {
      const end = element.scrollHeight - element.clientHeight;
      const stride = Math.max(element.clientHeight, (end - element.scrollTop) / MOST_SCREENS);
      for (let top = element.scrollTop; top < end; top += stride) {
        const before = element.scrollTop;
        rememberLinks();
        element.scrollTo({ top: top + stride, behavior: "instant" });
        hasMoved ||= element.scrollTop > before;
        await draw();
      }
    }
    return hasMoved;
  },

  // Clicks the next match: a new one, or one whose last click brought news. Says whether it did.
  click() {
    const hasNews = showsNews();
    if (lastClick && !hasNews) {
      const { element, length, isRepeat } = lastClick;
      clickedInVain.add(element);
      if (isRepeat && visibleLength() < length) {
        lastClick = null;
        press(element); // It is a toggle, and has closed what it had opened.
        return true;
      }
    }
    const matches = selectAll(options.click).filter(
      (element) => isShown(element) && !element.disabled && !clickedInVain.has(element),
    );
    // A button that is drawn anew after each click would never be known as tried.
    const isRedrawn = lastClick && !hasNews && !lastClick.element.isConnected;
    const untried = matches.filter((each) => !isRedrawn || each.outerHTML !== lastClick.markup);
    const element = untried.find((each) => !clicked.has(each)) ?? untried[0];
    if (!element) return false;
    const isRepeat = clicked.has(element);
    lastClick = { element, isRepeat, length: visibleLength(), markup: element.outerHTML };
    clicked.add(element);
    press(element);
    return true;
  },

  markup,
  leave,
};

Object.defineProperty(window, "__sitemapper", { value: steps });
