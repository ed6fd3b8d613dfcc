// The reader's names, merges and marks, which the browser keeps from visit to visit.

const LONGEST_NAME = 64;

// The rule of policy_names.py, so that the commands accept what the page does.
function nameFault(name) {
  const bad = /^[+-]?\p{Nd}+$/u.test(name) || /[,:\x00-\x1f]/.test(name) || [...name].length > LONGEST_NAME;
  return bad ? `A name is not a number, has no comma or colon, and has at most ${LONGEST_NAME} characters.` : "";
}

const overlap = (one, other) => one && other && one[0] < other[1] && other[0] < one[1];

const placeOf = ({ sequence, start, end }) => JSON.stringify([sequence, start, end]);

// The `marks` are what the run was taught and what the reader added. The `examples` are those and
// the `typical` stretches on the cards. Each method that changes something returns why it cannot, or "".
class Notes {
  constructor(study, { keys, taught }, typical) {
    const placed = taught.map((example) => ({ ...example, stretch: study.stretchOf(example) }));
    Object.assign(this, { study, keys, typical, taught: placed, watchers: [], kept: true });
    this.read();
    // Another tab with the same data must not undo this one's work.
    addEventListener("storage", (event) => Object.values(keys).includes(event.key) && this.read());
  }

  read() {
    const { study } = this;
    let [stored, added] = [];
    try {
      [stored, added] = [this.keys.policies, this.keys.marks].map((key) => JSON.parse(localStorage.getItem(key)));
    } catch {
      this.kept = false;
    }
    const first = study.names.map((name, policy) => this.taught.find((example) => example.policy === policy)?.name ?? name);
    const { names = first, were = first, unique = [], groups = [], removed = [], withCards = true } = stored ?? {};
    // A name that the run has got since then is the newer one, unless this page's command gave it.
    this.names = study.names.map((name, policy) => ([were[policy], unique[policy]].includes(name) ? names[policy] : name));
    this.added = (added ?? []).map((mark) => ({ ...mark, stretch: study.stretchOf(mark) }));
    this.added.forEach((mark) => (mark.name = this.names[names.indexOf(mark.name)] || mark.name));
    Object.assign(this, { groups, removed, withCards });
    this.settle();
  }

  changed() {
    const { names, groups, removed, withCards } = this;
    const stored = { names, were: this.study.names, unique: this.uniqueNames(), groups, removed, withCards };
    try {
      localStorage.setItem(this.keys.policies, JSON.stringify(stored));
      localStorage.setItem(this.keys.marks, JSON.stringify(this.added.map(({ stretch, ...row }) => row)));
    } catch {
      this.kept = false;
    }
    this.settle();
    return "";
  }

  // Gives every example the present name of its policy. Where two meet, the first of these lists wins.
  settle() {
    const [shown, removed] = [this.names.map((_, policy) => this.nameOf(policy)), new Set(this.removed)];
    const clearOf = (others) => (one) => !others.some((other) => overlap(one.stretch, other.stretch) || placeOf(one) === placeOf(other));
    const taught = this.taught
      .filter((example) => !removed.has(placeOf(example)))
      .map((example) => ({ ...example, name: shown[example.policy] || example.name, origin: "taught" }));
    const added = this.added.filter(clearOf(taught)).map((mark) => {
      const name = shown.includes(mark.name) ? mark.name : shown[this.names.indexOf(mark.name)];
      return { ...mark, name: name || mark.name, origin: "your mark" };
    });
    this.marks = [...taught, ...added];
    const typical = (this.withCards ? this.typical : []).flatMap(({ policy, stretch }) => {
      const group = this.groupOf(policy);
      const name = shown[policy] || (group.length > 1 ? `merged ${group.join("+")}` : "");
      const needed = name && !this.taught.some((example) => example.policy === policy);
      return needed ? [{ ...this.study.example(stretch, name), stretch, origin: "the model's choice" }] : [];
    });
    this.examples = [...this.marks, ...typical.filter((example) => !removed.has(placeOf(example))).filter(clearOf(this.marks))];
    this.watchers.forEach((watcher) => watcher());
  }

  watch(watcher) {
    this.watchers.push(watcher);
    watcher();
  }

  groupOf(policy) {
    return this.groups.find((group) => group.includes(policy)) ?? [policy];
  }

  // Merged policies share the first name that one of them has. The others get theirs back when they part.
  nameOf(policy) {
    return this.groupOf(policy).map((member) => this.names[member]).find(Boolean) ?? "";
  }

  // A run's names differ, so those that are shared get a number, as in policy_names.py.
  uniqueNames() {
    const shown = this.names.map((_, policy) => this.nameOf(policy));
    const used = new Set(shown);
    return shown.map((name) => {
      if (!name || shown.indexOf(name) === shown.lastIndexOf(name)) return name;
      const stem = [...name].slice(0, LONGEST_NAME - 4).join("").trimEnd();
      const free = range(2 * shown.length).map((index) => `${stem} ${index + 1}`).find((each) => !used.has(each));
      used.add(free);
      return free;
    });
  }

  title(policy) {
    return this.nameOf(policy) || this.study.hints[policy];
  }

  numbered(policy) {
    return `${policy} ${this.title(policy)}`.trim();
  }

  // To give two policies one name is to merge them. Marks follow the name that they bear.
  rename(policy, name) {
    if (nameFault(name)) return nameFault(name);
    const [group, old] = [this.groupOf(policy), this.nameOf(policy)];
    const namesake = this.names.findIndex((_, other) => name && !group.includes(other) && this.nameOf(other) === name);
    if (namesake >= 0) return this.merge(policy, namesake);
    if (!name) group.forEach((member) => (this.names[member] = ""));
    else {
      this.names[group.find((member) => this.names[member]) ?? policy] = name;
      this.added.forEach((mark) => mark.name === old && (mark.name = name));
    }
    return this.changed();
  }

  merge(policy, other) {
    const joined = [...new Set([...this.groupOf(other), ...this.groupOf(policy)])];
    this.groups = [...this.groups.filter((group) => !joined.includes(group[0])), joined];
    return this.changed();
  }

  part(policy) {
    const [group, name] = [this.groupOf(policy), this.nameOf(policy)];
    const rest = group.filter((member) => member !== policy);
    this.groups = [...this.groups.filter((each) => each !== group), ...(rest.length > 1 ? [rest] : [])];
    // Several that stay together keep their name.
    if (rest.length > 1 && !this.nameOf(rest[0])) [this.names[rest[0]], this.names[policy]] = [name, ""];
    return this.changed();
  }

  // Marks of one name that overlap become one.
  mark(stretch, name) {
    if (!name || nameFault(name)) return nameFault(name) || "Give the selection a name.";
    const met = this.marks.filter((mark) => overlap(mark.stretch, stretch));
    const other = met.find((mark) => mark.name !== name);
    if (other) return `It overlaps the mark "${other.name}" from ${other.start} to ${other.end}. Remove that first.`;
    const ends = [...stretch, ...met.flatMap((mark) => mark.stretch)];
    const whole = [Math.min(...ends), Math.max(...ends)];
    met.forEach((mark) => this.discard(mark));
    this.added.push({ ...this.study.example(whole, name), stretch: whole });
    return this.changed();
  }

  discard(example) {
    this.added = this.added.filter((mark) => placeOf(mark) !== placeOf(example) && !overlap(mark.stretch, example.stretch));
    this.removed = [...this.removed, placeOf(example)];
  }

  remove(example) {
    this.discard(example);
    return this.changed();
  }

  forget() {
    Object.assign(this, { names: [...this.study.names], groups: [], added: [], removed: [] });
    return this.changed();
  }
}
