// The case table: filter, search, sort and export. It draws only a page of rows at a time.
"use strict";

const caseTable = (() => {
  const PAGE = 25;
  const MORE = 200;
  const MOST_PRINTED = 1000;
  const table = document.getElementById("case-table");
  const controls = [...document.querySelectorAll(".controls [name]")];
  const control = Object.fromEntries(controls.map((field) => [field.name, field]));
  const statusOrder = [...STATUSES.keys()];
  const collator = new Intl.Collator(undefined, { numeric: true });
  const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

  const rate = (tally) => tally && tally[0] / tally[1];
  const passes = (title, side) => ({
    title,
    kind: "number",
    key: (row) => rate(row[side]),
    show: (row) => row[side]?.join("/"),
  });
  const amount = (title, field) => ({
    title,
    kind: "number",
    key: (row) => row[field],
    show: (row) => row[field] !== null && formatted(row[field]),
  });
  const columns = [
    { title: "Case", key: (row) => row.id, show: caseName },
    { title: "Status", key: (row) => statusOrder.indexOf(row.tags[0]), show: statusBadges },
    { title: "Category", kind: "category", key: (row) => row.category || null },
    passes("Baseline", "baseline"),
    passes("Passed", "candidate"),
    {
      title: "Fault",
      kind: "fault",
      key: (row) => row.fault || null,
      show: (row) => el("span", { class: "clamp" }, row.fault),
    },
    amount("Calls", "calls"),
    amount("Seconds", "latency_s"),
    amount("Tokens", "tokens"),
    amount("Cost", "cost"),
  ].filter((column, n) => n < 2 || REPORT.cases.some((row) => column.key(row) !== null));

  let sort = { column: columns[1], direction: 1 };
  let sorted = [];
  let selected = [];
  let limit = PAGE;

  function formatted(value) {
    return value >= 100 ? Math.round(value).toLocaleString("en") : figure.format(value);
  }

  function caseName(row) {
    const link = el("a", { href: caseLink(row.id) }, row.id);
    return [link, el("small", { class: "clamp" }, row.input)];
  }

  function searchable(row) {
    const causes = row.causes.map((index) => REPORT.causes[index]);
    const texts = [row.id, row.input, row.category, row.fault, row.words, ...causes];
    return (row.searchable ??= texts.join("\n").toLowerCase());
  }

  function filter() {
    const words = control.q.value.toLowerCase().split(/\s+/).filter(Boolean);
    const [status, category, cause] = ["status", "category", "cause"].map((n) => control[n].value);
    selected = sorted.filter(
      (row) =>
        (!status || row.tags.includes(status)) &&
        (!category || row.category === category) &&
        (!cause || row.causes.includes(Number(cause))) &&
        words.every((word) => searchable(row).includes(word)),
    );
    limit = PAGE;
    draw();
  }

  function order() {
    const { column, direction } = sort;
    const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
    // A case without a value goes last, whichever the direction.
    sorted = REPORT.cases.toSorted((one, other) => {
      const [a, b] = [column.key(one), column.key(other)];
      return a === null || b === null ? (a === null) - (b === null) : direction * compare(a, b);
    });
    columns.forEach((other, n) => {
      const way = direction > 0 ? "ascending" : "descending";
      table.tHead.rows[0].cells[n].setAttribute("aria-sort", other === column ? way : "none");
    });
    filter();
  }

  function draw(most = limit) {
    const cells = (row) =>
      columns.map(({ kind, key, show = key }, n) =>
        n ? el("td", { class: kind }, show(row)) : el("th", { scope: "row" }, show(row)),
      );
    const shown = selected.slice(0, most);
    const body = el("tbody", {}, shown.map((row) => el("tr", {}, cells(row))));
    table.tBodies[0].replaceWith(body);
    const [all, found, drawn] = [REPORT.cases, selected, shown].map((rows) => rows.length);
    document.getElementById("count").textContent =
      `${formatted(found)} of ${formatted(all)} cases` +
      (drawn < found ? `; the first ${formatted(drawn)} are shown.` : ".") +
      (REPORT.cases.some((row) => row.candidate[1] > 1) ? " Amounts are means over trials." : "");
    const more = document.getElementById("more");
    more.hidden = drawn === found;
    more.textContent = `Show ${formatted(Math.min(found - drawn, MORE))} more`;
  }

  /** A spreadsheet would run text that starts like a formula; an apostrophe keeps it text. */
  function csvField(value) {
    if (typeof value !== "string") return value ?? "";
    const text = /^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]/.test(value) ? `'${value}` : value;
    return `"${text.replaceAll('"', '""')}"`;
  }

  function exportCsv() {
    const metrics = REPORT.metrics
      .map(([name], n) => [name, (row) => row.scores[n]])
      .filter(([, read]) => REPORT.cases.some((row) => read(row) !== null));
    const fields = [
      ["case_id", (row) => row.id],
      ["status", (row) => STATUSES.get(row.tags[0])[0]],
      ...["category", "input"].map((name) => [name, (row) => row[name]]),
      ["passed", (row) => row.candidate[0]],
      ["trials", (row) => row.candidate[1]],
      ["baseline_passed", (row) => row.baseline?.[0]],
      ["baseline_trials", (row) => row.baseline?.[1]],
      ["causes", (row) => row.causes.map((index) => REPORT.causes[index]).join("; ")],
      ...["fault", "calls", "latency_s", "tokens", "cost"].map((name) => [name, (row) => row[name]]),
      ...metrics,
    ];
    const rows = [fields.map(([name]) => name), ...selected.map((r) => fields.map(([, f]) => f(r)))];
    const text = rows.map((row) => `${row.map(csvField).join(",")}\r\n`).join("");
    // The byte-order mark tells Excel that this is UTF-8.
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    el("a", { href, download: "cases.csv" }).click();
  }

  function addOptions(select, options) {
    for (const [value, text] of options) select.append(el("option", { value }, text));
    select.parentElement.hidden = options.length === 0;
  }

  function setFilters(params) {
    for (const field of controls) field.value = params.get(field.name) ?? "";
    filter();
  }

  /** The address of the table as it is filtered now. */
  function link() {
    const set = controls.filter((field) => field.value).map((field) => [field.name, field.value]);
    return set.length ? `#${new URLSearchParams(set)}` : "#cases";
  }

  function start() {
    const statuses = statusOrder.flatMap((tag) => {
      const count = REPORT.cases.filter((row) => row.tags.includes(tag)).length;
      return count ? [[tag, `${STATUSES.get(tag)[0]} (${formatted(count)})`]] : [];
    });
    const categories = [...new Set(REPORT.cases.map((row) => row.category))].filter(Boolean);
    addOptions(control.status, statuses);
    addOptions(control.category, categories.map((name) => [name, name]));
    addOptions(control.cause, REPORT.causes.map((text, n) => [n, text.replaceAll("`", "")]));

    const headers = columns.map((column) => {
      const click = () => {
        sort = { column, direction: sort.column === column ? -sort.direction : 1 };
        order();
      };
      const button = el("button", { type: "button", click }, column.title);
      return el("th", { scope: "col", class: column.kind }, button);
    });
    table.tHead.append(el("tr", {}, headers));

    const remember = () => history.replaceState(null, "", link());
    for (const field of controls) {
      field.addEventListener("input", filter);
      field.addEventListener("input", remember);
    }
    document.getElementById("clear").addEventListener("click", () => {
      setFilters(new URLSearchParams());
      remember();
    });
    document.getElementById("export").addEventListener("click", exportCsv);
    document.getElementById("more").addEventListener("click", () => {
      const firstNew = limit;
      limit += MORE;
      draw();
      table.tBodies[0].rows[firstNew].querySelector("a").focus();
    });
    addEventListener("beforeprint", () => draw(MOST_PRINTED));
    addEventListener("afterprint", () => draw());
    order();
  }

  start();
  return {
    link,
    setFilters,
    isFilter: (params) => controls.some((field) => params.has(field.name)),
    neighbours: (row) => {
      const index = selected.indexOf(row);
      return index < 0 ? [] : [selected[index - 1], selected[index + 1]];
    },
    linkTo: (row) => table.tBodies[0].rows[selected.indexOf(row)]?.querySelector("a"),
  };
})();
