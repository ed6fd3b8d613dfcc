// What the reader does in the timeline: zoom, move, play, select and mark.

const MIN_IN_VIEW = 8;
// Shorter recordings are first shown several at a time.
const MIN_AT_FIRST = 400;
const MAX_LANES_AT_FIRST = 32;
const DRAG_FROM = 4;

class Timeline {
  constructor(root, study, notes) {
    Object.assign(this, { root, study, notes, cursor: 0, selection: null, playing: false });
    [this.plot, this.viewer, this.readout, this.recordings, this.marking] =
      [".plot", ".viewer", "output", ".recording", ".marking"].map((name) => root.querySelector(name));
    this.status = this.marking.querySelector(".status");
    this.withLanes = study.order.length + (study.labels?.names.length ?? 0) <= MAX_LANES_AT_FIRST;
    this.view = [0, study.starts.find((start) => start >= MIN_AT_FIRST) ?? study.steps];
    show(this.plot, (pen, width) => paintPlot(pen, this, this.layout(width), width));
    if (this.viewer) show(this.viewer, (...where) => this.paintViewer(...where));
    numberings.set(root, () => this.numbers());
    this.wireControls();
    this.wirePointers();
    this.select(null);
    notes.watch(() => {
      this.laid = null;
      this.update();
    });
  }

  // The cursor and the selection move without a new layout.
  layout(width) {
    const key = `${this.view} ${width} ${this.withLanes}`;
    if (this.laid?.key !== key) this.laid = { key, ...layOut(this, width) };
    return this.laid;
  }

  update() {
    const { study, cursor, view } = this;
    const [first, last] = [view[0], Math.ceil(view[1]) - 1].map((step) => study.recordingAt(step));
    this.recordings.value = first === last && first + 1 < this.recordings.length ? first : -1;
    this.readout.value = this.toldStep(cursor);
    this.due ??= requestAnimationFrame(() => {
      this.due = null;
      this.plot.style.height = `${this.layout(this.plot.clientWidth).height}px`;
      [this.plot, this.viewer].forEach((canvas) => canvas && repaint(canvas));
    });
  }

  toldStep(step) {
    const { study, notes } = this;
    const [policy, rival, label] = [study.policy[step], study.rival[step], study.label?.[step]];
    const second = rival >= 0 ? ` (policy ${rival}: ${study.rivalSure[step]}%)` : "";
    const values = study.channels.map((levels, channel) =>
      `${study.signal.names[channel]} ${Number.isNaN(levels[step]) ? "unknown" : valueAt(study.signal, channel, levels[step])}`);
    return [
      `${study.ids[study.recordingAt(step)]} at ${study.told(step)}${study.converts ? ` (${study.secondsText(step)})` : ""}`,
      policy >= 0 ? `Policy ${notes.numbered(policy)}, probability ${study.sure[step]}%${second}` : "No policy: the data is missing, or unlike the training data",
      `${policy >= 0 ? "Bout" : "From"} ${study.toldStretch(study.runAt(study.policy, step))}`,
      [...(study.labels ? [label >= 0 ? `Label ${study.labels.names[label]}` : "No label"] : []), ...values].join(" · "),
    ].join("\n");
  }

  paintViewer(...where) {
    const { study: { media, pace, policy, colours }, cursor } = this;
    const last = Math.floor(cursor / media.every);
    const trail = Math.max(this.study.unbrokenAt(cursor)[0], cursor - pace);
    const first = Math.min(last, Math.ceil(trail / media.every));
    const rows = range(last - first + 1).map((index) => first + index);
    painters[media.kind]({ media, rows, colourAt: (index) => colours[policy[rows[index] * media.every]] ?? REAL }, ...where);
  }

  *numbers() {
    const { study, notes, view } = this;
    const labelled = (cell) => (study.labels ? [cell] : []);
    yield ["sequence", "time", "policy", "name", "probability", ...labelled("label"), ...study.signal.names];
    for (let step = Math.floor(view[0]); step < view[1]; step++) {
      const policy = study.policy[step];
      yield [
        ...[study.ids[study.recordingAt(step)], study.time(step), policy, notes.nameOf(policy), study.sure[step] / 100],
        ...labelled(study.labels?.names[study.label[step]]),
        ...study.channels.map((levels, channel) => valueAt(study.signal, channel, levels[step])),
      ];
    }
  }

  get span() {
    return this.view[1] - this.view[0];
  }

