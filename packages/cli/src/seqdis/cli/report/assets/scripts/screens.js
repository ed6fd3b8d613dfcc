// Keeps every clip of the page playing, to one clock.

const SECONDS_HELD = 0.5;

const screens = new Map();
const clock = { moving: !matchMedia("(prefers-reduced-motion: reduce)").matches, seconds: 0, speed: 1 };

// The reader's names replace this, on a page that has policies.
let nameOfPolicy = () => undefined;

class Screen {
  constructor(canvas, media) {
    const colour = canvas.dataset.colour ?? ACCENT;
    const policy = canvas.dataset.policy && Number(canvas.dataset.policy);
    Object.assign(this, { canvas, media, plays: media.plays, others: [], seen: false });
    this.clip = Number(canvas.dataset.clip);
    const [first, stop] = media.spans?.[this.clip] ?? [media.given, Infinity];
    this.colourAt = (step) => (step >= first && step < stop ? colour : media.spans ? FAINT : REAL);
    this.policyAt = (step) => (step >= first ? policy : undefined);
    this.columns = JSON.parse(canvas.dataset.columns);
    this.step = media.lengths[this.clip] - 1;
    show(canvas, (...where) => painters[media.kind](this, ...where));
  }

  get rows() {
    return this.media.rows(this.clip, this.step + 1);
  }

  // A bout ends as it turns into the next, so an example rests on its middle.
  get present() {
    const rests = !this.media.given && this.step === this.media.lengths[this.clip] - 1;
    return rests ? Math.floor(this.step / 2) : this.step;
  }

  // A row for each step of the clip, without the surroundings of an example.
  numbers() {
    const rows = this.media.rows(this.clip).slice(...(this.media.spans?.[this.clip] ?? []));
    const skipped = rows[0] - this.media.starts[this.clip];
    return rows.map((row, step) => {
      const policy = this.policyAt(skipped + step);
      const about = { ...this.columns, policy, name: nameOfPolicy(policy), step };
      if (step < this.media.given) about.kind = "Real";
      return { about, values: this.media.numbers(row) };
    });
  }

  draw() {
    repaint(this.canvas);
    this.drawn?.();
  }

  // Clips that are packed as one loop together, and each rests on its last step.
  advance() {
    const { pace, longest, lengths } = this.media;
    const due = Math.floor((clock.seconds * pace) % (longest + SECONDS_HELD * pace));
    const step = Math.min(due, lengths[this.clip] - 1);
    if (step === this.step) return;
    this.step = step;
    this.draw();
  }
}

const inView = new IntersectionObserver((entries) =>
  entries.forEach(({ target, isIntersecting }) => (screens.get(target).seen = isIntersecting)));

async function wireStage(stage) {
  const media = await Media.of(contentOf(stage));
  for (const canvas of stage.querySelectorAll("canvas")) {
    screens.set(canvas, new Screen(canvas, media));
    inView.observe(canvas);
  }
  for (const figure of stage.querySelectorAll(".saved")) {
    numberings.set(figure, () => {
      const rows = [...figure.querySelectorAll("canvas")].flatMap((canvas) => screens.get(canvas).numbers());
      const used = Object.keys(rows[0].about).filter((key) => rows.some(({ about }) => about[key] !== undefined));
      return [[...used, ...media.header], ...rows.map(({ about, values }) => [...used.map((key) => about[key]), ...values])];
    });
  }
}

function setMoving(value) {
  clock.moving = value;
  document.querySelectorAll(".pause").forEach((button) => (button.textContent = value ? "Pause" : "Play"));
}

function startClock() {
  const speeds = document.querySelectorAll(".speed");
  speeds.forEach((choice) => choice.addEventListener("change", () => {
    clock.speed = Number(choice.value);
    speeds.forEach((other) => (other.value = choice.value));
  }));
  document.querySelectorAll(".pause").forEach((button) => button.addEventListener("click", () => setMoving(!clock.moving)));
  document.querySelector("nav .row").hidden = ![...screens.values()].some((screen) => screen.plays);
  setMoving(clock.moving);
  let before = performance.now();
  requestAnimationFrame(function tick(now) {
    if (clock.moving) {
      clock.seconds += (clock.speed * Math.max(now - before, 0)) / 1000;
      screens.forEach((screen) => screen.plays && screen.seen && screen.advance());
    }
    before = now;
    requestAnimationFrame(tick);
  });
}
