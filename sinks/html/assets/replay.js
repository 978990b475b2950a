// Plays an excerpt: its audio if the report has it, and each endpoint's screen at each moment.
// Captions are untrusted, so they only ever enter the page as text nodes.
(() => {
  const byId = (id) => document.getElementById(id);
  const excerpts = JSON.parse(byId("excerpts").textContent);
  const [picker, playButton, position, speed] = ["excerpt", "play", "position", "speed"].map(byId);
  const LEAD_IN_S = 0.5;
  const STEPS_S = { ArrowLeft: -1, ArrowRight: 1, ArrowDown: -1, ArrowUp: 1 };
  const audio = new Audio();
  let excerpt, panels, said;
  let loadedAudio = null;
  let now = 0;
  let frame = null;
  let jumpedFrom = null;

  function make(tag, className, ...children) {
    const element = document.createElement(tag);
    element.className = className;
    element.append(...children);
    return element;
  }

  const minutes = (time) => `${Math.floor(time / 60)}:${`${Math.floor(time % 60)}`.padStart(2, "0")}`;
  const percent = (time) => (100 * (time - excerpt.start)) / (excerpt.end - excerpt.start);

  function mark(className, from, to) {
    const element = make("i", className);
    const [left, right] = [from, to ?? from].map((t) => Math.max(0, Math.min(100, percent(t))));
    element.style.left = `${Math.min(left, right)}%`;
    if (to !== undefined) element.style.width = `${Math.abs(right - left)}%`;
    return element;
  }

  function wordRow([text, start, end, shownAt, kind, outcome], index) {
    const track = make("span", "track");
    if (end !== null) track.append(mark("spoken", start, end));
    if (end !== null && shownAt !== null) track.append(mark("wait", end, shownAt));
    if (shownAt !== null) track.append(mark("shown", shownAt));
    const label = make("bdi", "", text);
    const row = make("button", `word ${kind}`, make("span", "", label), track);
    row.append(make("span", "outcome", outcome));
    row.title = `${text}: ${outcome}`;
    row.tabIndex = index ? -1 : 0;
    row.onclick = () => seek(start - LEAD_IN_S);
    return row;
  }

  // One tab stop per timeline; the arrow keys move inside it.
  function moveFocus(event) {
    const { target, currentTarget: timeline } = event;
    const next = {
      ArrowDown: target.nextElementSibling,
      ArrowUp: target.previousElementSibling,
      Home: timeline.firstElementChild,
      End: timeline.lastElementChild,
    }[event.key];
    if (!next) return;
    event.preventDefault();
    timeline.querySelector('[tabindex="0"]').tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  }

  function panel(playing) {
    const text = make("div", playing.size ? "rows laid-out" : "rows");
    const lengths = playing.screens.flatMap(([, rows]) => rows.map(([row]) => row.length));
    const longest = lengths.reduce((most, length) => Math.max(most, length), 32);
    const [rows, columns] = playing.size ?? [4, Math.min(longest, 60)];
    text.style.setProperty("--rows", rows);
    text.style.setProperty("--columns", columns);
    const layout = playing.size ? `laid out on ${playing.size.join("x")}` : "rows as delivered";
    const timeline = make("div", "timeline", ...playing.rows.map(wordRow));
    timeline.role = "group";
    timeline.ariaLabel = `Words spoken and shown, ${playing.endpoint}`;
    timeline.style.setProperty("--two-seconds", `${percent(excerpt.start + 2)}%`);
    timeline.onkeydown = moveFocus;
    const heading = make("h3", "", playing.endpoint, " ", make("span", "note", `${layout}; ${playing.note}`));
    const element = make("div", "playing", heading, make("div", "screen", text), timeline);
    return { playing, element, text, timeline, drawn: null, followed: null };
  }

  // A row is text that is final and text that is not, by turns.
  function screenRow(parts) {
    const row = make("div", "", ...parts.map((text, i) => make("span", i % 2 ? "partial" : "", text)));
    row.dir = "auto";
    return row;
  }

  function drawPanel(view, follow) {
    const screen = view.playing.screens.findLast(([at]) => at <= now);
    if (screen !== view.drawn) {
      view.drawn = screen;
      view.text.replaceChildren(...(screen?.[1] ?? []).map(screenRow));
    }
    view.timeline.style.setProperty("--now", `${percent(now)}%`);
    const current = view.playing.rows.findLastIndex(([, start]) => start <= now);
    if (follow && current !== view.followed) {
      const top = view.timeline.children[Math.max(current, 0)]?.offsetTop ?? 0;
      view.timeline.scrollTop = top - 0.7 * view.timeline.clientHeight;
    }
    view.followed = current;
  }

  function draw(follow) {
    for (const view of panels) drawPanel(view, follow);
    excerpt.words.forEach(([, start, end], i) => {
      said[i].className = now < start ? "ahead" : now < end ? "now" : "";
    });
    position.value = now;
    position.ariaValueText = `${now.toFixed(1)} seconds`;
    byId("clock").textContent =
      excerpt.end < 100
        ? `${now.toFixed(1)} / ${excerpt.end.toFixed(1)} s`
        : `${minutes(now)} / ${minutes(excerpt.end)}`;
  }

  function syncAudio() {
    const hasSound = excerpt.audio !== null && now >= excerpt.audio_from && now < excerpt.audio_s;
    if (frame === null || !hasSound) return audio.pause();
    if (document.readyState === "loading") return; // The audio is at the end of the file.
    if (loadedAudio !== excerpt.audio) audio.src = byId(`audio-${excerpt.audio}`).textContent;
    loadedAudio = excerpt.audio;
    audio.currentTime = now - excerpt.audio_from;
    audio.playbackRate = Number(speed.value);
    audio.play().catch(() => {}); // The replay is complete without sound.
  }

  function seek(time, follow = false) {
    now = Math.max(excerpt.start, Math.min(time, excerpt.end));
    syncAudio();
    draw(follow);
  }

  function pause() {
    cancelAnimationFrame(frame);
    frame = null;
    playButton.textContent = "Play";
    syncAudio();
  }

  function play() {
    if (now >= excerpt.end) now = excerpt.start;
    let before = performance.now();
    const advance = () => {
      const time = performance.now();
      // Sound sets the pace while there is some; captions go on arriving after it ends.
      const sounding = !audio.paused && audio.readyState >= audio.HAVE_CURRENT_DATA;
      const silently = now + ((time - before) / 1000) * speed.value;
      const next = sounding ? excerpt.audio_from + audio.currentTime : silently;
      const soundBegins = now < excerpt.audio_from && next >= excerpt.audio_from;
      [now, before] = [Math.min(next, excerpt.end), time];
      if (soundBegins) syncAudio();
      draw(true);
      if (now < excerpt.end) frame = requestAnimationFrame(advance);
      else pause();
    };
    frame = requestAnimationFrame(advance);
    playButton.textContent = "Pause";
    syncAudio();
  }

  function open(index, time = 0) {
    picker.value = index;
    excerpt = excerpts[index];
    pause();
    byId("silent").hidden = excerpt.audio !== null;
    [position.min, position.max] = [excerpt.start, excerpt.end];
    said = excerpt.words.map(([text]) => make("span", "", text));
    byId("said").replaceChildren(excerpt.untimed_text, ...said.flatMap((word) => [word, " "]));
    panels = excerpt.playings.map(panel);
    byId("playings").replaceChildren(...panels.map((view) => view.element));
    seek(time, true);
    remember();
  }

  // Going Back may load the page anew, and it then opens where it was.
  function remember() {
    history.replaceState({ excerpt: picker.value, time: now }, "");
  }

  function step(event) {
    const { key, target, altKey, ctrlKey, metaKey } = event;
    const isSideways = key === "ArrowLeft" || key === "ArrowRight";
    if (altKey || ctrlKey || metaKey || target.tagName === "SELECT") return;
    if (!(key in STEPS_S) || !(isSideways || target === position)) return;
    event.preventDefault();
    seek(now + STEPS_S[key], true);
  }

  function pauseWhileHeld() {
    if (frame === null) return;
    pause();
    const held = new AbortController();
    const release = () => {
      held.abort();
      if (now < excerpt.end) play();
    };
    for (const name of ["pointerup", "pointercancel"]) {
      addEventListener(name, release, { signal: held.signal });
    }
  }

  function jump(button) {
    const { excerpt: index, time, endpoint } = button.dataset;
    history.pushState(null, "", "#replay"); // Before scrolling, so that Back returns to the list.
    jumpedFrom = button;
    open(index, time - LEAD_IN_S);
    const view = panels.find(({ playing }) => playing.endpoint === endpoint) ?? panels[0];
    view.element.classList.toggle("chosen", panels.length > 1);
    byId("replay").scrollIntoView();
    if (view.text.parentElement.getBoundingClientRect().bottom > innerHeight) {
      view.element.scrollIntoView();
    }
    playButton.focus({ preventScroll: true });
    play();
  }

  function onTravel() {
    pause();
    remember(); // A link within the page makes a new entry, which has no state.
    const button = jumpedFrom;
    jumpedFrom = null;
    setTimeout(() => button?.focus()); // After the browser has scrolled, perhaps to an anchor.
  }

  picker.onchange = () => open(picker.value);
  playButton.onclick = () => (frame === null ? play() : pause());
  position.oninput = () => seek(Number(position.value), true);
  position.onpointerdown = pauseWhileHeld;
  position.onchange = remember;
  speed.onchange = syncAudio;
  byId("replay").onkeydown = step;
  addEventListener("DOMContentLoaded", syncAudio);
  addEventListener("popstate", onTravel);
  addEventListener("pagehide", pause);
  for (const button of document.querySelectorAll("button.jump")) button.onclick = () => jump(button);
  const before = history.state?.excerpt in excerpts ? history.state : { excerpt: picker.value };
  open(before.excerpt, before.time);
})();
