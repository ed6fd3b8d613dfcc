// The reader's names, merges and marks, which the browser keeps from visit to visit.

const LONGEST_NAME = 64;

// The rule of policy_names.py, so that the commands accept what the page does.
function nameFault(name) {
  const bad = /^[+-]?\p{Nd}+$/u.test(name) || /[,:\x00-\x1f]/.test(name) || [...name].length > LONGEST_NAME;
  return bad ? `A name is not a number, has no comma or colon, and has at most ${LONGEST_NAME} characters.` : "";
}

const overlap = (one, other) => one && other && one[0] < other[1] && other[0] < one[1];

// Each method that changes something returns why it cannot, or "".
class Notes {
  constructor(study, keys) {
    Object.assign(this, { study, keys, watchers: [], kept: true });
    this.read();
    // Another tab with the same data must not undo this one's work.
    addEventListener("storage", (event) => {
      if (!Object.values(keys).includes(event.key)) return;
      this.read();
      this.watchers.forEach((watcher) => watcher());
    });
  }

  read() {
    const { study } = this;
    let [stored, marks] = [];
    try {
      [stored, marks] = [this.keys.policies, this.keys.marks].map((key) => JSON.parse(localStorage.getItem(key)));
    } catch {
      this.kept = false;
    }
    const { names = [], were = [], groups = [], withCards = true } = stored ?? {};
    // A name that the run has got since then is the newer one.
    this.names = study.names.map((name, policy) => (were[policy] === name ? names[policy] : name));
    this.marks = (marks ?? []).map((mark) => ({ ...mark, stretch: study.stretchOf(mark) }));
    Object.assign(this, { groups, withCards });
  }

  changed() {
    const { names, groups, withCards } = this;
    const marks = this.marks.map(({ stretch, ...row }) => row);
    try {
      localStorage.setItem(this.keys.policies, JSON.stringify({ names, were: this.study.names, groups, withCards }));
      localStorage.setItem(this.keys.marks, JSON.stringify(marks));
    } catch {
      this.kept = false;
    }
    this.watchers.forEach((watcher) => watcher());
    return "";
  }

  watch(watcher) {
    this.watchers.push(watcher);
    watcher();
  }

  groupOf(policy) {
    return this.groups.find((group) => group.includes(policy)) ?? [policy];
  }

  // Merged policies share the first name that one of them has.
  nameOf(policy) {
    return this.groupOf(policy).map((member) => this.names[member]).find(Boolean) ?? "";
  }

  title(policy) {
    return this.nameOf(policy) || this.study.hints[policy];
  }

  numbered(policy) {
    return `${policy} ${this.title(policy)}`.trim();
  }

  // To give two policies one name is to merge them.
  rename(policy, name) {
    if (nameFault(name)) return nameFault(name);
    this.groupOf(policy).forEach((member) => (this.names[member] = ""));
    const namesake = name ? this.names.indexOf(name) : -1;
    if (namesake < 0) this.names[policy] = name;
    else {
      [...this.groupOf(namesake)].forEach((member) => member !== namesake && (this.names[member] = ""));
      return this.merge(policy, namesake);
    }
    return this.changed();
  }

  merge(policy, other) {
    const joined = [...new Set([...this.groupOf(other), ...this.groupOf(policy)])];
    this.groups = [...this.groups.filter((group) => !joined.includes(group[0])), joined];
    return this.changed();
  }

  part(policy) {
    this.groups = this.groups.map((group) => group.filter((member) => member !== policy)).filter((group) => group.length > 1);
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
    this.marks = [...this.marks.filter((mark) => !met.includes(mark)), { ...this.study.example(whole, name), stretch: whole }];
    return this.changed();
  }

  unmark(mark) {
    this.marks = this.marks.filter((other) => other !== mark);
    return this.changed();
  }

  forget() {
    Object.assign(this, { names: [...this.study.names], groups: [], marks: [] });
    return this.changed();
  }
}
