// Hands the reader a file, or text to paste.

// A quotation mark keeps a spreadsheet from running text as a formula. seqdis reads it away again.
function csvCell(value) {
  if (value === null || value === undefined || Number.isNaN(value)) return "";
  if (typeof value === "number") return String(value);
  const risky = /^'*[=+\-@\t\r]/.test(value) && !/^[+-]\d+(\.\d+)?(e[+-]?\d+)?$/.test(value);
  const text = risky ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const csvFile = (rows) =>
  new Blob(Array.from(rows, (row) => `${row.map(csvCell).join(",")}\n`), { type: "text/csv" });

function download(name, file) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(file) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// The text stays selected, for a browser may refuse both ways. Resolves to whether it was copied.
async function copy(element) {
  getSelection().selectAllChildren(element);
  try {
    await navigator.clipboard.writeText(element.textContent);
    return true;
  } catch {
    return document.execCommand("copy");
  }
}

function tell(status, text, refused = false) {
  status.textContent = text;
  status.classList.toggle("refused", refused);
}
