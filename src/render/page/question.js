// The question at the top of the evidence page. It finds the measurements nearest to a card and a
// model, and under `serve` shows the server's advice. It predicts and decides nothing itself.

// Sizes within this factor of each other are called about the same.
const ABOUT_THE_SAME_SIZE = 1.15;
// A row that is in doubt counts as this much further away, which is about as far as a similar card.
const DOUBT_DISTANCE = 1;
// Past this distance from the nearest row, a row says too little to stand for its engine.
const FURTHEST_FOR_AN_ENGINE = 3;
// Words that may stand beside a card's name without making it another card.
const MAKERS_WORDS = /^(nvidia|amd|apple|intel|geforce|tesla|radeon|instinct|gpu|graphics|rtx|gtx)?$/i;
// Where the advice is for one engine, a row of another counts as this much further away.
const OTHER_ENGINE_DISTANCE = 2;
const LISTS = [
  { title: "Energy against a baseline", first: 4, eachEngine: true, holds: (row) => row.delta_percent !== null },
  { title: "Energy or speed of one format", first: 3, holds: (row) => row.delta_percent === null },
];

// One spelling for "Llama-3.1-8B" and "llama3_1 8b".
const spelling = (name) => (name.toLowerCase().match(/\p{L}+|\d+/gu) ?? []).join("-");
const baseName = (name) => name.slice(name.lastIndexOf("/") + 1);
const sizeText = (size) => `${figureText(size, size < 10 ? 2 : 3)}B`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const logDistance = (a, b) => (a > 0 && b > 0 ? Math.abs(Math.log(a / b)) : null);

// The catalogue's cards and models, and those that only the rows name.
function readNames(rows) {
  const cards = new Map(readTable("cards", /^bandwidth/).rows.map((card) => [card.name, card]));
  for (const { gpu_model: name } of rows) if (!cards.has(name)) cards.set(name, { name, short_names: "" });
  const models = new Map(readTable("models", /^(params_b|mixture)$/).rows.map((model) => [model.name, model]));
  const bySpelling = (all, namesOf) => {
    const found = new Map();
    for (const each of all.values()) {
      for (const spelt of namesOf(each).map(spelling)) if (spelt && !found.has(spelt)) found.set(spelt, each);
    }
    return found;
  };
  return {
    cards,
    models,
    spelt: {
      cards: bySpelling(cards, (card) => [card.name, ...card.short_names.split(";")]),
      models: bySpelling(models, (model) => [baseName(model.name), model.suggested]),
    },
  };
}

// The card whose name is the longest run of the typed words, or null. Other words, as in
// "4090 Ti", may well mean another card, so they make it `unsure`.
function findCard(typed, names) {
  const words = typed.split(/[\s_-]+/).slice(0, 12);
  for (let length = words.length; length > 0; --length) {
    for (let first = 0; first + length <= words.length; ++first) {
      const card = names.spelt.cards.get(spelling(words.slice(first, first + length).join(" ")));
      if (!card) continue;
      const others = [...words.slice(0, first), ...words.slice(first + length)];
      return { ...card, unsure: !others.every((word) => MAKERS_WORDS.test(word)) };
    }
  }
  return null;
}

// A known model, or else the size that the name states, if any. With further words after its size,
// as a fine-tune has, a known model goes by its own name, since that is the one that was measured.
function findModel(typed, names) {
  const name = baseName(typed);
  const size = name.match(/(?<![\d.]|\dx)(\d+(?:\.\d+)?) ?([bm])(?![a-z])/i) ?? name.match(/^(\d+(?:\.\d+)?)()$/);
  const shortest = size ? spelling(name.slice(0, size.index + size[0].length)).length : Infinity;
  for (let spelt = spelling(name); spelt; spelt = spelt.slice(0, Math.max(spelt.lastIndexOf("-"), 0))) {
    const model = names.spelt.models.get(spelt) ?? names.spelt.models.get(`${spelt}-instruct`);
    if (model?.key) return { ...model, name: spelt === spelling(name) ? name : baseName(model.name) };
    if (spelt.length <= shortest) break;
  }
  // In "17B-16E", the size is that of the active parameters alone.
  const params = size && !/\db-\d+e\b/i.test(name) ? Number(size[1]) / (/m/i.test(size[2]) ? 1000 : 1) : null;
  const isBareSize = size?.[0] === name;
  return { name: isBareSize ? "" : name, key: "", params_b: params, mixture: /\d-a\d/i.test(name) ? 1 : 0 };
}

