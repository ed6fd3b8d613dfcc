// Finding one's way: the bar of sections, the sign that something scrolls, and Back.

function wireBar(bar) {
  const menu = bar.querySelector(".menu");
  const open = (value) => menu.setAttribute("aria-expanded", value);
  menu.addEventListener("click", () => open(menu.getAttribute("aria-expanded") === "false"));
  bar.querySelectorAll("a").forEach((link) => link.addEventListener("click", () => open(false)));
  new ResizeObserver(() => {
    if (menu.getAttribute("aria-expanded") === "false") document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`);
  }).observe(bar);
}

function wireScrolling(box) {
  const observer = new ResizeObserver(() =>
    requestAnimationFrame(() => box.classList.toggle("overflows", box.scrollWidth > box.clientWidth + 1)));
  [box, box.firstElementChild].forEach((element) => observer.observe(element));
}

// Before a jump from a control, so that Back returns to it.
function rememberPlace(control) {
  try {
    history.pushState(null, "");
  } catch {
    // A notebook's frame has no history of its own.
    return;
  }
  addEventListener("popstate", () => control.focus({ preventScroll: true }), { once: true });
}

function wireCopying(block) {
  const button = block.querySelector("button");
  button.addEventListener("click", async () => (button.textContent = (await copy(block.firstElementChild)) ? "Copied" : "Selected"));
}
