// The recordings, end to end. A step is its index among all of them, and a stretch is [first, stop).

const BLOCK = 64;
const SECONDS_IN = { ms: 0.001, s: 1, sec: 1, min: 60, h: 3600 };

// Reads "1,300", "26,5 s" or "2:05" as [number, whether it is in seconds]. The number is NaN for anything else.
function typedNumber(text) {
  if (/^\d+(:[0-5]\d){1,2}(\.\d+)?$/.test(text)) return [text.split(":").reduce((sum, part) => 60 * sum + Number(part), 0), true];
  const [, digits, unit] = text.toLowerCase().match(/^(.*?)\s*(ms|s|sec|min|h)?$/);
  const grouped = /^[+-]?[1-9]\d{0,2}([,\s]\d{3})+(\.\d*)?$/.test(digits);
  const number = Number((grouped ? digits.replace(/[,\s]/g, "") : digits.replace(",", ".")) || NaN);
  return [number * (SECONDS_IN[unit] ?? 1), Boolean(unit)];
}

class Study {
  static async of(content) {
    const study = Object.assign(new Study(), content);
    const { times, labels, signal, media } = content;
    [study.policy, study.sure, study.rival, study.rivalSure] = await unpacked(content.path);
    study.steps = study.policy.length;
    study.starts = [0];
    for (const length of (await unpacked(content.lengths))[0]) study.starts.push(study.starts.at(-1) + length);
    study.breaks = [...(await unpacked(content.breaks))[0], study.steps];
    if (times.ticks) [study.ticks] = await unpacked(times.ticks);
    else study.texts = await unpackedLines(times.texts);
    if (labels) study.label = (await unpacked(labels.values))[0].map((index) => (index < 0 ? NaN : index));
    for (const level of study.levels) [level.policy] = await unpacked(level.values);
    study.channels = await unpacked(signal.values);
    study.blocks = study.channels.map((values) => {
      const ends = range(Math.floor(study.steps / BLOCK)).map((block) => widened([Infinity, -Infinity], values, block * BLOCK, (block + 1) * BLOCK));
      return Float64Array.from(ends.flat());
    });
    study.media = media && (await Media.of(media));
    return study;
  }

  recordingAt(step) {
    return firstWhere(0, this.starts.length, (index) => this.starts[index] > step) - 1;
  }

  recording(index) {
    return this.starts.slice(index, index + 2);
  }

  unbrokenAt(step) {
    const next = firstWhere(0, this.breaks.length, (index) => this.breaks[index] > step);
    return this.breaks.slice(next - 1, next + 1);
  }

  // The stretch around a step in which a column keeps its value.
  runAt(column, step) {
    const [low, high] = this.unbrokenAt(step);
    let [first, stop] = [step, step + 1];
    while (first > low && Object.is(column[first - 1], column[step])) first--;
    while (stop < high && Object.is(column[stop], column[step])) stop++;
    return [first, stop];
  }

  // The lowest and the highest level of a channel. Whole blocks are looked up, which keeps it quick.
  extremes(channel, first, stop) {
    const [values, ends] = [this.channels[channel], [Infinity, -Infinity]];
    const [from, to] = [Math.ceil(first / BLOCK), Math.floor(stop / BLOCK)];
    if (from >= to) return widened(ends, values, first, stop);
    widened(ends, values, first, from * BLOCK);
    widened(ends, this.blocks[channel], 2 * from, 2 * to);
    return widened(ends, values, to * BLOCK, stop);
  }

  tickText(ticks) {
    const text = (ticks / 10 ** this.times.decimals).toFixed(this.times.decimals);
    return text.includes(".") ? text.replace(/\.?0+$/, "") : text;
  }

  // A step's time as the user's tables spell it.
  time(step) {
    return this.ticks ? this.tickText(this.ticks[step]) : this.texts[step];
  }

  // The step of a recording that is nearest to a time, next after a date, or whose text begins so. Otherwise -1.
  stepAt(recording, time) {
    const [first, stop] = this.recording(recording);
    if (this.times.dates) {
      const step = firstWhere(first, stop, (index) => this.texts[index] >= time);
      return step < stop && (step > first || this.texts[first].startsWith(time)) ? step : -1;
    }
    if (this.texts) {
      const own = this.texts.slice(first, stop);
      const index = own.includes(time) ? own.indexOf(time) : own.findIndex((text) => text.startsWith(time));
      return index < 0 ? -1 : first + index;
    }
    const wanted = Math.round(Number(time) * 10 ** this.times.decimals);
    if (!(wanted >= this.ticks[first] && wanted <= this.ticks[stop - 1])) return -1;
    const after = firstWhere(first, stop, (step) => this.ticks[step] >= wanted);
    return after > first && wanted - this.ticks[after - 1] < this.ticks[after] - wanted ? after - 1 : after;
  }

  // What the reader typed, as a time of the recording near `step`. Null if it is none.
  typedTime(text, step) {
    if (this.texts) return this.times.dates ? typedDate(text, this.time(step)) : text;
    const [number, inSeconds] = typedNumber(text);
    const time = inSeconds ? number * (this.times.perSecond ?? NaN) : number;
    return Number.isNaN(time) ? null : time;
  }

  // Whether the times count something else than seconds, at a known rate.
  get converts() {
    return (this.times.perSecond ?? 1) !== 1;
  }

  seconds(step) {
    return this.ticks[step] / 10 ** this.times.decimals / this.times.perSecond;
  }

  secondsText(step) {
    return `${Number(this.seconds(step).toFixed(clamp(Math.ceil(Math.log10(this.rate)), 0, 9)))} s`;
  }

  told(step) {
    return this.times.unit ? `${this.time(step)} ${this.times.unit}` : this.time(step);
  }

  toldStretch([first, stop]) {
    const steps = `${(stop - first).toLocaleString("en")} step${stop - first > 1 ? "s" : ""}`;
    const seconds = this.rate ? `, ${Number(((stop - first) / this.rate).toPrecision(4))} s` : "";
    return `${this.time(first)} to ${this.told(stop - 1)} (${steps}${seconds})`;
  }

  // A stretch as a row of the examples table.
  example([first, stop], name) {
    return { sequence: this.ids[this.recordingAt(first)], start: this.time(first), end: this.time(stop - 1), name };
  }

  // The stretch of such a row, or null if the page does not hold it.
  stretchOf({ sequence, start, end }) {
    const recording = this.ids.indexOf(sequence);
    const [first, last] = [start, end].map((time) => (recording < 0 ? -1 : this.stepAt(recording, time)));
    return first < 0 || last < first ? null : [first, last + 1];
  }
}

function widened(ends, values, first, stop) {
  for (let index = first; index < stop; index++) {
    const value = values[index];
    if (value < ends[0] && value > -Infinity) ends[0] = value;
    if (value > ends[1] && value < Infinity) ends[1] = value;
  }
  return ends;
}
