// The reader's notes as the examples table, and as commands.

// The rule of shell.py.
function shellWord(word, windows) {
  if (windows) return /^[\w+=:./\\-]+$/.test(word) ? word : `"${word.replaceAll('"', '""')}"`;
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

// The marks come first. An example of a card gives way to any mark that it meets.
function examplesOf(study, notes) {
  const links = notes.withCards ? [...document.querySelectorAll(".cards a[data-first]")] : [];
  const fromCards = links.flatMap((link) => {
    const [policy, stretch] = [Number(link.closest("article").dataset.policy), stretchOfLink(link)];
    const group = notes.groupOf(policy);
    const name = notes.nameOf(policy) || (group.length > 1 ? `merged ${group.join("+")}` : "");
    return name && !notes.marks.some((mark) => overlap(mark.stretch, stretch)) ? [study.example(stretch, name)] : [];
  });
  return [...notes.marks, ...fromCards];
}

function commandsOf(study, notes, { run, data, out, windows }) {
  const names = notes.names.flatMap((name, policy) => (name === study.names[policy] ? [] : [shellWord(`${policy}=${name}`, windows)]));
  const merges = notes.groups.map((group) => `--merge ${[...group].sort((a, b) => a - b)}`);
  return {
    examples: examplesOf(study, notes).length && `seqdis refine ${run}${data} --examples examples.csv --out ${out}`,
    name: names.length && `seqdis name ${run} ${names.join(" ")}`,
    merge: merges.length && `seqdis refine ${run}${data} ${merges.join(" ")} --out ${out}`,
  };
}

function listMarks(list, notes, timeline) {
  list.hidden = !notes.marks.length;
  const body = list.querySelector("tbody");
  body.replaceChildren();
  for (const mark of notes.marks) {
    const row = body.insertRow();
    [mark.name, mark.sequence, mark.start, mark.end].forEach((text) => (row.insertCell().textContent = text));
    const button = (textContent, onclick, disabled = false) =>
      Object.assign(document.createElement("button"), { type: "button", textContent, onclick, disabled });
    const remove = () => {
      notes.unmark(mark);
      list.focus();
    };
    row.insertCell().append(button("Show", () => timeline.open(mark.stretch), !mark.stretch), button("Remove", remove));
  }
}

function wireChanges(root, study, notes, timeline) {
  const content = contentOf(root);
  const [withCards, fetch, forget, status] = [".with-cards", ".download", ".forget", ".status"].map((part) => root.querySelector(part));
  withCards.addEventListener("change", () => {
    notes.withCards = withCards.checked;
    notes.changed();
  });
  fetch.addEventListener("click", () => {
    const columns = ["sequence", "start", "end", "name"];
    download("examples.csv", csvFile([columns, ...examplesOf(study, notes).map((row) => columns.map((column) => row[column]))]));
  });
  forget.addEventListener("click", () => confirm("Forget this page's names and merges, and all marks in this data?") && notes.forget());
  for (const button of root.querySelectorAll(".command button")) {
    button.addEventListener("click", async () => {
      button.textContent = (await copy(button.parentNode.querySelector("code"))) ? "Copied" : "Selected";
    });
  }
  notes.watch(() => {
    const [examples, commands] = [examplesOf(study, notes), commandsOf(study, notes, content)];
    const counts = new Map();
    examples.forEach(({ name }) => counts.set(name, (counts.get(name) ?? 0) + 1));
    const names = new Set([...counts.keys(), ...notes.names.filter(Boolean), ...(study.labels?.names ?? [])]);
    root.querySelector("datalist").replaceChildren(...[...names].map((name) => new Option(name)));
    listMarks(root.querySelector(".marks"), notes, timeline);
    withCards.checked = notes.withCards;
    fetch.disabled = !examples.length;
    forget.disabled = !(notes.marks.length || commands.name || commands.merge);
    root.querySelector(".nothing").hidden = !forget.disabled;
    root.querySelector(".unsaved").hidden = notes.kept;
    tell(status, examples.length ? `Examples: ${[...counts].map(([name, count]) => `${name} × ${count}`).join(", ")}` : "");
    for (const block of root.querySelectorAll(".command")) {
      block.hidden = !commands[block.dataset.command];
      block.querySelector("code").textContent = commands[block.dataset.command] || "";
      block.querySelector("button").textContent = "Copy";
    }
  });
}