// How far a row's card is from the one asked about, and the words for that.
function cardNearness(row, asked, names) {
  const card = names.cards.get(row.gpu_model);
  if (!asked) return [0, "Different card"];
  if (card.name === asked.name) {
    if (asked.unsure) return [row.num_gpus > 1 ? 0.5 : 0, "Card with a similar name"];
    return row.num_gpus > 1 ? [0.5, `${row.num_gpus} of this card`] : [0, "Same card"];
  }
  const apart = (logDistance(card.bandwidth_gb_s, asked.bandwidth_gb_s) ?? 2) + (row.num_gpus > 1 ? 0.5 : 0);
  if (asked.chip && card.chip === asked.chip) return [0.3 + apart, "Variant of this card"];
  return asked.arch && card.arch === asked.arch ? [1 + apart, "Same GPU generation"] : [1.5 + apart, "Different card"];
}

function modelNearness(row, asked, names) {
  const model = names.models.get(row.model);
  if (asked.key && model?.key === asked.key) return [0, "same model"];
  const size = row.params_b ?? model?.params_b;
  const apart = logDistance(size, asked.params_b);
  if (apart === null) return [3, size ? `different model (${sizeText(size)})` : "model of unknown size"];
  const differsInKind = (model?.mixture ?? 0) !== asked.mixture;
  const kind = differsInKind ? (asked.mixture ? "dense model" : "mixture of experts") : "model";
  const distance = 0.2 + apart + (differsInKind ? 0.7 : 0);
  if (apart <= Math.log(ABOUT_THE_SAME_SIZE)) return [distance, `${kind} of similar size`, true];
  return [distance, `${size < asked.params_b ? "smaller" : "larger"} ${kind} (${sizeText(size)})`];
}

// Nearest first. Of rows that are equally near, each engine and format has a turn before any has two.
function rankRows(rows, card, model, names, engine) {
  const worker = (name) => (name === "ollama" ? "llama.cpp" : name);
  const ranked = rows.map((row) => {
    const [cardDistance, cardWords] = cardNearness(row, card, names);
    const [modelDistance, modelWords, hasSize] = modelNearness(row, model, names);
    const engineDistance = engine && worker(row.engine) !== worker(engine) ? OTHER_ENGINE_DISTANCE : 0;
    const distance = Number((cardDistance + modelDistance + engineDistance + (row.doubt ? DOUBT_DISTANCE : 0)).toFixed(3));
    const isModel = modelDistance === 0;
    const isExact = isModel && cardWords === "Same card";
    return { row, distance, words: `${cardWords}, ${modelWords}`, isModel, isExact, hasSize, turn: 0 };
  });
  const order = (a, b) =>
    a.distance - b.distance ||
    (b.row.credit === "yours") - (a.row.credit === "yours") ||
    a.turn - b.turn ||
    (a.row.joules_per_token === null) - (b.row.joules_per_token === null) ||
    Boolean(a.row.rate) - Boolean(b.row.rate) ||
    a.row.batch_size - b.row.batch_size ||
    b.row.n - a.row.n;
  const turns = new Map();
  for (const each of ranked.sort(order)) {
    const format = [each.distance, each.row.engine, each.row.precision, each.row.delta_percent === null].join("\n");
    each.turn = turns.get(format) ?? 0;
    turns.set(format, each.turn + 1);
  }
  return ranked.sort(order);
}

// Says how much was measured of this very question, and how its words were read.
function coverageText(ranked, typed, card, model) {
  if (ranked.length === 0) return "There are no measurements to show.";
  const sentences = [];
  const subject = model.name || `a model of about ${sizeText(model.params_b)}`;
  const trusted = ranked.filter(({ row }) => !row.doubt);
  const onCard = (rows) => rows.filter(({ row }) => row.gpu_model === card?.name);
  const matches = (rows) => onCard(rows).filter((each) => (model.name ? each.isModel : each.hasSize));
  const found = matches(trusted).length;
  const doubted = matches(ranked).length - found;
  if (card?.unsure) sentences.push(`This page does not know “${typed.gpu}” exactly, and the nearest name that it knows is ${card.name}.`);
  if (!card) {
    sentences.push(`This page does not know the card “${typed.gpu}”, so the rows below are chosen by the model alone.`);
  } else if (onCard(ranked).length === 0) {
    sentences.push(`Nothing was measured on the ${card.name}, so the rows below are from other cards.`);
  } else if (found > 0) {
    sentences.push(`There ${found === 1 ? "is" : "are"} ${counted(found, "measurement")} of ${subject} on the ${card.name}.`);
    if (doubted > 0) sentences.push(`Another ${doubted} ${doubted === 1 ? "is" : "are"} in doubt.`);
  } else if (doubted > 0) {
    sentences.push(`Every measurement of ${subject} on the ${card.name} is in doubt.`);
  } else {
    sentences.push(`There is no measurement of ${subject} on the ${card.name}.`);
    if (model.name && model.params_b) {
      const hasSize = onCard(ranked).some((each) => each.hasSize);
      sentences.push(`${hasSize ? "Another" : "No other"} model of about ${sizeText(model.params_b)} was measured on it.`);
    }
  }
  if (onCard(ranked).length > 0 && onCard(trusted).every(({ row }) => row.delta_percent === null)) {
    sentences.push("This card has no trusted comparison of energy between two formats.");
  }
  if (!model.params_b) sentences.push(`This page cannot tell the size of “${typed.model}”. Add the size to its name, such as 8B.`);
  return sentences.join(" ");
}

