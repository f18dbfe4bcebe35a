// Saves a chart as SVG, and has the helpers of explorer.js and question.js, which follow it in one
// script. A session's page reads the same without it.
"use strict";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// With styles as plain attributes, since drawing programs know neither our classes nor variables.
function styledCopy(original) {
  const copy = original.cloneNode(original.tagName === "text");
  const style = getComputedStyle(original);
  const strokes = ["fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap"];
  copy.removeAttribute("class");
  if (original.tagName === "g") copy.append(...[...original.children].map(styledCopy));
  for (const name of ["fill", ...(copy.tagName === "text" ? ["text-anchor"] : strokes)]) {
    copy.setAttribute(name, style.getPropertyValue(name).replaceAll("px", ""));
  }
  return copy;
}

const copyAt = (drawing, x, y) => shape("g", { transform: `translate(${x} ${y})` }, ...[...drawing.children].map(styledCopy));

function textWidth(text, font) {
  const context = document.createElement("canvas").getContext("2d");
  context.font = font;
  return context.measureText(text).width;
}

// A figure for a paper, as chart_as_svg writes it: the narrow drawing in light colours, with its key
// and without its title.
function standaloneSvg(figure) {
  const charts = figure.closest(".charts");
  const drawing = [...figure.querySelectorAll(":scope > svg")].at(-1);
  const family = getComputedStyle(drawing).fontFamily;
  const margin = 8;
  let { width, height } = drawing.viewBox.baseVal;

  charts.classList.add("paper");
  const parts = [copyAt(drawing, margin, margin)];
  const key = [...charts.querySelectorAll(".key li")];
  let x = Infinity;
  for (const entry of figure.dataset.key.split(" ").filter(Boolean).map((at) => key[at])) {
    const length = 27 + textWidth(entry.textContent, `12px ${family}`);
    if (x + length > width) {
      x = 0;
      height += 17;
    }
    const place = { x: margin + x + 27, y: margin + height - 3, fill: "#191c20" };
    parts.push(copyAt(entry.firstChild, margin + x, margin + height - 14), shape("text", place, entry.textContent));
    width = Math.max(width, length);
    x += length + 14;
  }
  charts.classList.remove("paper");

  const size = { width: Math.ceil(width) + 2 * margin, height: Math.ceil(height) + 2 * margin };
  const root = {
    ...size,
    viewBox: `0 0 ${size.width} ${size.height}`,
    "font-family": family,
    "font-size": 12,
    "stroke-linejoin": "round",
  };
  return new XMLSerializer().serializeToString(shape("svg", root, shape("rect", { ...size, fill: "#fff" }), ...parts));
}

function download(name, type, content) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function offerSaving(figure) {
  const title = figure.querySelector("b").textContent;
  const button = element("button", "save", "SVG");
  button.title = "Save as SVG, for a paper";
  button.setAttribute("aria-label", `Save as SVG: ${title}`);
  button.addEventListener("click", () => {
    const name = title.toLowerCase().replace(/[^a-z0-9]+/g, "-").slice(0, 80);
    download(`${name}.svg`, "image/svg+xml", standaloneSvg(figure));
  });
  figure.append(button);
}

const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(1);
const figureText = (value, digits = 3) => (value === null ? "" : String(Number(value.toPrecision(digits))));

// As table.cpp makes them. `isFigure` says of each column whether it holds numbers.
function tableOf(headings, isFigure, rows) {
  const line = (tag, cells) =>
    element("tr", "", ...cells.map((cell, at) => element(tag, isFigure[at] ? "n" : "", ...(cell ? [cell] : []))));
  const body = element("tbody", "", ...rows.map((cells) => line("td", cells)));
  const table = element("table", "", element("thead", "", line("th", headings)), body);
  headings.forEach((heading, at) => table.style.setProperty(`--c${at + 1}`, JSON.stringify(heading)));
  return table;
}

// Reads a table that evidence_rows.cpp wrote into the element with this id. Each row keeps its `line`.
function readTable(id, numbers) {
  const [heading, ...lines] = (document.getElementById(id)?.textContent ?? "").trimEnd().split("\n");
  const names = heading.split(",");
  const rows = lines.map((line) => {
    const row = { line };
    const cells = line.includes('"')
      ? [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,]*)),/g)].map(([, quoted, plain]) => quoted?.replaceAll('""', '"') ?? plain)
      : line.split(",");
    cells.forEach((cell, at) => {
      row[names[at]] = numbers.test(names[at]) ? (cell === "" ? null : Number(cell)) : cell;
    });
    return row;
  });
  return { heading, rows };
}

document.querySelectorAll("figure").forEach(offerSaving);
