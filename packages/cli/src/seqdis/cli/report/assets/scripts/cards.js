// Naming and merging on the cards.

const stretchOfLink = ({ dataset }) => [Number(dataset.first), Number(dataset.first) + Number(dataset.size)];

function wireCard(card, study, notes, timeline) {
  const policy = Number(card.dataset.policy);
  const [name, merge, status] = [".name", ".merge", ".status"].map((part) => card.querySelector(part));
  name.addEventListener("change", () => {
    const fault = notes.rename(policy, name.value.trim());
    if (fault) tell(status, fault, true);
  });
  // The arrow keys change a closed list at once, so a choice by keyboard waits for Enter or for leaving.
  let browsing = false;
  function choose() {
    const { value } = merge;
    browsing = false;
    if (value === "apart") notes.part(policy);
    else if (value) notes.merge(policy, Number(value));
  }
  merge.addEventListener("keydown", ({ key }) => (key === "Enter" && merge.value ? choose() : (browsing = key !== "Enter")));
  merge.addEventListener("pointerdown", () => (browsing = false));
  merge.addEventListener("change", () => browsing || choose());
  merge.addEventListener("blur", choose);
  for (const link of card.querySelectorAll("a[data-first]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      timeline.open(stretchOfLink(link));
    });
  }
  notes.watch(() => {
    const group = notes.groupOf(policy);
    const partners = group.filter((member) => member !== policy);
    name.value = notes.nameOf(policy);
    merge.replaceChildren(
      new Option("Merge…", ""),
      ...(partners.length ? [new Option("Undo its merge", "apart")] : []),
      ...study.order.filter((other) => !group.includes(other)).map((other) => new Option(notes.numbered(other), other)),
    );
    tell(status, partners.length ? `Merged with ${partners.join(", ")}.` : "");
  });
}

function wireTitles(notes) {
  const titles = document.querySelectorAll("[data-title]");
  notes.watch(() => titles.forEach((title) => {
    const text = notes.title(Number(title.dataset.title));
    if (title.textContent !== text) title.textContent = text;
  }));
}
