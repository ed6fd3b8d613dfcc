// Draws every canvas from the reel of its stage. reels.py says what a reel holds.
"use strict";

const INK = "#1c2330";
const REAL = "#8a93a3";
const FAINT = "#c9cfd9";
const LEVELS = 1000;
const SECONDS_HELD = 0.5;

let moving = !matchMedia("(prefers-reduced-motion: reduce)").matches;
let seconds = 0;
const screens = new Map();

class Reel {
  constructor(stage) {
    Object.assign(this, { given: 0 }, JSON.parse(stage.querySelector("script").textContent));
    let total = 0;
    this.starts = this.lengths.map((length) => (total += length) - length);
    this.longest = Math.max(...this.lengths);
    this.plays = this.kind === "video" || this.kind === "pose";
    if (this.kind === "video") {
      this.image = new Image();
      this.image.onload = () => screens.forEach((screen) => screen.reel === this && screen.draw());
      this.image.src = this.picture;
    }
  }

  steps(clip) {
    return this.values.slice(this.starts[clip], this.starts[clip] + this.lengths[clip]);
  }
}

// A line through points [x, y], of which missing ones are null. Each piece has its end's colour.
function line(pen, points, colourAt, width) {
  pen.lineWidth = width;
  pen.lineCap = pen.lineJoin = "round";
  for (let first = 0; first < points.length; ) {
    const colour = colourAt(first);
    let next = first;
    pen.beginPath();
    if (points[first - 1]) pen.moveTo(...points[first - 1]);
    for (; points[next] && colourAt(next) === colour; next++) {
      pen.lineTo(...points[next]);
      if (!points[next + 1]) pen.lineTo(points[next][0] + 0.1, points[next][1]);
    }
    pen.strokeStyle = colour;
    pen.stroke();
    first = Math.max(next, first + 1);
  }
}

