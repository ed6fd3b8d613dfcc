// Naming and merging on the cards.

const stretchOfLink = ({ dataset }) => [Number(dataset.first), Number(dataset.first) + Number(dataset.size)];

function wireCard(card, study, notes, timeline) {
  const policy = Number(card.dataset.policy);
  const [name, merge, confirm, undo, status] = [".name", ".merge", ".confirm", ".undo", ".status"].map((part) => card.querySelector(part));
  function rename() {
    const fault = name.value.trim() !== notes.nameOf(policy) && notes.rename(policy, name.value.trim());
    if (fault) tell(status, fault, true);
  }
  name.addEventListener("change", rename);
  name.addEventListener("keydown", ({ key }) => key === "Escape" && (name.value = notes.nameOf(policy)));
  // A reload or a closed tab does not leave the field first.
  addEventListener("pagehide", () => document.activeElement === name && rename());
  // A list takes the entry under the arrow keys even on Escape, so it only proposes, and a button merges.
  const propose = () => (confirm.hidden = !merge.value);
  merge.addEventListener("change", propose);
  card.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") merge.value = "";
    propose();
  });
  confirm.addEventListener("click", () => {
    notes.merge(policy, Number(merge.value));
    merge.focus();
  });
  undo.addEventListener("click", () => {
    notes.part(policy);
    merge.focus();
  });
  for (const link of card.querySelectorAll("a[data-first]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      timeline.open(stretchOfLink(link), link);
    });
  }
  notes.watch(() => {
    const group = notes.groupOf(policy);
    const partners = group.filter((member) => member !== policy);
    name.value = notes.nameOf(policy);
    merge.replaceChildren(
      new Option("Merge with…", ""),
      ...study.order.filter((other) => !group.includes(other)).map((other) => new Option(notes.numbered(other), other)),
    );
    propose();
    undo.hidden = !partners.length;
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
