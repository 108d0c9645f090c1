// The filters, the list of results and the table of ops.
const PAGE = 100;
const GROUPS = 8;
const needsAttention = data.statuses.map((status) => data.attention.includes(status));
const anyNeedsAttention = data.rows.some((row) => needsAttention[row[STATUS]]);
let view = {};
let matches = [];
let searchable = null;

function tally(rows, column) {
  const counts = new Map();
  for (const row of rows) counts.set(row[column], (counts.get(row[column]) ?? 0) + 1);
  return counts;
}

function entry(row, index) {
  const status = data.statuses[row[STATUS]];
  const detail = row[DETAIL];
  const place = [data.engines.length > 1 && engineOf(row), detail && detail.place].filter(Boolean);
  const heading = [
    make("span", `status ${tone(status)}`, status.toUpperCase()),
    make("span", "id", row[ID]),
    make("span", "place", place.join(" · ")),
    make("span", "remark", row[REMARK]),
  ];
  const own = link("own", viewOf(row), "link");
  own.setAttribute("aria-label", `Link to ${row[ID]}`);
  if (!detail) return make("div", "row", make("div", "", ...heading), own);
  const element = make("details", "", make("summary", "", ...heading));
  element.ontoggle = () => element.children.length === 1 && element.append(...opened(detail));
  if (index === 0) {
    element.open = true;
    element.ontoggle();
  }
  return make("div", "row", element, own);
}

function showMore() {
  const from = byId("list").children.length;
  byId("list").append(...matches.slice(from, from + PAGE).map((row, index) => entry(row, from + index)));
  byId("more").hidden = from + PAGE >= matches.length;
}

// The rows that the view holds, whatever their status.
function found() {
  const words = (view.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) {
    const parts = (row) => [row[ID], data.ops[row[OP]], engineOf(row), data.groups[row[GROUP]], row[REMARK], ...(row[DETAIL]?.lines ?? [])];
    searchable ??= data.rows.map((row) => parts(row).join(" ").toLowerCase());
  }
  return data.rows.filter(
    (row, index) =>
      (!view.case || row[ID] === view.case) &&
      (!view.op || data.ops[row[OP]] === view.op) &&
      (!view.engine || engineOf(row) === view.engine) &&
      (!view.why || data.groups[row[GROUP]] === view.why) &&
      words.every((word) => searchable[index].includes(word)),
  );
}

function showStatuses(rows, status) {
  const kept = { q: view.q, op: view.op, engine: view.engine };
  const counts = tally(rows, STATUS);
  const chip = (name, className, n, words) => {
    const element = link(className, { ...kept, status: name }, `${count(n)} ${words}`);
    if (name === status && !view.case) element.setAttribute("aria-current", "true");
    return element;
  };
  const urgent = rows.filter((row) => needsAttention[row[STATUS]]).length;
  byId("statuses").replaceChildren(
    ...(anyNeedsAttention ? [chip("attention", "bad", urgent, "need attention")] : []),
    ...data.statuses.flatMap((name, index) => (counts.has(index) ? [chip(name, tone(name), counts.get(index), name)] : [])),
    chip("all", "", rows.length, "in all"),
  );
}

function showGroups(all) {
  const groups = [...tally(matches, GROUP)].filter(([group]) => group).sort((a, b) => b[1] - a[1]);
  const item = ([group, n]) => make("li", "", link("", { ...view, why: data.groups[group] }, make("b", "", count(n)), ` ${data.groups[group]}`));
  const shown = view.why || matches.length < 2 ? [] : groups.slice(0, all ? undefined : GROUPS);
  byId("groups").replaceChildren(...shown.map(item));
  if (shown.length && shown.length < groups.length) {
    const more = Object.assign(make("button", "", `${count(groups.length - shown.length)} more`), { onclick: () => showGroups(true) });
    byId("groups").append(make("li", "", more));
  }
}