function dot(pen, point, radius, colour) {
  if (!point) return;
  pen.beginPath();
  pen.arc(...point, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

const painters = {
  video({ reel, clip, step, colourAt }, pen, width, height) {
    if (!reel.image.complete) return;
    const frame = reel.starts[clip] + step;
    const left = (frame % reel.across) * reel.width;
    const top = Math.floor(frame / reel.across) * reel.height;
    pen.imageSmoothingEnabled = width < 2 * reel.width;
    pen.drawImage(reel.image, left, top, reel.width, reel.height, 0, 0, width, height);
    if (step < reel.given) {
      pen.strokeStyle = colourAt(step);
      pen.lineWidth = width / 14;
      pen.strokeRect(0, 0, width, height);
    }
  },

  curves({ reel, clip, step, colourAt, others }, pen, width, height) {
    const lane = (height - 8) / reel.channels.length;
    const named = width > 200;
    reel.channels.forEach((name, channel) => {
      const top = 4 + channel * lane;
      const points = (shown) =>
        reel.steps(shown).map((values, index) => values[channel] === null ? null : [
          6 + ((width - 12) * index) / Math.max(reel.longest - 1, 1),
          top + lane * (0.94 - (0.88 * values[channel]) / LEVELS),
        ]);
      others.forEach((other) => line(pen, points(other), () => FAINT, 1));
      line(pen, points(clip).slice(0, step + 1), colourAt, named ? 2 : 1.4);
      if (!named) return;
      pen.font = "11px sans-serif";
      pen.fillStyle = INK;
      pen.fillText(name, 6, top + 10);
    });
  },

  path({ reel, clip, step, colourAt, others }, pen, width, height) {
    // A slider's own paths fill its picture, however little its latent moves them.
    const all = others.flatMap((other) => reel.steps(other));
    const [across, up] = [0, 1].map((axis) => {
      const levels = all.length ? all.map((values) => values[axis]) : [0, LEVELS];
      const [low, high] = [Math.min(...levels), Math.max(...levels)];
      return (level) => (0.86 * (level - (low + high) / 2)) / Math.max(high - low, LEVELS / 4);
    });
    const points = (shown) =>
      reel.steps(shown).map(([x, y]) =>
        x === null || y === null ? null : [width * (0.5 + across(x)), height * (0.5 - up(y))]);
    others.forEach((other) => line(pen, points(other), () => FAINT, 1));
    const own = points(clip).slice(0, step + 1);
    line(pen, own, colourAt, width > 200 ? 2.6 : 1.8);
    dot(pen, own.findLast(Boolean), 4, colourAt(step));
  },

  pose({ reel, clip, step, colourAt }, pen, width, height) {
    const steps = reel.steps(clip).slice(0, step + 1);
    const [x, y] = steps.findLast((values) => values[0] !== null) ?? [0, 0];
    const scale = width / (3.2 * reel.reach * LEVELS);
    const place = (across, down) =>
      across === null ? null : [width / 2 + (across - x) * scale, height / 2 + (down - y) * scale];
    const spacing = LEVELS / 2;
    const count = Math.min(8, Math.ceil(width / scale / spacing / 2) + 1);
    const [column, row] = [Math.round(x / spacing), Math.round(y / spacing)];
    for (let i = -count; i <= count; i++) {
      for (let j = -count; j <= count; j++) {
        dot(pen, place((column + i) * spacing, (row + j) * spacing), 1.5, FAINT);
      }
    }
    const size = Math.max(2.5, width / 48);
    pen.globalAlpha = 0.4;
    line(pen, steps.map((values) => place(values[0], values[1])), colourAt, size / 2);
    pen.globalAlpha = 1;
    const points = [];
    for (let index = 2; index < steps[step].length; index += 2) {
      points.push(place(steps[step][index], steps[step][index + 1]));
    }
    reel.bones.forEach(([a, b]) => line(pen, [points[a], points[b]], () => REAL, size / 2));
    points.forEach((point, index) => dot(pen, point, index ? size : 1.7 * size, colourAt(step)));
  },
};

class Screen {
  constructor(canvas, reel) {
    const colour = canvas.dataset.colour ?? INK;
    Object.assign(this, { canvas, reel, plays: reel.plays, others: [], seen: false });
    this.clip = Number(canvas.dataset.clip);
    const [first, stop] = reel.spans?.[this.clip] ?? [reel.given, Infinity];
    this.colourAt = (step) => (step >= first && step < stop ? colour : reel.spans ? FAINT : REAL);
    this.step = reel.lengths[this.clip] - 1;
  }

  draw() {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    painters[this.reel.kind](this, pen, width, height);
    this.drawn?.();
  }

  // Clips of a reel loop together, and each rests on its last step.
  advance() {
    const { pace, longest, lengths } = this.reel;
    const due = Math.floor((seconds * pace) % (longest + SECONDS_HELD * pace));
    const step = Math.min(due, lengths[this.clip] - 1);
    if (step === this.step) return;
    this.step = step;
    this.draw();
  }
}

const pauseButtons = [document.getElementById("motion")];

function setMoving(value) {
  moving = value;
  pauseButtons.forEach((button) => (button.textContent = moving ? "Pause" : "Play"));
}

function wirePlayer(stage) {
  const screen = screens.get(stage.querySelector("canvas"));
  const { reel } = screen;
  const [form, scrubber] = [stage.querySelector("form"), stage.querySelector("[type=range]")];
  const [, ...blocks] = stage.querySelectorAll(".schedule span");
  const steps = (reel.longest - reel.given) / blocks.length;
  let stretches = [];
  const stretchAt = (step) => stretches[Math.floor((step - reel.given) / steps)]?.dataset;

  function choose() {
    const [context, ...chosen] = form.querySelectorAll(":checked");
    const choices = form.elements["stretch-0"].length;
    stretches = chosen;
    screen.clip = chosen.reduce((clip, input) => clip * choices + +input.value, +context.value);
    chosen.forEach(({ dataset }, index) => {
      blocks[index].textContent = dataset.policy;
      blocks[index].style.setProperty("--colour", dataset.colour);
    });
    const schedule = chosen.map(({ dataset }) => `${dataset.policy}:${steps}`);
    form.querySelector(".flag").textContent = `--context ${reel.given} --policy ${schedule}`;
    screen.draw();
  }

  screen.plays = true;
  screen.colourAt = (step) => stretchAt(step)?.colour ?? REAL;
  screen.drawn = () => {
    const stretch = stretchAt(screen.step);
    scrubber.value = screen.step;
    stage.querySelector("output").value =
      `Step ${screen.step + 1}: ${stretch ? `policy ${stretch.policy}` : "real"}`;
  };
  form.addEventListener("change", () => {
    if (moving) seconds = 0;
    choose();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  scrubber.addEventListener("input", () => {
    setMoving(false);
    screen.step = scrubber.valueAsNumber;
    seconds = screen.step / reel.pace;
    screen.draw();
  });
  pauseButtons.push(stage.querySelector("button"));
  choose();
}

function wireSlider(card) {
  const screen = screens.get(card.querySelector("canvas"));
  const [slider, first] = [card.querySelector("input"), Number(card.dataset.first)];
  const settings = card.dataset.settings.split(" ").map((value) => Number(value).toFixed(2));
  screen.others = settings.map((_, index) => first + index);

  function slide() {
    screen.clip = first + slider.valueAsNumber;
    card.querySelector("output").value = settings[slider.valueAsNumber];
    slider.setAttribute("aria-valuetext", settings[slider.valueAsNumber]);
    screen.draw();
  }

  slider.addEventListener("input", slide);
  slide();
}

const resized = new ResizeObserver((entries) =>
  entries.forEach(({ target }) => screens.get(target).draw()));
const inView = new IntersectionObserver((entries) =>
  entries.forEach(({ target, isIntersecting }) => (screens.get(target).seen = isIntersecting)));

for (const stage of document.querySelectorAll(".stage")) {
  const reel = new Reel(stage);
  for (const canvas of stage.querySelectorAll("canvas")) {
    screens.set(canvas, new Screen(canvas, reel));
    resized.observe(canvas);
    inView.observe(canvas);
  }
}
document.querySelectorAll(".stage.player").forEach(wirePlayer);
document.querySelectorAll(".stage.sliders article").forEach(wireSlider);
pauseButtons.forEach((button) => button.addEventListener("click", () => setMoving(!moving)));
pauseButtons[0].hidden = ![...screens.values()].some((screen) => screen.plays);
setMoving(moving);

let before = performance.now();
requestAnimationFrame(function tick(now) {
  if (moving) {
    seconds += Math.max(now - before, 0) / 1000;
    screens.forEach((screen) => screen.plays && screen.seen && screen.advance());
  }
  before = now;
  requestAnimationFrame(tick);
});