  look(left, span) {
    const kept = Math.min(Math.max(span, MIN_IN_VIEW), this.study.steps);
    const first = clamp(left + (span - kept) / 2, 0, this.study.steps - kept);
    this.view = [first, Math.min(first + kept, this.study.steps)];
    this.update();
  }

  zoom(factor, around) {
    const span = Math.min(Math.max(this.span / factor, MIN_IN_VIEW), this.study.steps);
    this.look(around - ((around - this.view[0]) * span) / this.span, span);
  }

  // Zooms about the cursor, and brings it along if the view has moved away from it.
  zoomAtCursor(factor) {
    if (this.cursor + 1 <= this.view[0] || this.cursor >= this.view[1]) this.cursor = Math.floor(this.view[0] + this.span / 2);
    this.zoom(factor, this.cursor + 0.5);
  }

  put(step) {
    this.cursor = clamp(Math.floor(step), 0, this.study.steps - 1);
    const inSight = this.cursor + 0.5 >= this.view[0] && this.cursor + 0.5 <= this.view[1];
    this.look(inSight ? this.view[0] : this.cursor - this.span * (this.playing ? 0.1 : 0.5), this.span);
  }

  select(stretch) {
    this.selection = stretch;
    tell(this.status, stretch ? `Selected: ${this.study.toldStretch(stretch)}` : "Select a stretch to mark it as an example.");
    this.update();
  }

  // From one step to another, but never across a gap.
  selectBetween(anchor, other) {
    const [first, stop] = this.study.unbrokenAt(anchor);
    const end = clamp(Math.floor(other), first, stop - 1);
    this.select([Math.min(anchor, end), Math.max(anchor, end) + 1]);
  }

  open([first, stop], control) {
    rememberPlace(control);
    this.cursor = first;
    this.look(first - (stop - first), 3 * (stop - first));
    this.select([first, stop]);
    this.root.scrollIntoView();
    this.plot.focus({ preventScroll: true });
  }

  play(playing) {
    this.playing = playing;
    this.root.querySelector('[data-key=" "]').textContent = playing ? "Pause" : "Play";
    this.readout.setAttribute("aria-live", playing ? "off" : "polite");
    cancelAnimationFrame(this.frame);
    let [before, owed] = [performance.now(), 0];
    const tick = (now) => {
      owed += (clamp(now - before, 0, 250) / 1000) * this.study.pace * clock.speed;
      before = now;
      if (owed >= 1) this.put(this.cursor + owed);
      owed %= 1;
      if (this.cursor === this.study.steps - 1) this.play(false);
      else this.frame = requestAnimationFrame(tick);
    };
    if (playing) this.frame = requestAnimationFrame(tick);
  }

  // Returns whether the key means anything.
  press(key, far = false) {
    const { study, cursor, selection } = this;
    const stride = far ? Math.max(2, Math.round(this.span / 10)) : 1;
    const [first, stop] = study.recording(study.recordingAt(cursor));
    const whole = () => (this.view[0] === first && this.view[1] === stop ? this.look(0, study.steps) : this.look(first, stop - first));
    const action = {
      "+": () => this.zoomAtCursor(2),
      "=": () => this.zoomAtCursor(2),
      "-": () => this.zoomAtCursor(0.5),
      0: whole,
      ArrowLeft: () => this.put(cursor - stride),
      ArrowRight: () => this.put(cursor + stride),
      Home: () => this.put(first),
      End: () => this.put(stop - 1),
      ",": () => this.put(study.runAt(study.policy, Math.max(cursor - 1, 0))[0]),
      ".": () => this.put(study.runAt(study.policy, cursor)[1]),
      " ": () => this.play(!this.playing),
      b: () => this.select(study.runAt(study.policy, cursor)),
      "[": () => this.selectBetween(cursor, selection?.[1] > cursor && selection[1] <= stop ? selection[1] - 1 : cursor),
      "]": () => this.selectBetween(cursor, selection?.[0] <= cursor && selection[0] >= first ? selection[0] : cursor),
      Enter: () => this.marking.querySelector("input").select(),
      Escape: () => this.select(null),
    }[key.length === 1 ? key.toLowerCase() : key];
    action?.();
    return Boolean(action);
  }

