// What every page needs: tables that fit and say how long they are, and the way back.
(() => {
  const FIRST_ROWS = 20;
  const MOST_ROWS = 30; // It is not worth a click to spare fewer.
  const tables = [...document.querySelectorAll("table")];

  function fold(table) {
    const count = table.tBodies[0].rows.length;
    const button = document.createElement("button");
    const setFolded = (folded) => {
      table.classList.toggle("folded", folded);
      button.ariaExpanded = !folded;
      button.textContent = folded
        ? `${FIRST_ROWS} of ${count} rows are shown. Show all`
        : `Show only the first ${FIRST_ROWS}`;
    };
    button.className = "more";
    button.onclick = () => {
      setFolded(!table.classList.contains("folded"));
      if (table.classList.contains("folded")) button.scrollIntoView({ block: "nearest" });
    };
    for (const row of [...table.tBodies[0].rows].slice(FIRST_ROWS)) row.className = "further";
    setFolded(true);
    table.after(button);
  }

  // A table that is wider than its card becomes a list, with a name above each figure.
  function stack(table) {
    const names = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    for (const cell of table.querySelectorAll("td")) cell.dataset.name = names[cell.cellIndex];
    table.classList.add("stacked");
  }

  let fittedWidth = null;
  function fit() {
    if (fittedWidth === innerWidth || matchMedia("print").matches) return;
    fittedWidth = innerWidth;
    for (const table of tables) table.classList.remove("stacked");
    const tooWide = (table) => table.offsetWidth > table.previousElementSibling.offsetWidth + 1;
    tables.filter(tooWide).forEach(stack);
  }

  // The page that links here names itself, since a report cannot know who will.
  function offerWayBack() {
    const query = new URLSearchParams(location.search);
    const path = query.get("back") ?? "";
    if (!/^\.\.?\/.*\.html$/.test(path)) return;
    const link = document.querySelector("#back a");
    link.href = path;
    link.textContent = `← Back to the ${query.get("to") ?? "overview"}`;
    link.parentElement.hidden = false;
  }

  offerWayBack();
  tables.filter((table) => table.tBodies[0].rows.length > MOST_ROWS).forEach(fold);
  fit();
  addEventListener("resize", fit);
})();
