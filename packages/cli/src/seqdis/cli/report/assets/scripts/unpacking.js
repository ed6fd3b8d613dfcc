// Reads what the page holds. packing.py says how it was packed.
"use strict";

const contentOf = (element) => JSON.parse(element.querySelector(":scope > script").textContent);

function bytesOf(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  return bytes;
}

const inflated = ({ bytes }) =>
  new Response(new Blob([bytesOf(bytes)]).stream().pipeThrough(new DecompressionStream("deflate")));

// Resolves to the columns, with NaN for what is missing.
async function unpacked(packed) {
  const { rows, width, zero } = packed;
  const planes = new Uint8Array(await inflated(packed).arrayBuffer());
  const values = new Float64Array(planes.length / width);
  for (let index = 0, level = 0; index < values.length; index++) {
    let folded = 0;
    for (let rank = width - 1; rank >= 0; rank--) folded = 256 * folded + planes[rank * values.length + index];
    level += planes[index] & 1 ? -(folded + 1) / 2 : folded / 2;
    values[index] = level ? level + zero : NaN;
  }
  return range(values.length / rows).map((column) => values.subarray(column * rows, (column + 1) * rows));
}

const unpackedLines = async (packed) => (await inflated(packed).text()).split("\n");

const range = (count) => Array.from({ length: count }, (_, index) => index);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

// The first index from `first` on at which `holds`, which never turns false again, or else `stop`.
function firstWhere(first, stop, holds) {
  while (first < stop) {
    const middle = (first + stop) >> 1;
    if (holds(middle)) stop = middle;
    else first = middle + 1;
  }
  return first;
}

// The user's number for a level of a channel, with no more digits than the levels can tell.
function valueAt({ lows, highs, levels }, channel, level) {
  const step = (highs[channel] - lows[channel]) / levels;
  const value = lows[channel] + level * step;
  return step ? Number(value.toFixed(clamp(Math.ceil(-Math.log10(step)), 0, 100))) : value;
}
