// Times that are dates. The page holds them as text that begins with the year, and is in order.

const DAY = 86_400_000;
// In milliseconds. Months have no one length, so the axis of a longer span takes the steps' own dates.
const ROUND_SPANS = [
  [1, [1, 2, 5, 10, 20, 50, 100, 200, 500]],
  [1000, [1, 2, 5, 10, 15, 30]],
  [60_000, [1, 2, 5, 10, 15, 30]],
  [3_600_000, [1, 2, 3, 6, 12]],
  [DAY, [1, 2, 7]],
].flatMap(([unit, factors]) => factors.map((factor) => factor * unit));

const dayOf = (date) => date.slice(0, 10);
// As the clock on the wall showed it, in whatever zone.
const clockOf = (date) => date.slice(11).match(/^[\d:.]*/)[0];
const instantOf = (date) => Date.parse(`${dayOf(date)}T${clockOf(date) || "00:00"}Z`);

// Only as much of an instant as tells it from those `every` milliseconds away. Midnight gives its day.
function briefDate(instant, every) {
  const [day, time] = new Date(instant).toISOString().split("T");
  return instant % DAY ? time.slice(0, every < 1000 ? 12 : every < 60_000 ? 8 : 5) : day;
}

// What the reader typed, spelled as `near` is. A time of day is on its day.
function typedDate(text, near) {
  const [day, clock] = /^\d\d?:/.test(text) ? [dayOf(near), text] : text.split(/[T ]/);
  return clock && near[10] ? day + near[10] + clock.replace(/^\d:/, "0$&") : day;
}
