// The address says what is shown: #case=ID a case, and #status=…&q=… the table so filtered.
"use strict";

{
  const overview = document.getElementById("overview");
  const article = document.getElementById("case");
  const title = document.title;
  let opened = null;

  const openCase = async (id) => {
    const address = location.hash;
    const index = REPORT.cases.findIndex((row) => row.id === id);
    const details = index >= 0 && (await loadDetails(index));
    if (location.hash !== address) return;
    opened = REPORT.cases[index];
    const [previous, next] = caseTable.neighbours(opened);
    const links = el(
      "nav",
      { "aria-label": "Cases" },
      el("span", {}, el("a", { href: caseTable.link() }, "← Back to the cases")),
      previous && el("a", { href: caseLink(previous.id) }, "Previous"),
      next && el("a", { href: caseLink(next.id) }, "Next"),
    );
    const unknown = el("h1", { tabindex: -1 }, `This report has no run of the case ${id}.`);
    article.replaceChildren(links, ...(details ? caseView(opened, details) : [unknown]));
    document.title = `${id} · ${title}`;
    overview.hidden = true;
    article.hidden = false;
    scrollTo(0, 0);
    article.querySelector("h1").focus({ preventScroll: true });
  };

  const openOverview = (params) => {
    const address = location.hash;
    const left = opened;
    opened = null;
    document.title = title;
    overview.hidden = false;
    article.hidden = true;
    const isTable = caseTable.isFilter(params) || address === "#cases";
    if (isTable && address !== caseTable.link()) caseTable.setFilters(params);
    const row = left && (isTable || !address) && caseTable.linkTo(left);
    if (row) {
      row.focus();
    } else if (isTable) {
      document.querySelector("#cases h2").focus({ preventScroll: true });
      document.getElementById("cases").scrollIntoView();
    } else {
      document.getElementById(address.slice(1))?.scrollIntoView();
    }
  };

  const route = () => {
    const params = new URLSearchParams(location.hash.slice(1));
    if (params.has("case")) openCase(params.get("case"));
    else openOverview(params);
  };

  addEventListener("hashchange", route);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !article.hidden) location.hash = caseTable.link();
  });
  route();
}
