"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const [ID, OP, ENGINE, STATUS, REMARK, DETAIL] = [0, 1, 2, 3, 4, 5];
const PAGE = 100;
const byId = (id) => document.getElementById(id);
const tone = (status) => (data.bad.includes(status) ? "bad" : status === "pass" ? "pass" : "other");
const count = (n) => n.toLocaleString("en");

// Everything is built from text nodes, so users' text is never parsed as markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function button(className, onclick, ...children) {
  return Object.assign(make("button", className, ...children), { onclick });
}

const totals = data.statuses.map(() => 0);
const cells = data.ops.map(() => data.engines.map(() => data.statuses.map(() => 0)));
for (const row of data.rows) {
  totals[row[STATUS]]++;
  cells[row[OP]][row[ENGINE]][row[STATUS]]++;
}
const isBad = data.statuses.map((status) => data.bad.includes(status));
const failing = (counts) => counts.some((n, status) => n && isBad[status]);
const filter = { statuses: new Set(totals.flatMap((n, status) => (n && isBad[status] ? [status] : []))), op: null, engine: null };
let matches = [];
let searchable = null;

function figure(caption, ...content) {
  return make("figure", "", make("figcaption", "", caption), ...content);
}

function histogram({ reach, counts }) {
  const top = Math.log1p(Math.max(...counts, 1));
  const half = (counts.length - 1) / 2;
  const label = (value) => String(Number(value.toPrecision(3)));
  const bars = counts.map((n, bin) => {
    const bar = make("div");
    bar.style.height = `${(100 * Math.log1p(n)) / top}%`;
    bar.title = `${count(n)} near ${label(((bin - half) / half) * reach)}`;
    return bar;
  });
  const axis = [-reach, 0, reach].map((value) => make("span", "", label(value)));
  return figure("got − want (log of the count)", make("div", "bars", ...bars), make("div", "axis", ...axis));
}

function heatMap({ title, extent, rows }) {
  const canvas = Object.assign(make("canvas"), { width: rows[0].length, height: rows.length });
  const cell = Math.min(14, 240 / canvas.width, 120 / canvas.height);
  canvas.style.width = `${canvas.width * cell}px`;
  canvas.style.height = `${Math.max(canvas.height * cell, 14)}px`;
  const pen = canvas.getContext("2d");
  rows.forEach((row, y) =>
    [...row].forEach((share, x) => {
      pen.fillStyle = `rgba(222, 56, 40, ${share === "0" ? 0 : 0.25 + (0.75 * share) / 9})`;
      pen.fillRect(x, y, 1, 1);
    }),
  );
  return figure(`failures over ${title} (${extent.join(" × ")})`, canvas);
}

function values(caption, rows, missed) {
  const line = (row, y) => make("tr", "", ...row.map((value, x) => make("td", missed[y][x] ? "missed" : "", value)));
  return figure(caption, make("table", "values", ...rows.map(line)));
}

function opened({ lines, rerun, pictures }) {
  const parts = [make("pre", "", [...lines, ...(rerun ? [`rerun: ${rerun}`] : [])].join("\n"))];
  for (const { name, maps, histogram: errors, window: near } of pictures) {
    const from = `${pictures.length > 1 ? ` of ${name}` : ""} from [${near.origin.join(", ")}]`;
    parts.push(make("div", "figures", histogram(errors), ...maps.map(heatMap)));
    parts.push(make("div", "figures", values(`golden${from}`, near.want, near.missed), values(`actual${from}`, near.got, near.missed)));
  }
  return parts;
}

function entry(row, index) {
  const status = data.statuses[row[STATUS]];
  const detail = row[DETAIL];
  const place = [data.engines.length > 1 && data.engines[row[ENGINE]][0], detail && detail.place].filter(Boolean);
  const heading = [
    make("span", `status ${tone(status)}`, status.toUpperCase()),
    make("span", "id", row[ID]),
    make("span", "place", place.join(" · ")),
    make("span", "remark", row[REMARK]),
  ];
  if (!detail) return make("div", "row", ...heading);
  const element = make("details", "row", make("summary", "", ...heading));
  element.ontoggle = () => element.children.length === 1 && element.append(...opened(detail));
  if (index === 0) {
    element.open = true;
    element.ontoggle();
  }
  return element;
}

function showMore() {
  const from = byId("list").children.length;
  byId("list").append(...matches.slice(from, from + PAGE).map((row, index) => entry(row, from + index)));
  byId("more").hidden = from + PAGE >= matches.length;
}

function refresh() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) searchable ??= data.rows.map((row) => `${row[ID]} ${data.ops[row[OP]]} ${row[REMARK]}`.toLowerCase());
  matches = data.rows.filter(
    (row, index) =>
      (!filter.statuses.size || filter.statuses.has(row[STATUS])) &&
      (filter.op === null || (row[OP] === filter.op && row[ENGINE] === filter.engine)) &&
      words.every((word) => searchable[index].includes(word)),
  );
  for (const chip of byId("statuses").children) chip.setAttribute("aria-pressed", filter.statuses.has(chip.status));
  byId("scope").hidden = filter.op === null;
  if (filter.op !== null) byId("scope").textContent = `${data.ops[filter.op]} on ${data.engines[filter.engine][0]} ×`;
  byId("count").textContent = `${count(matches.length)} of ${count(data.rows.length)}`;
  byId("list").replaceChildren();
  showMore();
}

function scope(op, engine) {
  Object.assign(filter, { op, engine });
  if (op !== null && !cells[op][engine].some((n, status) => n && filter.statuses.has(status))) filter.statuses.clear();
  refresh();
}

totals.forEach((n, status) => {
  const toggle = () => {
    if (!filter.statuses.delete(status)) filter.statuses.add(status);
    refresh();
  };
  const name = data.statuses[status];
  if (n) byId("statuses").append(Object.assign(button(tone(name), toggle, `${count(n)} ${name}`), { status }));
});

byId("matrix").append(make("tr", "", make("th", "", "Op"), ...data.engines.map((engine) => make("th", "", engine.join(" ")))));
const order = data.ops.map((_, op) => op).sort((a, b) => cells[b].some(failing) - cells[a].some(failing));
for (const op of order) {
  const cell = (counts, engine) => {
    const parts = data.statuses.flatMap((name, status) => (counts[status] ? [make("span", tone(name), `${count(counts[status])} ${name}`)] : []));
    return make("td", "", button("", () => scope(op, engine), ...parts));
  };
  byId("matrix").append(make("tr", "", make("td", "", data.ops[op]), ...cells[op].map(cell)));
}

const machine = Object.entries(data.machine).map((pair) => pair.join(" "));
byId("about").textContent = [`${data.seconds.toFixed(2)} s`, ...machine].join(" · ");
byId("notes").textContent = data.notes.join("\n");
byId("search").oninput = refresh;
byId("scope").onclick = () => scope(null, null);
byId("more").onclick = showMore;
refresh();
