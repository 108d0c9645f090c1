"use strict";
// The data, and the helpers that the other scripts share. They are joined into one, with this first.
const data = JSON.parse(document.getElementById("data").textContent);
const [ID, OP, ENGINE, STATUS, GROUP, REMARK, DETAIL] = [0, 1, 2, 3, 4, 5, 6];
const byId = (id) => document.getElementById(id);
const tone = (status) => (data.bad.includes(status) ? "bad" : status === "pass" ? "pass" : "other");
const count = (n) => n.toLocaleString("en");
const short = (value) => String(Number(value.toPrecision(3)));
const engineOf = (row) => data.engines[row[ENGINE]][0];

// Everything is built from text nodes, so users' text is never parsed as markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

// The whole view is in the address, so that any view can be shared, and Back returns to the last.
function address(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

function link(className, view, ...children) {
  return Object.assign(make("a", className, ...children), { href: address(view) });
}

const viewOf = (row) => ({ case: row[ID], engine: data.engines.length > 1 && engineOf(row) });

function key(...entries) {
  return make("div", "key", ...entries.map(([className, words]) => make("span", "", make("i", className), words)));
}
