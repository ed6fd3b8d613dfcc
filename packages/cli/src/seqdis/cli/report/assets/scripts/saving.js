// Saves a figure as it now looks, or its numbers.

const MARGIN = 8;
const MAX_SAVED_PIXELS = 16e6;

// The rows of numbers behind a figure, where they are not in its table or its script.
const numberings = new Map();

// Drawing programs know fewer ways to spell a colour than a browser does.
function plainColour(colour) {
  ruler.clearRect(0, 0, 1, 1);
  ruler.fillStyle = colour;
  ruler.fillRect(0, 0, 1, 1);
  const [red, green, blue, alpha] = ruler.getImageData(0, 0, 1, 1).data;
  return [`rgb(${red},${green},${blue})`, alpha / 255];
}

// Yields each line that a text is broken into, with the box in which it starts.
function* linesOf(node) {
  const part = document.createRange();
  let line = null;
  for (const { 0: letter, index } of node.data.matchAll(/./gsu)) {
    part.setStart(node, index);
    part.setEnd(node, index + letter.length);
    const box = part.getBoundingClientRect();
    if (line && (!letter.trim() || Math.abs(box.top - line.box.top) < 3)) line.text += letter;
    else if (letter.trim() && box.height) {
      if (line) yield line;
      line = { text: letter, box };
    }
  }
  if (line) yield line;
}

// Redraws the boxes, texts and canvases below an element where the browser has laid them out.
function traced(root) {
  root.classList.add("saving");
  const { left, top } = root.getBoundingClientRect();
  const pen = new SvgPen(root.scrollWidth + 2 * MARGIN, root.scrollHeight + 2 * MARGIN);
  const place = (box) => [box.left - left + MARGIN, box.top - top + MARGIN, box.width, box.height];
  const colours = new Map();
  const plain = (colour) => colours.get(colour) ?? colours.set(colour, plainColour(colour)).get(colour);
  (function trace(element) {
    const style = getComputedStyle(element);
    if (style.display === "none") return;
    const box = place(element.getBoundingClientRect());
    const background = plain(style.backgroundColor);
    if (background[1]) pen.box(...box, ...background);
    if (paintings.has(element)) pen.within(...box, paintings.get(element));
    const look = { "font-size": parseFloat(style.fontSize), "font-weight": style.fontWeight };
    for (const node of element.childNodes) {
      if (node instanceof Element) trace(node);
      if (!(node instanceof Text)) continue;
      if (style.writingMode.startsWith("vertical")) {
        const [x, y] = [box[0] + 0.75 * box[2], box[1] + box[3]];
        pen.text(node.data, x, y, plain(style.color)[0], { ...look, transform: `rotate(-90 ${x} ${y})` });
        continue;
      }
      for (const line of linesOf(node)) {
        const [x, y, , height] = place(line.box);
        pen.text(line.text.trim(), x, y + 0.8 * height, plain(style.color)[0], look);
      }
    }
  })(root);
  root.classList.remove("saving");
  return new XMLSerializer().serializeToString(pen.root);
}

function svgOf(figure) {
  const image = figure.querySelector("img");
  return image ? new TextDecoder().decode(bytesOf(image.src.split(",")[1])) : traced(figure);
}

async function pngOf(figure) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svgOf(figure))}` });
  await image.decode();
  const { width, height } = image;
  const scale = Math.min(3, Math.sqrt(MAX_SAVED_PIXELS / (width * height)), 16_000 / Math.max(width, height));
  const canvas = Object.assign(document.createElement("canvas"), { width: scale * width, height: scale * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((done) => canvas.toBlob(done));
}

// A policy's number comes before its name, wherever the cell draws them.
function headOf(cell) {
  const parts = [".chip", "[data-title]"].map((part) => cell.querySelector(part)?.textContent ?? "");
  return (parts[0] ? parts.join(" ") : cell.textContent).trim();
}

function rowsOf(figure) {
  if (numberings.has(figure)) return numberings.get(figure)();
  const table = figure.querySelector("table");
  if (!table) return contentOf(figure);
  return [...table.rows].map((row) => [...row.cells].map((cell) => cell.dataset.value ?? headOf(cell)));
}

function wireSaving(menu) {
  const figure = menu.closest(".saved");
  const stem = menu.dataset.name.toLowerCase().match(/[\p{L}\p{N}_]+/gu)?.join("-").slice(0, 60) ?? "figure";
  const makers = {
    svg: () => new Blob([svgOf(figure)], { type: "image/svg+xml" }),
    png: () => pngOf(figure),
    csv: () => csvFile(rowsOf(figure)),
  };
  for (const button of menu.querySelectorAll("button")) {
    const format = button.textContent.toLowerCase();
    button.addEventListener("click", async () => download(`${stem}.${format}`, await makers[format]()));
  }
}
