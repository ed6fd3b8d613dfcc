// Draws one step of a clip. media.py says how clips are packed.

const GHOSTS = 4;

class Media {
  static async of(content) {
    const media = Object.assign(new Media(), { given: 0, lengths: [] }, content);
    let total = 0;
    media.starts = media.lengths.map((length) => (total += length) - length);
    media.longest = Math.max(...media.lengths);
    media.plays = media.kind === "video" || media.kind === "pose";
    if (media.kind !== "video") media.columns = await unpacked(media.values);
    else await new Promise((onload) => (media.image = Object.assign(new Image(), { onload, src: media.picture })));
    return media;
  }

  rows(clip, count = this.lengths[clip]) {
    return range(count).map((step) => this.starts[clip] + step);
  }

  // Where a frame lies in the picture.
  tile(row) {
    return [(row % this.across) * this.width, Math.floor(row / this.across) * this.height, this.width, this.height];
  }

  get header() {
    if (this.kind !== "pose") return this.channels;
    const ways = ["forward", "right", ...(this.tall ? ["height"] : [])];
    const partner = ["x", "y"].flatMap((axis) => ["front", "centre", "back"].map((part) => `partner ${part} ${axis}`));
    const own = ways.flatMap((way) => this.parts.map((part) => `${part} ${way}`));
    return ["x", "y", "heading", ...own, ...(this.partner ? partner : [])];
  }

  numbers(row) {
    return this.columns.map((column, channel) =>
      this.kind === "pose" ? column[row] / this.levels : valueAt(this, channel, column[row]));
  }
}

const known = (point) => point !== undefined && !Number.isNaN(point[0] + point[1]);

// A line through points [x, y], broken where one is NaN. Each piece has its end's colour.
function curve(pen, points, colourAt, width, opacity) {
  for (let first = 0, next = 0; first < points.length; first = Math.max(next, first + 1)) {
    const colour = colourAt(first);
    for (next = first; known(points[next]) && colourAt(next) === colour; ) next++;
    const piece = points.slice(known(points[first - 1]) ? first - 1 : first, next);
    if (next > first) piece.length > 1 ? pen.line(piece, colour, width, opacity) : pen.dot(...piece[0], width / 2, colour, opacity);
  }
}

// One view of a body: its other poses as ghosts, the trail of its front, and then its present pose.
function body(pen, media, rows, present, pointAt, colourAt, size) {
  const skeleton = (row, colour, opacity) => {
    const points = media.parts.map((_, part) => pointAt(row, part));
    const bones = media.bones.map((bone) => bone.map((part) => points[part])).filter((bone) => bone.every(known));
    bones.forEach((bone) => pen.line(bone, colour, size / 2, opacity));
    return points;
  };
  const last = rows.length - 1;
  const ghosts = new Set(range(GHOSTS + 1).map((ghost) => Math.floor((ghost * last) / GHOSTS)));
  ghosts.delete(present);
  ghosts.forEach((step) => skeleton(rows[step], REAL, 0.15 + (0.25 * step) / rows.length));
  curve(pen, rows.map((row) => pointAt(row, 0)), colourAt, size / 2, 0.6);
  skeleton(rows[present], GREY).forEach((point, part) =>
    known(point) && pen.dot(...point, part ? size : 1.7 * size, colourAt(present)));
}

