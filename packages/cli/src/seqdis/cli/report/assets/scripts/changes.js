// The reader's notes as the examples table, and as commands.

// The rule of shell.py.
function shellWord(word, windows) {
  if (windows) return /^[\w+=:./\\-]+$/.test(word) ? word : `"${word.replace(/[$`\u201c-\u201e]/g, "`$&").replaceAll('"', '""')}"`;
  return /^(?!=)[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

function commandsOf(study, notes, { run, data, out, windows }) {
  const naming = (folder, wanted, stored) => {
    const words = wanted.flatMap((name, policy) => (name === stored[policy] ? [] : [shellWord(`${policy}=${name}`, windows)]));
    return words.length ? [`seqdis name ${folder} ${words.join(" ")}`] : [];
  };
  // A merge puts each group at its lowest number, closes the gaps, and joins the stored names.
  const merged = study.names
    .map((_, policy) => [...notes.groupOf(policy)].sort((a, b) => a - b))
    .filter((group, policy) => group[0] === policy);
  const merges = merged.filter((group) => group.length > 1).map((group) => `--merge ${group}`);
  const inherited = merged.map((group) => group.map((policy) => study.names[policy]).filter(Boolean).join("+"));
  const renaming = naming(out, merged.map(([policy]) => notes.nameOf(policy)), inherited);
  const forget = notes.taught.length ? " --forget" : "";
  return {
    examples: notes.examples.length && `seqdis refine ${run}${data} --examples examples.csv${forget} --out ${out}`,
    name: naming(run, notes.uniqueNames(), study.names)[0],
    merge: merges.length && [`seqdis refine ${run}${data} ${merges.join(" ")} --out ${out}`, ...renaming].join(" && "),
  };
}

function listExamples(list, notes, timeline) {
  list.hidden = !notes.examples.length;
  const body = list.querySelector("tbody");
  body.replaceChildren();
  for (const example of notes.examples) {
    const row = body.insertRow();
    ["name", "sequence", "start", "end", "origin"].forEach((column) => (row.insertCell().textContent = example[column]));
    const button = (textContent, onclick, disabled = false) =>
      Object.assign(document.createElement("button"), { type: "button", textContent, onclick, disabled });
    const remove = () => {
      notes.remove(example);
      list.focus();
    };
    row.insertCell().append(button("Show", ({ target }) => timeline.open(example.stretch, target), !example.stretch), button("Remove", remove));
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
    download("examples.csv", csvFile([columns, ...notes.examples.map((row) => columns.map((column) => row[column]))]));
  });
  forget.addEventListener("click", () => confirm("Forget this page's names and merges, and all marks in this data?") && notes.forget());
  notes.watch(() => {
    const [examples, commands] = [notes.examples, commandsOf(study, notes, content)];
    const counts = new Map();
    examples.forEach(({ name }) => counts.set(name, (counts.get(name) ?? 0) + 1));
    const names = new Set([...counts.keys(), ...notes.names.filter(Boolean), ...(study.labels?.names ?? [])]);
    root.querySelector("datalist").replaceChildren(...[...names].map((name) => new Option(name)));
    listExamples(root.querySelector(".marks"), notes, timeline);
    withCards.checked = notes.withCards;
    fetch.disabled = !examples.length;
    forget.disabled = !(notes.added.length || notes.removed.length || commands.name || commands.merge);
    root.querySelector(".nothing").hidden = !forget.disabled || examples.length > 0;
    root.querySelector(".unsaved").hidden = notes.kept;
    tell(status, examples.length ? `Examples: ${[...counts].map(([name, count]) => `${name} × ${count}`).join(", ")}` : "");
    for (const block of root.querySelectorAll(".command")) {
      block.hidden = !commands[block.dataset.command];
      block.querySelector("code").textContent = commands[block.dataset.command] || "";
      block.querySelector("button").textContent = "Copy";
    }
  });
}
