// The reader's choice lives in the form, and is mirrored in the address.

const form = find("#choice");
const boxes = (name) => [...form.querySelectorAll(`input[name=${name}]`)];
const selects = () => [...form.elements].filter((control) => control.tagName === "SELECT");
const defaults = {
  model: data.models.map((model) => model.name),
  pde: data.problems.filter((problem) => problem.counted).map((problem) => problem.name),
  metric: data.start.metric,
  step: String(data.start.step),
};

/** Sets a menu to the address's value, or else to its default; a value that it lacks is ignored. */
function restoreMenu(select, address) {
  const wanted = [address.get(select.name), defaults[select.name]];
  const offered = [...select.options].map((option) => option.value);
  defaults[select.name] ??= offered[0];
  select.value = wanted.find((value) => offered.includes(value)) ?? offered[0];
}

function restoreChoice(address) {
  for (const name of ["model", "pde"]) {
    const wanted = address.has(name) ? address.getAll(name) : defaults[name];
    for (const box of boxes(name)) box.checked = wanted.includes(box.value);
  }
  for (const select of selects()) restoreMenu(select, address);
}

function recordChoice() {
  const address = new URLSearchParams();
  for (const name of ["model", "pde"]) {
    const ticked = boxes(name).filter((box) => box.checked).map((box) => box.value);
    if (JSON.stringify(ticked) !== JSON.stringify(defaults[name])) {
      for (const value of ticked.length ? ticked : [""]) address.append(name, value);
    }
  }
  for (const { name, value } of selects()) {
    if (value !== (defaults[name] ?? "")) address.set(name, value);
  }
  const url = new URL(location);
  url.search = address;
  history.replaceState(null, "", url);
}

/** The chosen models, as places in `data.models`, and a column for each chosen problem. */
function chosen() {
  const places = (name) => boxes(name).flatMap((box, place) => (box.checked ? [place] : []));
  const columns = places("pde").map((place) => {
    const problem = data.problems[place];
    const name = form.elements.metric.value || problem.rankMetric;
    const metric = data.metrics.findIndex((one) => one.name === name);
    const step = Number(form.elements.step.value) || problem.rankStep;
    return { problem, metric, step, point: problem.points.indexOf(step), ranked: problem.ranked[metric] };
  });
  return { models: places("model"), columns };
}

/** Such as "Rel.L2, step 100". */
function measureOf({ metric, step }) {
  const { label, whole } = data.metrics[metric];
  return whole ? label : `${label}, step ${step}`;
}

/** The mean over seeds: Infinity where a rollout diverged, and NaN where there is no value. */
function errorAt(cell, metric, point) {
  if (!cell || point < 0) return NaN;
  if (cell.diverged[point] > 0) return Infinity;
  const seeds = cell.values[metric][point];
  return seeds.includes(null) ? NaN : mean(seeds);
}
