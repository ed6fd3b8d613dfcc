// The rows of the timeline. Each has a name, a height, and paints the steps of a `scale`.

const LANE = 13;

// Steps that share a pixel are judged by this many of them, so the cost does not grow with the data.
const MAX_SAMPLED = 16;

const legible = (text, room) => (room > 60 || widthOf(text) < room ? fitted(text, room) : "");

// The steps in view, in cells that are one step or one pixel wide.
class Scale {
  constructor([left, right], width) {
    Object.assign(this, { left, right, width, first: Math.floor(left), stop: Math.ceil(right) });
    // Cells begin at multiples of their size, or they would flicker while the view moves.
    const size = Math.max(1, Math.ceil((right - left) / width));
    this.cells = [];
    for (let first = this.first - (this.first % size); first < this.stop; first += size) {
      const stop = Math.min(first + size, this.stop);
      const count = Math.min(stop - first, MAX_SAMPLED);
      const steps = range(count).map((index) => first + Math.floor((index * (stop - first)) / count));
      this.cells.push({ first, stop, steps, x: this.edge(first), wide: this.edge(stop) - this.edge(first) });
    }
  }

  x(step) {
    return ((step - this.left) * this.width) / (this.right - this.left);
  }

  edge(step) {
    return Math.round(this.x(step));
  }

  // The shares of the values in each cell, as [value, share] pairs. Equal neighbours are joined.
  tally(weigh) {
    const runs = [];
    for (const { steps, x, wide, first } of this.cells) {
      const sums = new Map();
      const add = (value, weight) => weight > 0 && value >= 0 && sums.set(value, (sums.get(value) ?? 0) + weight);
      steps.forEach((step) => weigh(step, add));
      const shares = [...sums].map(([value, sum]) => [value, sum / steps.length]).sort((a, b) => a[0] - b[0]);
      const last = runs.at(-1);
      const same = last?.shares.length === shares.length &&
        shares.every(([value, share], index) => value === last.shares[index][0] && share === last.shares[index][1]);
      if (same) last.wide += wide;
      else runs.push({ x, wide, shares, first });
    }
    return runs;
  }
}

// Stacks the shares of each run. A run of one value says what it is, as far as it has room.
function stack(pen, runs, height, colourOf, opacity, namesOf = () => []) {
  for (const { x, wide, shares } of runs) {
    let top = height;
    for (const [value, share] of shares) pen.box(x, (top -= share * height), wide, share * height, colourOf(value), opacity);
    if (wide < 9 || shares.length !== 1) continue;
    const from = Math.max(x, 0) + 2;
    const name = namesOf(shares[0][0], x + wide - from - 1).find((text) => widthOf(text) < x + wide - from);
    if (name) pen.text(name, from, height / 2 + 4);
  }
}

// A line wherever the commonest value changes, if there is room for one.
function part(pen, runs, height) {
  const leading = ({ shares }) => shares.reduce((best, one) => (one[1] > best[1] ? one : best), [NaN, 0.4])[0];
  const changes = runs.filter((run, index) => index && !Object.is(leading(run), leading(runs[index - 1]))).map(({ x }) => x);
  changes.forEach((x, index) => !(x - changes[index - 1] < 4) && pen.box(x, 0, 1, height, INK));
}

// One lane for each value, so that no reader depends on a colour.
function lanes(values, nameOf, colourOf, runsOf) {
  const places = new Map(values.map((value, place) => [value, place]));
  return {
    names: values.map(nameOf),
    height: LANE * values.length,
    paint(pen, scale) {
      values.forEach((_, place) => pen.box(0, LANE * (place + 1) - 1, scale.width, 1, "#e9ecf1"));
      for (const { x, wide, shares } of runsOf(scale)) {
        for (const [value, share] of shares) pen.box(x, LANE * places.get(value), wide, LANE - 1, colourOf(value), 0.25 + 0.75 * share);
      }
    },
  };
}