function refresh() {
  view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const status = view.status ?? (anyNeedsAttention && !view.case ? "attention" : "all");
  const rows = found();
  matches = rows.filter((row) => status === "all" || (status === "attention" ? needsAttention[row[STATUS]] : data.statuses[row[STATUS]] === status));
  for (const [id, value] of [["search", view.q], ["engine", view.engine], ["op", view.op]]) byId(id).value = value ?? "";
  // They would push what a search finds off the screen.
  byId("layers").hidden = !data.layers.length || Boolean(view.q);
  showStatuses(view.case ? data.rows : rows, status);
  const summary = [make("span", "", `${count(matches.length)} of ${count(data.rows.length)}`)];
  if (view.why) summary.push(link("", { ...view, why: null }, `${view.why} ×`));
  if (rows.length > matches.length) summary.push(link("", { ...view, status: "all" }, `${count(rows.length - matches.length)} more with another status ${rows.length - matches.length > 1 ? "are" : "is"} hidden: show all`));
  if (view.case || view.q || view.op || view.engine) summary.push(link("", {}, "clear the filters"));
  byId("count").replaceChildren(...summary);
  showGroups(false);
  byId("list").replaceChildren();
  showMore();
}

function showMatrix() {
  const cells = data.ops.map(() => data.engines.map(() => data.statuses.map(() => 0)));
  for (const row of data.rows) cells[row[OP]][row[ENGINE]][row[STATUS]]++;
  // The menus at the top reach the same views, so these hundreds of links are no Tab stops.
  const shortcut = (...parts) => Object.assign(link(...parts), { tabIndex: -1 });
  const head = data.engines.map(([engine, version]) => make("th", "", shortcut("", { engine }, engine), ` ${version}`));
  byId("matrix").append(make("thead", "", make("tr", "", make("th", "", "Op"), ...head)));
  const urgent = (op) => cells[op].some((counts) => counts.some((n, status) => n && needsAttention[status]));
  for (const index of data.ops.map((_, op) => op).sort((a, b) => urgent(b) - urgent(a))) {
    const op = data.ops[index];
    const cell = (counts, column) => {
      const engine = data.engines[column][0];
      const links = data.statuses.flatMap((status, at) => (counts[at] ? [shortcut(tone(status), { op, engine, status }, `${count(counts[at])} ${status}`)] : []));
      const element = make("td", "", ...links);
      if (data.engines.length > 1 && links.length) element.dataset.engine = engine;
      return element;
    };
    byId("matrix").append(make("tr", "", make("td", "", shortcut("", { op, status: "all" }, op)), ...cells[index].map(cell)));
  }
}

function menu(id, everything, names) {
  byId(id).append(new Option(everything, ""), ...names.filter(Boolean).map((name) => new Option(name, name)));
  byId(id).hidden = names.length < 2;
  byId(id).onchange = () => (location.hash = address({ ...view, case: null, [id]: byId(id).value }));
}

menu("engine", "all engines", data.engines.map(([name]) => name));
menu("op", "all ops", data.ops);
// One search is one step back, not a step for each letter.
byId("search").oninput = () => {
  history[view.q ? "replaceState" : "pushState"](null, "", address({ ...view, case: null, q: byId("search").value }));
  refresh();
};
byId("more").onclick = showMore;
byId("notes").textContent = data.notes.join("\n");
byId("about").append(
  make("p", "", [`${data.seconds.toFixed(2)} s`, ...Object.entries(data.machine).map((pair) => pair.join(" "))].join(" · ")),
  ...data.profiles.map(([engine, { name, content }]) =>
    make("details", "", make("summary", "", `${engine} was held to the profile ${name}`), make("pre", "", JSON.stringify(content, null, 1))),
  ),
);
if (data.layers.length) showLayers();
showMatrix();
function follow() {
  refresh();
  const { top } = byId("results").getBoundingClientRect();
  if (top < 0 || (view.case && top > innerHeight / 2)) byId("results").scrollIntoView();
}
addEventListener("hashchange", follow);
follow();
