// Filters, plots, sorts and saves the rows of the CSV that the evidence page holds.
// Nothing of it is built until its part of the page is opened.

const FILTERS = { gpu_model: "Card", engine: "Engine", precision: "Format" };
const ORDERS = {
  "Least energy": (row) => row.joules_per_token ?? Infinity,
  "Most energy": (row) => -(row.joules_per_token ?? -Infinity),
  Fastest: (row) => -(row.tokens_per_s ?? -Infinity),
  "Largest saving": (row) => row.delta_percent ?? Infinity,
  "Largest batch": (row) => -row.batch_size,
};
// By a format's width: its tone, its name, and its mark as a path from its centre.
const WIDTHS = [
  ["plain", "16 bits", "m-2.2 0a2.2 2.2 0 1 0 4.4 0a2.2 2.2 0 1 0-4.4 0"],
  ["costs", "8 bits", "m-2-2h4v4h-4z"],
  ["saves", "6 bits or fewer", "m0-2.8l2.6 4.6h-5.2z"],
];
const PLOT = { width: 340, height: 280, left: 44, right: 16, top: 26, bottom: 40 };
const ROWS_AT_ONCE = 12;

const readEvidence = () => readTable("rows", /^(num_gpus|batch_size|rate|n|params_b|power_limit_w|delta_.*|.*tokens?(_per_s)?)$/);
const widthOf = ({ precision }) => (/^((FP|BF|F)?(16|32))/.test(precision) ? 0 : /8/.test(precision) && !/W4/.test(precision) ? 1 : 2);

// A logarithmic axis over whole powers of ten.
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(low + 1, Math.ceil(Math.log10(Math.max(...values))));
  const step = Math.ceil((high - low) / 6);
  const ticks = [];
  for (let power = low; power <= high; power += step) ticks.push(10 ** power);
  return { ticks, at: (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low) };
}

function describe(row) {
  const cards = row.num_gpus > 1 ? `${row.num_gpus} × ` : "";
  return `${row.model}, ${row.precision}, ${cards}${row.gpu_model}, ${row.engine}`;
}

function workload(row) {
  const parts = [
    row.rate ? `${row.rate} requests per second` : `batch ${row.batch_size}`,
    row.prompt_tokens && `${row.prompt_tokens} tokens in`,
    row.tokens && `${row.tokens} tokens out`,
    row.power_limit_w && `${row.power_limit_w} W limit`,
  ];
  return parts.filter(Boolean).join(", ");
}

function plot(svg, rows, key, title, readout) {
  const { width, height, left, right, top, bottom } = PLOT;
  const text = (x, y, style, words) => shape("text", { x, y, class: style }, words);
  const shown = rows.filter((row) => row.joules_per_token > 0 && row[key] > 0);
  svg.onpointermove = null;
  if (shown.length === 0) {
    svg.replaceChildren(text(width / 2, height / 2, "tick middle", "None of these rows has an energy."));
    return;
  }
  const x = logAxis(shown.map((row) => row[key]), left, width - right);
  const y = logAxis(shown.map((row) => row.joules_per_token), height - bottom, top);
  const name = (tick) => (tick >= 1000 ? `${tick / 1000}k` : String(Number(tick.toPrecision(1))));
  const place = (row) => [x.at(row[key]), y.at(row.joules_per_token)];
  const marks = (path, index) =>
    shown.filter((row) => widthOf(row) === index).map((row) => `M${place(row).map((v) => v.toFixed(1))}${path}`);
  const grid = [
    ...x.ticks.map((tick) => `M${x.at(tick)} ${top}V${height - bottom}`),
    ...y.ticks.map((tick) => `M${left} ${y.at(tick)}H${width - right}`),
  ];
  svg.replaceChildren(
    shape("path", { class: "grid", d: grid.join("") }),
    ...x.ticks.map((tick) => text(x.at(tick), height - bottom + 18, "tick middle", name(tick))),
    ...y.ticks.map((tick) => text(left - 8, y.at(tick) + 4, "tick end", name(tick))),
    text((left + width - right) / 2, height - 4, "tick middle", `${title}, log scale`),
    text(0, 13, "tick", "Joules per token, log scale"),
    ...WIDTHS.map(([tone, , path], index) => shape("path", { class: `dots ${tone}`, d: marks(path, index).join("") })),
  );
  svg.onpointermove = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = (row) => Math.hypot(place(row)[0] - at.x, place(row)[1] - at.y);
    const row = shown.reduce((a, b) => (distance(a) <= distance(b) ? a : b));
    readout.textContent = `${describe(row)}, ${workload(row)}: ${figureText(row.joules_per_token)} J a token.`;
  };
}