// A channel fills its row with whatever is in view.
function signalRow(study, channel, scale) {
  const [low, high] = study.extremes(channel, scale.first, scale.stop);
  const ends = [low, high].map((level) => Number(valueAt(study.signal, channel, level).toPrecision(4)));
  const y = (level) => (high > low ? 41 - (38 * (level - low)) / (high - low) : 22);
  return {
    names: [study.signal.names[channel], ...(low <= high ? [`max ${ends[1]}`, `min ${ends[0]}`] : [])],
    faint: true,
    height: 44,
    paint(pen) {
      const points = [];
      for (const { first, stop, x, wide } of scale.cells) {
        const [least, most] = study.extremes(channel, first, stop);
        if (least > most) points.push([NaN, NaN]);
        else if (stop - first > 1) pen.box(x, y(most) - 0.5, wide, y(least) - y(most) + 1, INK, 0.8);
        else {
          if (study.unbrokenAt(first)[0] === first) points.push([NaN, NaN]);
          points.push([scale.x(first + 0.5), y(least)]);
          if (wide > 7) pen.dot(...points.at(-1), 2, INK);
        }
        // Neighbouring pixels join, as a line's points would.
        if (stop - first > 1 && stop < study.steps) {
          const [from, to] = [stop - 1, stop].map((step) => y(study.channels[channel][step]));
          if (!Number.isNaN(from + to) && Math.abs(from - to) > 1) pen.box(x + wide - 1, Math.min(from, to), 1, Math.abs(from - to), INK, 0.8);
        }
      }
      curve(pen, points, () => INK, 1);
    },
  };
}

function filmRow({ media }) {
  const height = 48;
  const wide = (height * media.width) / media.height;
  return {
    names: ["frames"],
    height,
    paint(pen, scale) {
      const every = Math.ceil((wide + 1) / (scale.x(1) - scale.x(0)));
      for (let step = scale.first - (scale.first % every); step < scale.stop; step += every) {
        pen.picture(media.image, media.tile(step), [scale.x(step), 0, wide, height]);
      }
    },
  };
}

function levelRow({ name, policy, colours }, scale) {
  const runs = scale.tally((step, add) => add(policy[step], 1));
  return { names: [name], height: LANE, paint: (pen) => stack(pen, runs, LANE, (value) => colours[value], 0.5, (value) => [`${value}`]) };
}

function marksRow(notes) {
  return {
    names: ["your marks"],
    role: "marks",
    height: 24,
    paint(pen, scale) {
      pen.box(0, 0, scale.width, 24, "#f4f6f9");
      for (const { stretch, name } of notes.marks.filter((mark) => overlap(mark.stretch, [scale.first, scale.stop]))) {
        const [from, to] = stretch.map((step) => clamp(scale.x(step), 0, scale.width));
        pen.box(from, 2, Math.max(to - from, 2), 20, INK);
        pen.text(fitted(name, to - from - 6), from + 3, 16, "white");
      }
    },
  };
}

function rowsInView(study, notes, scale, withLanes) {
  const colourOf = (policy) => study.colours[policy];
  const labelOf = (label) => study.labels.names[label];
  const labelColour = (label) => study.labels.colours[label];
  function paintLabels(pen) {
    stack(pen, labels, 20, labelColour, 0.75, (label, room) => [legible(labelOf(label), room - 1)]);
    part(pen, labels, 20);
  }
  const policies = scale.tally((step, add) => add(study.policy[step], 1));
  const labels = study.labels && scale.tally((step, add) => add(study.label[step], 1));
  const chances = scale.tally((step, add) => {
    add(study.policy[step], study.sure[step] / 100);
    add(study.rival[step], study.rivalSure[step] / 100);
  });
  const policyNames = (policy, room) => [`${policy} ${legible(notes.title(policy), room - 20)}`, `${policy}`];
  return [
    marksRow(notes),
    { names: ["policy"], role: "policy", height: 26, paint: (pen) => stack(pen, policies, 26, colourOf, 0.5, policyNames) },
    { names: ["probability"], height: 26, paint: (pen) => stack(pen, chances, 26, colourOf, 0.85) },
    ...study.levels.map((level) => levelRow(level, scale)),
    labels && { names: ["label"], role: "label", height: 20, paint: paintLabels },
    study.media?.kind === "video" && filmRow(study),
    ...study.channels.map((_, channel) => signalRow(study, channel, scale)),
    withLanes && lanes(study.order, (policy) => notes.numbered(policy), colourOf, () => policies),
    withLanes && labels && lanes(range(study.labels.names.length), labelOf, labelColour, () => labels),
  ].filter(Boolean);
}
