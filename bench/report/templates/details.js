// What lies behind a cell: its seeds, its settings and its command.

const details = new Map(data.details.map(([place, found]) => [JSON.stringify(place), found]));

/** `place` is a study, a problem and a model. `shown` has further columns, as a label and a value for each seed. */
function openCell(place, shown = []) {
  const { title, seeds, columns, settings, command } = details.get(JSON.stringify(place));
  const quantities = [...new Map([...shown, ...columns])];
  const table = element("table", { className: "results" },
    element("thead", {}, element("tr", {}, element("td"), ...seeds.map((seed) => element("th", { scope: "col" }, `seed ${seed}`)))),
    element("tbody", {}, ...quantities.map(([label, values]) => element("tr", {},
      element("th", { scope: "row", className: "words" }, label),
      ...values.map((value) => element("td", {}, compact(value)))))));
  find("#cell-title").textContent = title;
  find("dialog > div").replaceChildren(
    element("div", { className: "scroll" }, table),
    element("h4", {}, "To recompute it in an empty folder"),
    element("code", {}, command),
    element("h4", {}, "Settings"),
    element("dl", {}, ...settings.flatMap(([key, value]) => [element("dt", {}, key), element("dd", {}, value)])),
  );
  find("dialog").showModal();
}
