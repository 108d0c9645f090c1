// A network's layers: a chart of their errors, and a table.
const SERIES = { own: "own error", inherited: "inherited error", total: "total error" };
const known = Object.keys(SERIES).filter((name) => data.layers.some((layer) => layer[name] !== null));
const statusOf = (layer) => data.statuses[data.rows[layer.row][STATUS]];
const relative = (value) => (value === null ? "–" : typeof value === "string" || !value ? String(value) : value.toExponential(1));

function shape(tag, attributes, ...children) {
  const element = document.createElementNS(byId("chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Bars for a layer's own error, or without a model for its total, and a line for what it inherits.
function drawChart() {
  if (byId("layers").hidden) return;
  const chart = byId("chart");
  const [width, height, left, top, bottom] = [chart.clientWidth, 220, 44, 8, 22];
  const barred = known.includes("own") ? "own" : "total";
  const powers = data.layers.flatMap((layer) => [layer[barred], layer.inherited]).filter((x) => typeof x === "number" && x > 0).map(Math.log10);
  const high = Math.ceil(powers.reduce((a, b) => Math.max(a, b), powers[0] ?? 0));
  const low = Math.floor(powers.reduce((a, b) => Math.min(a, b), high) - 0.5);
  const floor = height - bottom;
  const y = (value) => (typeof value === "string" ? top : value > 0 ? floor - ((Math.log10(value) - low) / (high - low)) * (floor - top) : floor);
  const step = (width - left) / data.layers.length;
  const parts = [];
  for (let power = high; power >= low; power -= Math.ceil((high - low) / 8)) {
    const at = y(10 ** power);
    parts.push(shape("line", { class: "grid", x1: left, x2: width, y1: at, y2: at }), shape("text", { x: left - 5, y: at + 4, "text-anchor": "end" }, `1e${power}`));
  }
  const bars = data.layers.map((layer, index) => {
    const [row, failing] = [data.rows[layer.row], tone(statusOf(layer)) === "bad"];
    const tall = Math.max(floor - y(layer[barred]), failing ? 4 : 1);
    const words = [`${index + 1}. ${row[ID]} (${statusOf(layer)})`, ...known.map((name) => `${SERIES[name]} ${relative(layer[name])}`)];
    const thick = Math.min(Math.max(0.8 * step, failing ? 2 : 0.5), 40);
    const box = { class: failing ? "outside" : "within", x: left + (index + 0.5) * step - thick / 2, y: floor - tall, width: thick, height: tall };
    if (index % Math.ceil(44 / step) === 0) parts.push(shape("text", { x: left + (index + 0.5) * step, y: height - 6, "text-anchor": "middle" }, String(index + 1)));
    return [failing, shape("a", { href: address(viewOf(row)), tabindex: -1 }, shape("rect", box, shape("title", {}, words.join("\n"))))];
  });
  // A failing layer is drawn last, so that its neighbours cannot cover it.
  const drawn = bars.sort((a, b) => a[0] - b[0]).map(([, bar]) => bar);
  const points = data.layers.flatMap((layer, index) => (layer.inherited === null ? [] : [`${left + (index + 0.5) * step},${y(layer.inherited)}`]));
  chart.replaceChildren(...parts, ...drawn, shape("polyline", { class: "inherited", points: points.join(" ") }));
  chart.setAttribute("aria-label", `The ${SERIES[barred]} of each layer; the table below holds the same figures`);
}

function showLayers() {
  const bounded = data.layers.some((layer) => layer.used !== null);
  const hasOps = known.includes("own");
  const heads = ["#", "layer", ...(hasOps ? ["op"] : []), "status", "shape", "failing elements", ...known.map((name) => SERIES[name]), ...(bounded ? ["bound used"] : [])];
  const line = (layer, index) => {
    const row = data.rows[layer.row];
    const used = typeof layer.used === "number" ? `${count(Math.round(100 * layer.used))}%` : (layer.used ?? "–");
    const words = [String(index + 1), link("id", viewOf(row), row[ID]), ...(hasOps ? [data.ops[row[OP]]] : []), make("b", tone(statusOf(layer)), statusOf(layer)), layer.shape.join("×")];
    const figures = [count(layer.wrong), ...known.map((name) => relative(layer[name])), ...(bounded ? [used] : [])];
    return make("tr", tone(statusOf(layer)) === "bad" ? "missed" : "", ...words.map((cell) => make("td", "", cell)), ...figures.map((cell) => make("td", "figure", cell)));
  };
  const head = make("tr", "", ...heads.map((words, at) => make("th", at > heads.indexOf("shape") ? "figure" : "", words)));
  const body = make("tbody");
  data.layers.forEach((layer, index) => body.append(line(layer, index)));
  const barred = SERIES[hasOps ? "own" : "total"];
  const legend = key(["within", barred], ["outside", `${barred} of a failing layer`], ...(known.includes("inherited") ? [["line", SERIES.inherited]] : []));
  const order = data.ordered ? "in the network's order" : "by name; their order in the network is not known";
  byId("layers").prepend(make("h2", "", `Layers, ${order}`), make("p", "remark", "Each error is an RMS, relative to that of the wanted values."));
  byId("layers").append(legend, make("div", "scroll", make("table", "grid", make("thead", "", head), body)));
  byId("layers").hidden = false;
  // A phone has room only for the errors.
  const minor = ["op", "shape", "failing elements", "bound used", ...(hasOps ? [SERIES.total] : [])];
  for (const row of [head, ...body.rows]) heads.forEach((words, at) => row.cells[at].classList.toggle("minor", minor.includes(words)));
  const [first, box] = [body.querySelector(".missed"), body.closest(".scroll")];
  if (first) box.scrollTop = first.offsetTop - box.clientHeight / 2;
  new ResizeObserver(drawChart).observe(byId("layers"));
}
