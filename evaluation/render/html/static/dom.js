// What the report's scripts share. Text reaches the page only through `el`, so it stays text.
"use strict";

const REPORT = JSON.parse(document.getElementById("data").textContent);

// Each status: its words and its tone. The table's first order is this one.
const STATUSES = new Map([
  ["unmeasured", ["Not measured", "warn"]],
  ["regressed", ["Regressed", "bad"]],
  ["aside", ["Not gated", "plain"]],
  ["slipped", ["Scoring lower", "warn"]],
  ["failing", ["Failing", "bad"]],
  ["flaky", ["Flaky", "warn"]],
  ["improved", ["Improved", "good"]],
  ["passing", ["Passing", "good"]],
  ["crashed", ["Agent error", "bad"]],
  ["new", ["New case", "plain"]],
]);

/** An element. Children may be nested in arrays; null, false and "" are left out. */
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

function badge(text, tone) {
  return el("span", { class: `badge signed ${tone}` }, text);
}

function statusBadges(row) {
  const [status] = row.tags;
  const known = status === "failing" && row.baseline;
  return [
    known ? badge("Still failing", "plain") : badge(...STATUSES.get(status)),
    row.tags.includes("new") && badge(...STATUSES.get("new")),
  ];
}

function caseLink(id) {
  return `#${new URLSearchParams({ case: id })}`;
}