// Each takes the `rows` of the media up to the present one, and those of the `others` to show faintly.
const painters = {
  video({ media, rows, colourAt, present = rows.length - 1 }, pen, width, height) {
    pen.picture(media.image, media.tile(rows[present]), [0, 0, width, height]);
    const edge = [[0, 0], [width, 0], [width, height], [0, height], [0, 0]];
    if (rows.length <= media.given) pen.line(edge, colourAt(rows.length - 1), width / 14);
  },

  curves({ media, rows, colourAt, others }, pen, width, height) {
    const lane = (height - 8) / media.channels.length;
    const named = width > 200;
    media.columns.forEach((column, channel) => {
      const top = 4 + channel * lane;
      const points = (shown) => shown.map((row, step) => [
        6 + ((width - 12) * step) / Math.max(media.longest - 1, 1),
        top + lane * (0.94 - (0.88 * column[row]) / media.levels),
      ]);
      others.forEach((other) => curve(pen, points(other), () => FAINT, 1));
      curve(pen, points(rows), colourAt, named ? 2 : 1.4);
      if (named) pen.text(media.channels[channel], 6, top + 10);
    });
  },

  path({ media, rows, colourAt, others }, pen, width, height) {
    // A slider's own paths fill its picture, however little its latent moves them.
    const [across, up] = media.columns.map((column) => {
      const levels = others.length ? others.flat().map((row) => column[row]) : [0, media.levels];
      const [low, high] = [Math.min(...levels), Math.max(...levels)];
      return (row) => (0.86 * (column[row] - (low + high) / 2)) / Math.max(high - low, media.levels / 4);
    });
    const points = (shown) => shown.map((row) => [width * (0.5 + across(row)), height * (0.5 - up(row))]);
    others.forEach((other) => curve(pen, points(other), () => FAINT, 1));
    curve(pen, points(rows), colourAt, width > 200 ? 2.6 : 1.8);
    const end = points(rows).findLast(known);
    if (end) pen.dot(...end, 4, colourAt(rows.length - 1));
  },

  pose({ media, rows, colourAt, present = rows.length - 1 }, pen, width, height) {
    const [xs, ys, headings, ...places] = media.columns;
    const [forward, sideways, up] = range(3).map((way) => places.slice(way * media.parts.length));
    const followed = rows.slice(0, present + 1).findLast((row) => !Number.isNaN(xs[row]));
    const [x, y] = [xs[followed] ?? 0, ys[followed] ?? 0];
    const [scale, size] = [width / (2.4 * media.reach * media.levels), Math.max(2.2, width / 56)];
    const above = media.tall ? Math.min(width, 0.68 * height) : height;
    const place = (across, down) => [width / 2 + (across - x) * scale, above / 2 + (down - y) * scale];
    pen.within(0, 0, width, above, () => {
      const spacing = media.levels / 2;
      const count = Math.min(8, Math.ceil(width / scale / spacing / 2) + 1);
      const marks = (middle) => range(2 * count + 1).map((i) => (Math.round(middle / spacing) + i - count) * spacing);
      marks(x).forEach((across) => marks(y).forEach((down) => pen.dot(...place(across, down), 1.2, FAINT)));
      curve(pen, rows.map((row) => place(xs[row], ys[row])), colourAt, size, 0.25);
      if (media.partner) {
        const inView = ([across, down]) => [Math.min(Math.max(across, 0), width), Math.min(Math.max(down, 0), above)];
        const at = (row, part) => place(places.at(part - 6)[row], places.at(part - 3)[row]);
        const axis = range(3).map((part) => inView(at(rows[present], part)));
        curve(pen, rows.map((row) => at(row, 1)), () => "black", size / 2, 0.25);
        curve(pen, axis, () => "black", size, 0.7);
        if (known(axis[0])) pen.dot(...axis[0], 1.4 * size, "black");
      }
      body(pen, media, rows, present, (row, part) => {
        const [cos, sin] = [Math.cos, Math.sin].map((turn) => turn(headings[row] / media.levels));
        const [ahead, aside] = [forward[part][row], sideways[part][row]];
        return place(xs[row] + ahead * cos - aside * sin, ys[row] + ahead * sin + aside * cos);
      }, colourAt, size);
    });
    if (!media.tall) return;
    const floor = height - 3 * size;
    const small = Math.min(scale, (floor - above - size) / (media.tall * media.levels));
    pen.box(0, above, width, 2, "white");
    pen.box(0, floor, width, 1, FAINT);
    const fromTheSide = (row, part) => [width / 2 + forward[part][row] * small, floor - up[part][row] * small];
    body(pen, media, rows, present, fromTheSide, colourAt, 0.8 * size);
  },
};
