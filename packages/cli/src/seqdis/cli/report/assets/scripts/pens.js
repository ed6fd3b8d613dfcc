// One way to draw, on the screen and into an SVG file.

const INK = "#1c2330";
const ACCENT = "#0072b2";
const GREY = "#596275";
const REAL = "#8a93a3";
const FAINT = "#c9cfd9";
const FONT = "Arial, Helvetica, sans-serif";

// What each canvas shows, as a function of a pen, a width and a height.
const paintings = new Map();

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `11px ${FONT}`;
const widthOf = (text) => ruler.measureText(text).width;

// Shortens text in its middle, for names often differ at either end only.
function fitted(text, room) {
  if (widthOf(text) <= room) return text;
  const letters = [...text];
  const cut = (kept) =>
    `${letters.slice(0, Math.ceil(kept / 2)).join("")}…${letters.slice(letters.length - (kept >> 1)).join("")}`;
  const kept = firstWhere(0, letters.length, (count) => widthOf(cut(count)) > room) - 1;
  return kept > 0 ? cut(kept) : "";
}

class CanvasPen {
  constructor(canvas) {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
  }

  ink(colour, opacity = 1) {
    const { context } = this;
    if (colour !== this.colour) context.fillStyle = context.strokeStyle = this.colour = colour;
    context.globalAlpha = opacity;
    return context;
  }

  box(x, y, width, height, colour, opacity) {
    this.ink(colour, opacity).fillRect(x, y, width, height);
  }

  line(points, colour, width, opacity) {
    const context = Object.assign(this.ink(colour, opacity), { lineWidth: width, lineCap: "round", lineJoin: "round" });
    context.beginPath();
    points.forEach(([x, y]) => context.lineTo(x, y));
    context.stroke();
  }

  dot(x, y, radius, colour, opacity) {
    const context = this.ink(colour, opacity);
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
  }

  text(text, x, y, colour = INK) {
    Object.assign(this.ink(colour), { font: ruler.font }).fillText(text, x, y);
  }

  picture(image, from, to) {
    this.ink(INK).imageSmoothingEnabled = to[2] < 2 * from[2];
    this.context.drawImage(image, ...from, ...to);
  }

  // Paints in a box with its own origin, and nothing outside it.
  within(x, y, width, height, paint) {
    const { context } = this;
    context.save();
    context.translate(x, y);
    context.beginPath();
    context.rect(0, 0, width, height);
    context.clip();
    paint(this, width, height);
    context.restore();
    this.colour = null;
  }
}

class SvgPen {
  constructor(width, height) {
    this.root = this.parent = this.add("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT });
    this.box(0, 0, width, height, "white");
  }

  add(tag, attributes) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (value !== undefined) element.setAttribute(name, typeof value === "number" ? +value.toFixed(2) : value);
    }
    this.parent?.append(element);
    return element;
  }

  box(x, y, width, height, fill, opacity) {
    this.add("rect", { x, y, width, height, fill, opacity, "shape-rendering": "crispEdges" });
  }

  line(points, stroke, width, opacity) {
    const ends = { "stroke-width": width, "stroke-linecap": "round", "stroke-linejoin": "round" };
    const listed = points.map((point) => point.map((value) => +value.toFixed(2))).join(" ");
    this.add("polyline", { points: listed, fill: "none", stroke, opacity, ...ends });
  }

  dot(cx, cy, r, fill, opacity) {
    this.add("circle", { cx, cy, r, fill, opacity });
  }

  text(text, x, y, fill = INK, look = { "font-size": 11 }) {
    // XML cannot hold control characters.
    this.add("text", { x, y, fill, ...look }).textContent = text.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " ");
  }

  picture(image, from, [x, y, width, height]) {
    const cut = Object.assign(document.createElement("canvas"), { width: from[2], height: from[3] });
    cut.getContext("2d").drawImage(image, ...from, 0, 0, from[2], from[3]);
    const style = width < 2 * from[2] ? undefined : "image-rendering: pixelated";
    this.add("image", { x, y, width, height, style, preserveAspectRatio: "none" })
      .setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", cut.toDataURL());
  }

  within(x, y, width, height, paint) {
    const { parent } = this;
    this.parent = this.add("svg", { x, y, width, height });
    paint(this, width, height);
    this.parent = parent;
  }
}

function repaint(canvas) {
  paintings.get(canvas)(new CanvasPen(canvas), canvas.clientWidth, canvas.clientHeight);
}

const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => repaint(target)));

function show(canvas, paint) {
  paintings.set(canvas, paint);
  resized.observe(canvas);
}
