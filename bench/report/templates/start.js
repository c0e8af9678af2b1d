// Joins the parts to the page's controls.

function update() {
  recordChoice();
  showRanking();
  refreshCharts();
}

/** A link to a closed table or figure opens it. */
function openTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (target?.tagName === "DETAILS") {
    target.open = true;
    target.scrollIntoView();
  }
}

const address = new URLSearchParams(location.search);
restoreChoice(address);
if (data.films.length) startPlayer(address);
showRanking();
refreshCharts();
openTarget();

addEventListener("hashchange", openTarget);
addEventListener("resize", refreshCharts);
for (const part of [form, find("#curves")]) part.addEventListener("change", update);
find("#csv").addEventListener("click", () => download("ranking.csv", rankingAsCsv(), "text/csv"));
find("#latex").addEventListener("click", () => download("ranking.tex", rankingAsLatex(), "text/x-tex"));
document.addEventListener("click", ({ target }) => {
  const { all, none, svg } = target.dataset;
  if (all || none) {
    for (const box of boxes(all || none)) box.checked = Boolean(all);
    update();
  }
  if (svg) downloadChart(svg);
  const row = target.closest("[data-cell]");
  if (row) openCell(JSON.parse(row.dataset.cell));
});
