// Lays out the timeline: the axis of times, the rows and their names, the selection and the cursor.

const AXIS = 34;
const BETWEEN_ROWS = 4;

const gutterOf = (width) => Math.round(clamp(0.25 * width, 80, 150));

// How an axis reads a study's times: `at` a step as a number, `every` how much to tick within a
// least distance, the `text` of such a number, and the `own` text of a step.
function axisOf(study, [first, stop]) {
  if (study.times.dates) {
    const at = (step) => instantOf(study.time(step));
    const every = (least) => (least >= 1 ? ROUND_SPANS.find((round) => round >= least) : undefined);
    const own = (step) => {
      const [day, time] = [dayOf, clockOf].map((part) => part(study.time(step)));
      const days = (at(stop - 1) - at(first)) / DAY;
      return !time || days > 14 ? day : days < 1 ? time : `${day} ${time.slice(0, 5)}`;
    };
    return { at, every, text: briefDate, own };
  }
  const round = (least) => {
    const power = 10 ** Math.floor(Math.log10(least));
    return least > 0 ? power * [1, 2, 5, 10].find((factor) => factor * power >= least) : undefined;
  };
  if (study.converts) {
    const text = (seconds) => `${Number(seconds.toFixed(6))} s`;
    return { at: (step) => study.seconds(step), every: round, text, own: (step) => study.secondsText(step) };
  }
  const every = (least) => round(least > 0 ? Math.max(least, 1) : 0);
  return { at: (step) => study.ticks?.[step], every, text: (ticks) => study.tickText(ticks), own: (step) => study.time(step) };
}

// Yields [step, text] for a stretch of one recording: round times, or else evenly spread ones.
function* ticksOf(study, [first, stop], pixels) {
  const { at, text, own, ...axis } = axisOf(study, [first, stop]);
  const room = Math.max(...[first, stop - 1].map((step) => widthOf(own(step)))) + 24;
  const count = Math.max(1, pixels / Math.max(room, 60));
  const every = axis.every((at(stop - 1) - at(first)) / count);
  if (!every || stop - first <= 2 * count) {
    const stride = Math.ceil((stop - first) / count);
    for (let step = first; step < stop; step += stride) yield [step, own(step)];
    return;
  }
  for (let time = Math.ceil(at(first) / every) * every; time <= at(stop - 1); time += every) {
    const step = firstWhere(first, stop, (index) => at(index) >= time);
    if (at(step) === time) yield [step, text(time, every)];
    // A time within a gap has no place, so the step after the gap gives its own.
    else if (study.unbrokenAt(step)[0] === step) yield [step, own(step)];
    else yield [step - (at(step) - time) / (at(step) - at(step - 1)), text(time, every)];
  }
}

function paintAxis(pen, study, scale, height) {
  let free = -Infinity;
  for (let index = study.recordingAt(scale.first); study.starts[index] < scale.stop; index++) {
    const stretch = study.recording(index).map((step) => clamp(step, scale.first, scale.stop));
    const [from, to] = stretch.map((step) => clamp(scale.x(step), 0, scale.width));
    if (to - from < 30) continue;
    const day = study.times.dates ? `, ${dayOf(study.time(stretch[0]))}` : "";
    pen.text(fitted(study.ids[index] + day, to - from - 6), from + 2, 11, GREY);
    for (const [step, text] of ticksOf(study, stretch, to - from)) {
      const x = Math.floor(scale.x(step + 0.5));
      const start = clamp(x - widthOf(text) / 2, from, Math.max(from, scale.width - widthOf(text)));
      if (start < free || x < 0 || x > scale.width) continue;
      pen.box(x, AXIS - 5, 1, height - AXIS + 5, INK, 0.12);
      pen.box(x, AXIS - 5, 1, 5, INK);
      pen.text(text, start, AXIS - 8);
      free = start + widthOf(text) + 8;
    }
  }
}

function paintBreaks(pen, study, scale, height) {
  const { breaks } = study;
  const [first, stop] = [scale.left + 0.5, scale.right].map((step) => firstWhere(0, breaks.length, (index) => breaks[index] >= step));
  if (stop - first > scale.width / 8) return;
  for (const step of breaks.slice(first, stop)) {
    for (let y = 0; y < height; y += 7) pen.box(scale.edge(step), y, 1, 3, GREY);
  }
}

// Returns the rows, each with its `top`, and the height of all.
function layOut({ study, notes, view, withLanes }, width) {
  const scale = new Scale(view, Math.max(1, width - gutterOf(width)));
  const rows = rowsInView(study, notes, scale, withLanes);
  let height = AXIS;
  for (const row of rows) height = (row.top = height) + row.height + BETWEEN_ROWS;
  return { scale, rows, height };
}

function paintPlot(pen, { study, cursor, selection }, { scale, rows, height }, width) {
  const gutter = gutterOf(width);
  pen.text(study.converts ? "time" : study.times.name, 0, AXIS - 8, GREY);
  for (const { names, top, height: tall, faint } of rows) {
    const above = top + (tall - LANE * names.length) / 2;
    // A label's share gives way before the label does.
    const brief = (name) => (widthOf(name) > gutter - 6 ? name.replace(/(≈ .*) <?\d+%$/, "$1") : name);
    names.forEach((name, index) =>
      pen.text(fitted(brief(name), gutter - 6), 0, above + LANE * index + 10, faint && index ? GREY : INK));
  }
  pen.within(gutter, 0, scale.width, height, () => {
    rows.forEach((row) => pen.within(0, row.top, scale.width, row.height, () => row.paint(pen, scale)));
    paintAxis(pen, study, scale, height);
    paintBreaks(pen, study, scale, height);
    if (selection) {
      const [from, to] = selection.map((step) => clamp(scale.x(step), -2, scale.width + 2));
      pen.box(from, AXIS, to - from, height - AXIS, "#0066a1", 0.13);
      [from, to - 1].forEach((x) => pen.box(x, AXIS, 1, height - AXIS, "#0066a1"));
    }
    pen.box(scale.x(cursor + 0.5) - 1, AXIS - 5, 2, height, "#b3261e");
  });
}
