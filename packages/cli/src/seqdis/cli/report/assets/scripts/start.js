// Wires up whatever the page holds.

async function wireClips() {
  await Promise.all([...document.querySelectorAll(".stage")].map(wireStage));
  document.querySelectorAll(".stage.player").forEach(wirePlayer);
  document.querySelectorAll(".stage.sliders article").forEach(wireSlider);
  startClock();
}

async function wireStudy() {
  const [root, changes] = [".timeline", ".changes"].map((name) => document.querySelector(name));
  if (!root || !changes) return;
  const study = await Study.of(contentOf(root));
  const typical = [...document.querySelectorAll(".cards a[data-first]")]
    .map((link) => ({ policy: Number(link.closest("article").dataset.policy), stretch: stretchOfLink(link) }));
  const notes = new Notes(study, contentOf(changes), typical);
  nameOfPolicy = (policy) => notes.nameOf(policy) || undefined;
  const timeline = new Timeline(root, study, notes);
  document.querySelectorAll(".cards .name").forEach((name) => wireCard(name.closest("article"), study, notes, timeline));
  wireTitles(notes);
  wireChanges(changes, study, notes, timeline);
}

wireBar(document.querySelector("nav"));
document.querySelectorAll(".scrolls, .wide").forEach(wireScrolling);
document.querySelectorAll(".copyable").forEach(wireCopying);
document.querySelectorAll(".save").forEach(wireSaving);
Promise.all([wireClips(), wireStudy()]).finally(() => document.querySelector("main").removeAttribute("aria-busy"));
