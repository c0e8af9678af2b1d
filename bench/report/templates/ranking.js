// The ranking of the current choice: on the page, as CSV and as LaTeX.

/** For each model of a column, its error, rank and signs. */
function judged({ problem, metric, step, point, ranked }, models) {
  const entries = new Map(models.map((model) => {
    const cell = problem.cells[model];
    return [model, { cell, error: errorAt(cell, metric, point), signs: "" }];
  }));
  const error = (model) => entries.get(model).error;
  const entered = models.filter((model) => ranked && !data.models[model].control && !Number.isNaN(error(model)));
  for (const model of entered.length > 1 ? entered : []) { // a model that ran alone has won nothing
    const beaten = entered.filter((other) => error(other) < error(model)).length;
    const equal = entered.filter((other) => error(other) === error(model)).length;
    entries.get(model).rank = beaten + (equal + 1) / 2;
  }
  const order = entered.filter((model) => error(model) < Infinity).sort((a, b) => error(a) - error(b));
  const [best, published] = [order[0], order.find((model) => data.models[model].published)];
  const [ties, publishedTies] = problem.ties[metric][step] ?? [{}, {}];
  for (const [model, entry] of entries) {
    if (best !== undefined) {
      entry.best = order.includes(model) && entry.error === error(best);
      const tied = !entry.best && ties[best]?.includes(model);
      const apart = published !== undefined && error(published) > error(best);
      if (tied) entry.signs += "*";
      if (entry.error < error(best)) entry.signs += "†";
      if (apart && model === published) entry.signs += "§";
      if (apart && !tied && publishedTies[published]?.includes(model)) entry.signs += "°";
    }
    entry.signs += entry.cell?.sign ?? "";
    if (entry.error === Infinity) entry.text = "diverged";
    else if (Number.isNaN(entry.error)) entry.text = problem.absences[model] ?? "–";
    else entry.text = compact(entry.error);
  }
  return entries;
}

function ranking() {
  const { models, columns } = chosen();
  const judgements = columns.map((column) => judged(column, models));
  const contested = judgements.filter((entries) => [...entries.values()].some((entry) => entry.rank)).length;
  const rows = models.map((place) => {
    const entries = judgements.map((entries) => entries.get(place));
    const ranks = entries.map((entry) => entry.rank).filter(Boolean);
    const over = ranks.length && ranks.length < contested ? ` (on ${ranks.length} of ${contested})` : "";
    const rank = ranks.length ? mean(ranks) : Number.MAX_VALUE;
    return { model: data.models[place], entries, rank, problems: ranks.length, shown: ranks.length ? rank.toFixed(1) + over : "–" };
  });
  // A model must not lead by failing, or never running, on the problems that are hard for it.
  rows.sort((a, b) => a.model.control - b.model.control || b.problems - a.problems || a.rank - b.rank);
  const signs = rows.flatMap((row) => row.entries.map((entry) => entry.signs)).join("");
  return { columns, rows, notes: Object.entries(data.signs).filter(([sign]) => signs.includes(sign)).map(([, note]) => note) };
}

const EXPLANATION = "The mean over seeds. Bold: the lowest. Controls come last and are not ranked.";

function rankingCell(entry, { problem, metric, step, point }, model) {
  const cell = element("td", { className: entry.best ? "best" : entry.error === Infinity ? "diverged" : "" });
  cell.append(entry.cell ? element("button", { type: "button" }, entry.text) : entry.text);
  cell.append(element("span", { className: "signs" }, entry.signs));
  if (!entry.cell) return cell;
  const share = entry.cell.diverged[point];
  const remarks = [share > 0 ? `${Math.max(1, Math.round(100 * share))}% of rollouts` : "", entry.cell.shortfall];
  cell.append(...remarks.filter(Boolean).map((remark) => element("small", {}, remark)));
  const shown = point < 0 ? [] : [[measureOf({ metric, step }), entry.cell.values[metric][point]]];
  cell.addEventListener("click", () => openCell([problem.study, problem.name, model.name], shown));
  return cell;
}

function showRanking() {
  const { columns, rows, notes } = ranking();
  const heading = (className, ...children) => element("th", { scope: "col", className }, ...children);
  const head = element("tr", {}, heading("words", "Model"), heading("", "Mean rank"), ...columns.map((column) =>
    heading("", column.problem.label, element("small", {}, measureOf(column)))));
  const body = rows.map(({ model, entries, shown }) => element("tr", { className: model.control ? "control" : "" },
    element("th", { scope: "row", className: "words" }, model.label),
    element("td", {}, shown),
    ...entries.map((entry, at) => rankingCell(entry, columns[at], model))));
  find("#ranking table").replaceChildren(element("thead", {}, head), element("tbody", {}, ...body));
  const hint = rows.length && columns.length ? "Choose a number for its seeds, settings and command." : "Tick a model and a problem.";
  find("#ranking > .note").textContent = [hint, EXPLANATION, ...notes.map((note) => note.label)].join(" ");
}

function rankingAsCsv() {
  const { columns, rows } = ranking();
  const quoted = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const number = (value) => (value === Infinity ? "inf" : Number.isFinite(value) ? Number(value.toPrecision(6)) : "");
  const lines = columns.flatMap(({ problem, metric, step }, at) => rows.map(({ model, entries }) =>
    [problem.csv, model.csv, data.metrics[metric].csv].map(quoted).concat(step, number(entries[at].error), number(entries[at].rank))));
  return ["pde,model,metric,step,value,rank", ...lines.map((line) => line.join(",")), ""].join("\n");
}

function rankingAsLatex() {
  const { columns, rows, notes } = ranking();
  const dashes = (text) => text.replace("–", "--");
  const entry = ({ best, text, signs }) =>
    (best ? `\\textbf{${text}}` : dashes(text)) + [...signs].map((sign) => data.signsInTex[sign]).join("");
  const line = (texts) => `${texts.join(" & ")} \\\\`;
  return [
    "% Made by afno-bench. Needs in the preamble: \\usepackage{booktabs,graphicx}",
    "\\begin{table*}[tp]",
    `\\caption{Ranking by the error of a long rollout. ${data.scale.tex}}`,
    "\\centering\\footnotesize\\setlength{\\tabcolsep}{3pt}",
    "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
    `\\begin{tabular}{l${"r".repeat(columns.length + 1)}}`,
    "\\toprule",
    line(["Model", "Mean rank", ...columns.map((column) => column.problem.tex)]),
    line(["", "", ...columns.map((column) => data.metrics[column.metric].tex)]),
    line(["", "", ...columns.map((column) => (data.metrics[column.metric].whole ? "" : `step ${column.step}`))]),
    "\\midrule",
    ...rows.map((row) => line([row.model.tex, dashes(row.shown), ...row.entries.map(entry)])),
    "\\bottomrule",
    "\\end{tabular}}",
    `\\par\\smallskip{\\raggedright ${[EXPLANATION, ...notes.map((note) => note.tex)].join(" ")}\\par}`,
    "\\end{table*}",
    "",
  ].join("\n");
}