function rowsTable(rows) {
  const change = (row) => (row.delta_percent === null ? "" : `${signed(row.delta_percent)}%`);
  return tableOf(
    ["What ran", "Workload", "Source", "J/token", "Tokens/s", "Energy change"],
    [false, false, false, true, true, true],
    rows.map((row) => [
      describe(row),
      workload(row),
      row.credit.replace("github.com/", "") + (row.doubt ? ` (in doubt: ${row.doubt})` : ""),
      figureText(row.joules_per_token),
      figureText(row.tokens_per_s),
      change(row),
    ]),
  );
}

function explore(place, { heading, rows }) {
  const control = (id, label, input) => element("label", "", label, Object.assign(input, { id }));
  const select = (values) => element("select", "", ...values.map((value) => new Option(value)));
  const pickers = Object.keys(FILTERS).map((key) => {
    const picker = select([...new Set(rows.map((row) => row[key]))].sort());
    picker.prepend(new Option("any", "", true, true));
    return [key, picker];
  });
  const model = Object.assign(element("input", ""), { type: "search", placeholder: "part of its name" });
  const order = select(Object.keys(ORDERS));
  const controls = element(
    "div",
    "controls",
    ...pickers.map(([key, picker]) => control(`only-${key}`, FILTERS[key], picker)),
    control("only-model", "Model", model),
    control("order", "Sort by", order),
  );

  const figures = ["speed", "batch"].map((against) => {
    const title = `Energy against ${against}`;
    const box = { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": title };
    const caption = element("figcaption", "", element("b", "", title));
    const figure = element("figure", "", caption, shape("svg", box));
    figure.dataset.key = [...WIDTHS.keys()].join(" ");
    return figure;
  });
  const key = WIDTHS.map(([tone, meaning, path]) => {
    const sample = shape("path", { class: `dots ${tone}`, d: `M11 7${path}` });
    return element("li", "", shape("svg", { viewBox: "0 0 22 14" }, sample), meaning);
  });
  const readout = element("p", "note readout");
  const count = Object.assign(element("span", ""), { id: "count", role: "status" });
  const table = element("div", "");
  const more = Object.assign(element("button", "", "Show more"), { id: "more" });
  const save = Object.assign(element("button", "", "Download as CSV"), { id: "download" });
  const charts = element("div", "charts", element("div", "half", ...figures), element("ul", "key", ...key));
  place.append(controls, charts, readout, element("p", "actions", count, save), table, element("p", "actions", more));

  let chosen;
  let listed;
  const list = (length) => {
    listed = length;
    table.replaceChildren(rowsTable(chosen.slice(0, listed)));
    more.hidden = listed >= chosen.length;
  };
  const update = () => {
    const part = model.value.trim().toLowerCase();
    const rank = ORDERS[order.value];
    chosen = rows
      .filter((row) => pickers.every(([name, { value }]) => value === "" || row[name] === value))
      .filter((row) => row.model.toLowerCase().includes(part))
      .sort((a, b) => Boolean(a.doubt) - Boolean(b.doubt) || rank(a) - rank(b) || 0);
    const withEnergy = chosen.filter((row) => row.joules_per_token !== null).length;
    count.textContent = `${chosen.length} rows, ${withEnergy} with energy`;
    readout.textContent = "Point at a mark to see its row.";
    const [bySpeed, byBatch] = figures.map((figure) => figure.querySelector("svg"));
    plot(bySpeed, chosen, "tokens_per_s", "Tokens per second", readout);
    plot(byBatch, chosen.filter((row) => !row.rate), "batch_size", "Batch size", readout);
    list(ROWS_AT_ONCE);
  };
  controls.addEventListener("input", update);
  more.addEventListener("click", () => list(4 * listed));
  save.addEventListener("click", () => {
    download("evidence.csv", "text/csv", `${[heading, ...chosen.map((row) => row.line)].join("\n")}\n`);
  });
  update();
  figures.forEach(offerSaving);
}