// The row's chief figure, and the words under it.
function rowFigures(row) {
  const speed = row.tokens_per_s === null ? "" : `${figureText(row.tokens_per_s)} tokens/s`;
  const joules = row.joules_per_token === null ? "" : `${figureText(row.joules_per_token)} J per token`;
  if (row.delta_percent === null) return joules ? [joules, speed] : [speed, "energy not measured"];
  const interval = row.delta_low === null ? "" : ` (${signed(row.delta_low)} to ${signed(row.delta_high)})`;
  return [`${signed(row.delta_percent)}%`, `energy per token against ${row.baseline}${interval}`];
}

const setupOf = (row) => [row.precision, row.engine, row.model, row.gpu_model, row.num_gpus, workload(row), row.credit].join("\n");

function nearRow({ row, words, isExact }, _, shown) {
  const alike = shown.filter((other) => setupOf(other.row) === setupOf(row));
  const which = alike.length > 1 && `separate measurement ${alike.findIndex((other) => other.row === row) + 1}`;
  const [figure, unit] = rowFigures(row);
  const cards = row.num_gpus > 1 ? `${row.num_gpus} × ` : "";
  const source = row.credit === "yours" ? "your own" : row.credit.replace("github.com/", "").split(" (")[0];
  const details = [`${baseName(row.model)} on ${cards}${row.gpu_model}`, workload(row), counted(row.n, "run"), source, which];
  const warning = [row.doubt && `In doubt: ${row.doubt}`, row.remark].filter(Boolean).join(" ");
  const about = element("small", "", details.filter(Boolean).join(" · "));
  about.title = row.stack_id;
  return element(
    "li",
    row.doubt ? "doubted" : "",
    element("p", "what", element("b", "", `${row.precision} in ${row.engine}`), element("span", isExact ? "exact" : "", words)),
    element("p", "amount", element("strong", "", figure), element("span", "", unit)),
    element("p", "about", about, element("em", "", warning)),
  );
}

// The engine matters more than the card, so the nearest trusted row of each is among the first.
function firstRows(rows, { first, eachEngine }) {
  const chosen = new Set();
  const engines = new Set();
  for (const each of eachEngine ? rows : []) {
    if (chosen.size === first - 1 || each.distance > rows[0].distance + FURTHEST_FOR_AN_ENGINE) break;
    if (each.row.doubt || engines.has(each.row.engine)) continue;
    chosen.add(each);
    engines.add(each.row.engine);
  }
  for (const each of rows) if (chosen.size < first) chosen.add(each);
  return chosen;
}

function nearList(kind, ranked) {
  const { title, holds } = kind;
  const rows = ranked.filter(({ row }) => holds(row));
  if (rows.length === 0) return [];
  const list = element("ol", "near");
  const more = element("button", "", "Show more");
  const shown = firstRows(rows, kind);
  const extend = (count) => {
    for (const each of rows.filter((other) => !shown.has(other)).slice(0, count)) shown.add(each);
    list.replaceChildren(...rows.filter((each) => shown.has(each)).map(nearRow));
    more.hidden = shown.size === rows.length;
  };
  more.setAttribute("aria-label", `Show more: ${title}`);
  more.addEventListener("click", () => extend(10));
  extend(0);
  return [element("h3", "", `${title}, nearest first`), list, element("p", "actions", more)];
}

const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
// Each flag is a box with its value, so that a narrow screen breaks the line between them.
const adviseCommand = (query) => [
  "ecocompute advise",
  ...[...query].flatMap(([name, value]) => [" ", element("span", "", `--${name.replaceAll("_", "-")} ${shellWord(value)}`)]),
];

// The server names a parameter, which the reader knows as a field of the form.
function codeOrField(name) {
  const field = [...document.querySelectorAll("#question details input")].find((each) => each.name === name);
  if (!field) return element("code", "", name);
  return `“${field.parentElement.textContent.trim()}” under “${field.closest("details").firstChild.textContent}” above`;
}

// Sets what stands between backticks as code, as layout.cpp does.
const withCode = (text) => text.split("`").map((part, at) => (at % 2 === 1 ? codeOrField(part) : part));