  wireControls() {
    const { root, study, notes } = this;
    const submitted = (form, act) => form.addEventListener("submit", (event) => {
      event.preventDefault();
      act(form.querySelector("input").value.trim());
    });
    root.querySelectorAll("[data-key]").forEach((button) => button.addEventListener("click", () => this.press(button.dataset.key)));
    this.plot.addEventListener("keydown", (event) => {
      // Some keyboards type brackets with AltGr, which counts as Ctrl and Alt.
      const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && !"[]".includes(event.key);
      if (!shortcut && this.press(event.key, event.shiftKey)) event.preventDefault();
    });
    this.recordings.addEventListener("change", () => {
      const [first, stop] = this.recordings.value < 0 ? [0, study.steps] : study.recording(Number(this.recordings.value));
      this.cursor = first;
      this.look(first, stop - first);
    });
    const lanes = Object.assign(root.querySelector(".lanes"), { checked: this.withLanes });
    lanes.addEventListener("change", () => {
      this.withLanes = lanes.checked;
      this.update();
    });
    submitted(root.querySelector(".go"), (text) => {
      const [recording, time] = [study.recordingAt(this.cursor), study.typedTime(text, this.cursor)];
      const others = study.times.perSecond ? ", or 26 s, or 2:05" : ". The rate is unknown, so it takes no unit";
      if (time === null) return tell(this.status, `Type a time such as ${study.time(this.cursor)}${others}.`, true);
      const step = study.stepAt(recording, time);
      if (step < 0) return tell(this.status, `${study.ids[recording]} runs from ${study.toldStretch(study.recording(recording))}.`, true);
      this.put(step);
      this.select(this.selection);
      this.plot.focus({ preventScroll: true });
    });
    submitted(this.marking, (name) => {
      const stretch = this.selection;
      const fault = stretch ? notes.mark(stretch, name) : "Select a stretch first.";
      if (fault) return tell(this.status, fault, true);
      this.select(null);
      tell(this.status, `Marked as ${name}: ${study.toldStretch(stretch)}`);
      this.plot.focus({ preventScroll: true });
    });
  }

  wirePointers() {
    const { plot, study } = this;
    const across = ({ clientX }) => (clientX - plot.getBoundingClientRect().left - gutterOf(plot.clientWidth)) / this.laid.scale.width;
    const stepUnder = (event) => this.view[0] + this.span * across(event);
    const inside = (step) => clamp(Math.floor(step), Math.floor(this.view[0]), Math.ceil(this.view[1]) - 1);
    // Each finger holds on to the step that it came down on.
    const fingers = new Map();
    let gesture = null;
    plot.addEventListener("pointerdown", (event) => {
      if (event.button || across(event) < 0) return;
      plot.setPointerCapture(event.pointerId);
      fingers.set(event.pointerId, { step: stepUnder(event), at: across(event) });
      const role = this.laid.rows.findLast(({ top }) => top <= event.offsetY)?.role;
      gesture = { x: event.clientX, role, selects: role === "marks" || event.shiftKey, moved: fingers.size > 1 };
    });
    plot.addEventListener("pointermove", (event) => {
      const finger = fingers.get(event.pointerId);
      if (!finger || !(gesture.moved ||= Math.abs(event.clientX - gesture.x) > DRAG_FROM)) return;
      finger.at = across(event);
      const [one, other] = fingers.values();
      const span = other ? (other.step - one.step) / (other.at - one.at) : this.span;
      if (!other && gesture.selects) this.selectBetween(inside(one.step), (this.cursor = inside(stepUnder(event))));
      else if (span > 0 && span < Infinity) this.look(one.step - one.at * span, span);
    });
    plot.addEventListener("pointerup", (event) => {
      if (!fingers.delete(event.pointerId) || gesture.moved) return;
      this.cursor = inside(stepUnder(event));
      const column = { policy: study.policy, label: study.label }[gesture.role];
      this.select(column ? study.runAt(column, this.cursor) : this.selection);
    });
    plot.addEventListener("pointercancel", (event) => fingers.delete(event.pointerId));
    plot.addEventListener("wheel", (event) => {
      const pixels = event.deltaMode ? 16 : 1;
      if (event.ctrlKey || event.metaKey) this.zoom(2 ** clamp((-event.deltaY * pixels) / 100, -1, 1), stepUnder(event));
      else if (Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      else this.look(this.view[0] + (this.span * event.deltaX * pixels) / this.laid.scale.width, this.span);
      event.preventDefault();
    }, { passive: false });
  }
}
