// Saves a chart as SVG, and sends the form for advice. The page reads the same without it.
"use strict";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(document.querySelector("svg").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// With styles as plain attributes, since drawing programs know neither our classes nor variables.
function styledCopy(drawing, x, y) {
  const group = shape("g", { transform: `translate(${x} ${y})` });
  const strokes = ["stroke", "stroke-width", "stroke-dasharray", "stroke-linecap"];
  for (const original of drawing.children) {
    const copy = group.appendChild(original.cloneNode(true));
    const style = getComputedStyle(original);
    copy.removeAttribute("class");
    for (const name of ["fill", ...(copy.tagName === "text" ? ["text-anchor"] : strokes)]) {
      copy.setAttribute(name, style.getPropertyValue(name).replaceAll("px", ""));
    }
  }
  return group;
}

function textWidth(text, font) {
  const context = document.createElement("canvas").getContext("2d");
  context.font = font;
  return context.measureText(text).width;
}

// The chart at its full width, in light colours, between its caption and its key.
function standaloneSvg(figure) {
  const charts = figure.closest(".charts");
  const drawing = figure.querySelector("svg");
  const family = getComputedStyle(drawing).fontFamily;
  const margin = 12;
  const lineHeight = 17;
  const parts = [];
  let { width } = drawing.viewBox.baseVal;
  let y = margin;
  const write = (text, x, weight) => {
    const attributes = { x: margin + x, y: y + 11, fill: "#191c20", "font-weight": weight };
    parts.push(shape("text", attributes, text));
    const end = x + textWidth(text, `${weight} 12px ${family}`);
    width = Math.max(width, end);
    return end;
  };

  charts.classList.add("paper");
  const [title, detail] = [...figure.querySelector("figcaption").children].map((e) => e.textContent);
  for (const [index, line] of [title, ...detail.split("\n").filter(Boolean)].entries()) {
    write(line, 0, index === 0 ? "bold" : "normal");
    y += lineHeight;
  }
  parts.push(styledCopy(drawing, margin, y + 4));
  y += drawing.viewBox.baseVal.height + 10;
  let x = 0;
  for (const entry of charts.querySelectorAll(".key li")) {
    if (x > 0 && x + 27 + textWidth(entry.textContent, `12px ${family}`) > width) {
      x = 0;
      y += lineHeight;
    }
    parts.push(styledCopy(entry.firstChild, margin + x, y));
    x = write(entry.textContent, x + 27, "normal") + 14;
  }
  charts.classList.remove("paper");

  const size = { width: Math.ceil(width) + 2 * margin, height: Math.ceil(y) + lineHeight + margin };
  const root = {
    ...size,
    viewBox: `0 0 ${size.width} ${size.height}`,
    "font-family": family,
    "font-size": 12,
    "stroke-linejoin": "round",
  };
  const background = shape("rect", { ...size, fill: "#fff" });
  const svg = shape("svg", root, shape("title", {}, title), background, ...parts);
  return new XMLSerializer().serializeToString(svg);
}

function offerSaving(figure) {
  const title = figure.querySelector("b").textContent;
  const button = element("button", "save", "SVG");
  button.title = "Save as SVG";
  button.setAttribute("aria-label", `Save as SVG: ${title}`);
  button.addEventListener("click", () => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([standaloneSvg(figure)], { type: "image/svg+xml" }));
    link.download = `${title.toLowerCase().replace(/[^a-z0-9]+/g, "-").slice(0, 80)}.svg`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  });
  figure.append(button);
}

function adviceTile(advice) {
  const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(1);
  const tone = { quantize: "saves", do_not_quantize: "costs" }[advice.recommendation] ?? "plain";
  const bases = {
    measured: "Measured",
    interpolated: "Interpolated between measured sizes",
    estimated: "Predicted, not measured",
  };
  const known = typeof advice.delta_pct === "number";
  const kind = known && advice.basis === "measured" ? "measured" : "modelled";
  const tile = element("div", `tile ${tone} ${kind}`);
  tile.append(element("b", "", known ? (bases[advice.basis] ?? bases.estimated) : "No evidence"));
  if (known) {
    const interval = advice.ci ? ` (${advice.ci.map(signed).join(" to ")})` : "";
    const figure = element("strong", "", `${signed(advice.delta_pct)}%`);
    tile.append(element("p", "figure", figure, ` energy per token${interval}`));
  }
  tile.append(element("p", "", advice.verdict ?? ""));
  const notes = (advice.notes ?? []).map((note) => element("li", "", note));
  if (notes.length > 0) tile.append(element("ul", "bullets", ...notes));
  if (advice.measure_command) tile.append(element("pre", "", advice.measure_command));
  return tile;
}

async function adviceFor(form) {
  const filled = [...new FormData(form)].filter(([, value]) => value.trim() !== "");
  try {
    const reply = await fetch(`${form.action}?${new URLSearchParams(filled)}`);
    const answer = await reply.json();
    return reply.ok ? adviceTile(answer) : element("p", "caveat", answer.error);
  } catch {
    return element("p", "caveat", "The server did not answer. Is ecocompute serve still running?");
  }
}

function answerQuestions(form) {
  let latest;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const pending = adviceFor(form);
    latest = pending;
    const shown = await pending;
    // A slow answer must not replace that of a later question.
    if (pending === latest) document.getElementById("advice").replaceChildren(shown);
  });
}

document.querySelectorAll("figure").forEach(offerSaving);
document.querySelectorAll("form").forEach(answerQuestions);