// Every sentence and figure here is the server's.
function adviceTile(advice) {
  // With several cards or models, the basis is only that of the first pick.
  const hasSeveral = advice.ranking && !advice.display;
  const isMeasured = advice.basis === "measured" && !hasSeveral;
  const tile = element("div", `tile ${isMeasured ? "measured" : "modelled"}`);
  let basis = isMeasured ? "This was measured." : "This is predicted, not measured.";
  if (hasSeveral) basis = "Ask about one card and one model to see its table, and whether it is measured or predicted.";
  const { title, workload: work, columns = [], rows = [], remarks = [basis] } = advice.display ?? {};
  if (title) tile.append(element("p", "figure", element("b", "", title), element("br", ""), work));
  tile.append(element("p", "verdict", advice.verdict));
  if (rows.length > 0) {
    // On a phone a remark stands under its row, where the terminal's arrow would point at nothing.
    const cells = rows.map((row) => row.map((cell) => (cell.startsWith("<- ") ? element("b", "", cell.slice(3)) : cell)));
    tile.append(tableOf(columns.map((column) => column.heading), columns.map((column) => column.is_figure), cells));
  }
  tile.append(element("p", "note", ...withCode(remarks.join(" "))));
  const more = advice.notes.filter((note) => !remarks.includes(note)).map((note) => element("li", "", ...withCode(note)));
  if (advice.measure_command) more.push(element("li", "", "To measure it on this card, run:", element("pre", "", advice.measure_command)));
  if (more.length > 0) {
    tile.append(element("details", "", element("summary", "", "Notes, and how to measure it"), element("ul", "bullets", ...more)));
  }
  return tile;
}

async function askServer(query) {
  const request = new URLSearchParams(query);
  if (!request.has("precision")) request.set("precision", "all");
  try {
    return await (await fetch(`v1/estimate?${request}`)).json();
  } catch {
    return { error: "The server did not answer. Is ecocompute serve still running?" };
  }
}

function answerQuestions(form) {
  const evidence = readEvidence();
  const names = readNames(evidence.rows);
  const fields = [...form.querySelectorAll("input")];
  const advice = document.getElementById("advice");
  const suggest = (id, values) => document.getElementById(id).append(...[...new Set(values)].filter(Boolean).map((value) => new Option(value)));
  suggest("gpu-list", names.cards.keys());
  suggest("model-list", [...names.models.values()].map((model) => model.suggested).sort());

  const showNearest = (typed, card, model, engine) => {
    const ranked = rankRows(evidence.rows, card, model, names, engine);
    document.getElementById("coverage").textContent = coverageText(ranked, typed, card, model);
    document.getElementById("nearest-rows").replaceChildren(...LISTS.flatMap((list) => nearList(list, ranked)));
  };
  const filledIn = () => new URLSearchParams(fields.map(({ name, value }) => [name, value.trim()]).filter(([, value]) => value));
  let latest;
  const show = async () => {
    const query = filledIn();
    const typed = { gpu: "", model: "", ...Object.fromEntries(query) };
    document.getElementById("command").replaceChildren(...adviseCommand(query));
    showNearest(typed, findCard(typed.gpu, names), findModel(typed.model, names));
    if (!advice) return;
    advice.setAttribute("aria-busy", "true");
    const pending = (latest = askServer(query));
    const answer = await pending;
    // A slow answer must not replace that of a later question.
    if (pending !== latest) return;
    advice.removeAttribute("aria-busy");
    advice.replaceChildren(answer.error ? element("p", "caveat", ...withCode(answer.error)) : adviceTile(answer));
    if (answer.error) return;
    // The server knows more names than this page, so the rows follow its reading of them.
    const { gpu, model, params_b } = answer.input;
    const card = names.cards.get(gpu) ?? (gpu && { name: gpu });
    showNearest(typed, card, { ...findModel(model ?? `${params_b}B`, names), params_b }, answer.ranking?.[0].engine ?? answer.input.engine);
  };
  const keepInAddress = (method) => {
    try {
      history[method](null, "", `?${filledIn()}${location.hash}`);
    } catch {
      // A viewer that sandboxes the page lets it keep no history. The answer is shown all the same.
    }
  };
  const followAddress = () => {
    const query = new URLSearchParams(location.search);
    for (const field of fields) field.value = query.get(field.name) ?? field.defaultValue;
    if (fields.some((field) => field.value && field.closest("details"))) form.querySelector("details").open = true;
    show();
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    keepInAddress("pushState");
    show();
  });
  window.addEventListener("popstate", followAddress);
  followAddress();
  keepInAddress("replaceState");
  const explorer = document.getElementById("explorer");
  document.getElementById("explore")?.addEventListener("toggle", () => explore(explorer, evidence), { once: true });
}

document.querySelectorAll("#question").forEach(answerQuestions);
