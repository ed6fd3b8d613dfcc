// Lays out the timeline: the axis of times, the rows and their names, the selection and the cursor.

const AXIS = 34;
const BETWEEN_ROWS = 4;

const gutterOf = (width) => Math.round(clamp(0.25 * width, 80, 150));

// Yields [step, text] for a stretch of one recording: round times, or else evenly spread ones.
function* ticksOf(study, [first, stop], pixels) {
  const room = Math.max(...[first, stop - 1].map((step) => widthOf(study.time(step)))) + 24;
  const count = Math.max(1, pixels / Math.max(room, 60));
  const span = study.ticks ? study.ticks[stop - 1] - study.ticks[first] : 0;
  if (!(span > 0) || stop - first <= 2 * count) {
    const every = Math.ceil((stop - first) / count);
    for (let step = first; step < stop; step += every) yield [step, study.time(step)];
    return;
  }
  const power = 10 ** Math.max(0, Math.floor(Math.log10(span / count)));
  const every = power * [1, 2, 5, 10].find((factor) => factor * power >= span / count);
  for (let ticks = Math.ceil(study.ticks[first] / every) * every; ticks <= study.ticks[stop - 1]; ticks += every) {
    const step = firstWhere(first, stop, (index) => study.ticks[index] >= ticks);
    if (study.ticks[step] === ticks) yield [step, study.tickText(ticks)];
    // A time within a gap has no place, so the step after the gap gives its own.
    else if (study.unbrokenAt(step)[0] === step) yield [step, study.time(step)];
    else yield [step - (study.ticks[step] - ticks) / (study.ticks[step] - study.ticks[step - 1]), study.tickText(ticks)];
  }
}

function paintAxis(pen, study, scale, height) {
  let free = -Infinity;
  for (let index = study.recordingAt(scale.first); study.starts[index] < scale.stop; index++) {
    const stretch = study.recording(index).map((step) => clamp(step, scale.first, scale.stop));
    const [from, to] = stretch.map((step) => clamp(scale.x(step), 0, scale.width));
    if (to - from < 30) continue;
    pen.text(fitted(study.ids[index], to - from - 6), from + 2, 11, GREY);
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
  pen.text(study.times.name, 0, AXIS - 8, GREY);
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
