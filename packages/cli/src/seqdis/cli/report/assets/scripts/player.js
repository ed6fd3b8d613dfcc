// The controls that choose among packed clips: the player's, and the sliders.

// After Back, a browser puts the reader's choices into the controls, and fires no event at them.
function nowAndOnReturn(follow) {
  addEventListener("pageshow", follow);
  follow();
}

function wirePlayer(stage) {
  const screen = screens.get(stage.querySelector("canvas"));
  const { media } = screen;
  const [form, scrubber] = [stage.querySelector("form"), stage.querySelector("[type=range]")];
  const [, ...blocks] = stage.querySelectorAll(".schedule span");
  const fields = [...form.querySelectorAll(".stretch")];
  let [stretches, steps, times] = [[], 0, []];
  const stretchAt = (step) => stretches[Math.floor((step - media.given) / steps)]?.dataset;

  function choose() {
    const [context, ...chosen] = form.querySelectorAll(":checked");
    const choices = fields[0].elements.length;
    stretches = chosen.slice(0, Number(context.dataset.turns));
    times = JSON.parse(context.dataset.times);
    steps = (media.longest - media.given) / stretches.length;
    screen.clip = Number(context.dataset.first) + stretches.reduce((plan, input) => plan * choices + +input.value, 0);
    chosen.forEach(({ dataset }, index) => {
      const first = media.given + index * steps;
      fields[index].hidden = blocks[index].hidden = index >= stretches.length;
      fields[index].querySelector("legend").textContent = `Policy from ${times[first]} to ${times[first + steps - 1]}`;
      blocks[index].textContent = dataset.policy;
      blocks[index].style.cssText = `flex: ${steps}; --colour: ${dataset.colour}`;
    });
    const schedule = stretches.map(({ dataset }) => `${dataset.policy}:${steps}`);
    form.querySelector(".flag").textContent = `${context.dataset.command} --policy ${schedule}`;
    screen.columns = { context: context.dataset.origin, kind: "Generated" };
    screen.draw();
  }

  screen.plays = true;
  screen.colourAt = (step) => stretchAt(step)?.colour ?? REAL;
  screen.policyAt = (step) => stretchAt(step)?.policy;
  screen.drawn = () => {
    const stretch = stretchAt(screen.step);
    scrubber.value = screen.step;
    stage.querySelector("output").value = `At ${times[screen.step]}: ${stretch ? `policy ${stretch.policy}` : "real"}`;
  };
  form.addEventListener("change", () => {
    if (clock.moving) clock.seconds = 0;
    choose();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  scrubber.addEventListener("input", () => {
    setMoving(false);
    screen.step = scrubber.valueAsNumber;
    clock.seconds = screen.step / media.pace;
    screen.draw();
  });
  nowAndOnReturn(choose);
}

function wireSlider(card) {
  const screen = screens.get(card.querySelector("canvas"));
  const [slider, first] = [card.querySelector("input"), Number(card.dataset.first)];
  const settings = card.dataset.settings.split(" ").map((value) => Number(value).toFixed(2));
  screen.others = settings.map((_, index) => screen.media.rows(first + index));

  function slide() {
    screen.clip = first + slider.valueAsNumber;
    screen.columns.value = Number(settings[slider.valueAsNumber]);
    card.querySelector("output").value = settings[slider.valueAsNumber];
    slider.setAttribute("aria-valuetext", settings[slider.valueAsNumber]);
    screen.draw();
  }

  slider.addEventListener("input", slide);
  nowAndOnReturn(slide);
}
