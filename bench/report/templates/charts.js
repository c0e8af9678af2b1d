// Three charts with a panel for each chosen problem. Plotly is unpacked only once a chart comes into view.

let plotly;
function loadPlotly() {
  plotly ??= inflated("plotly").then((response) => response.text()).then((text) => {
    document.head.append(element("script", { text }));
  });
  return plotly;
}

// Plotly reads some tags in its labels.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text) => literal(text.length > 32 ? `${text.slice(0, 31)}…` : text);
const axis = (title, logarithmic) => ({ title: { text: literal(title), standoff: 4 }, type: logarithmic ? "log" : "linear" });

// Each gives a panel's axes, and the lines of one cell in it.
const CHARTS = {
  "error-against-step": ({ problem, metric, step, ranked }) => ({
    x: axis("step", true),
    y: axis(data.metrics[metric].label, ranked),
    shapes: [
      { type: "rect", x0: problem.window, x1: problem.points.at(-1), fillcolor: "#f1f3f5", line: { width: 0 }, layer: "below" },
      { type: "line", x0: step, x1: step, line: { width: 1, dash: "dot", color: "#5c6470" } },
    ].filter((shape) => shape.x0 <= problem.points.at(-1)),
    lines: (cell) => [{ x: problem.points, y: problem.points.map((_, point) => errorAt(cell, metric, point)) }],
  }),
  "error-against-cost": ({ metric, step, point, ranked }) => ({
    x: axis(form.elements.cost.selectedOptions[0]?.text ?? "", true),
    y: axis(measureOf({ metric, step }), ranked),
    lines: (cell) => {
      const cost = cell.cost[form.elements.cost.value];
      return cost > 0 ? [{ x: [cost], y: [errorAt(cell, metric, point)], mode: "markers" }] : [];
    },
  }),
  "learning-curves": () => ({
    x: axis("optimiser step", false),
    y: axis(form.elements.learning.selectedOptions[0].text, true),
    lines: (cell) => cell.histories.map(([x, loss, valid]) => ({ x, y: form.elements.learning.value === "loss" ? loss : valid })),
  }),
};

function traces(panel, problem, models, named) {
  return models.filter((place) => problem.cells[place]).flatMap((place) => {
    const { label, colour, dash, symbol } = data.models[place];
    const lines = panel.lines(problem.cells[place]).filter((line) => line.y.some(Number.isFinite));
    return lines.map((line) => ({
      mode: "lines+markers",
      ...line,
      y: line.y.map((value) => (Number.isFinite(value) ? value : null)),
      connectgaps: true,
      name: shortened(label),
      legendgroup: String(place),
      legendrank: place,
      showlegend: !named.has(place) && Boolean(named.add(place)),
      line: { color: colour, dash, width: 1.5 },
      marker: { color: colour, symbol, size: line.mode ? 10 : 6, maxdisplayed: 4 },
      hovertemplate: "%{fullData.name}: %{y:.3~g} at %{x:.3~g}<extra></extra>",
    }));
  });
}

/** A model that blows up leaves the panel, instead of squeezing the others. */
function errorRange(lines) {
  const positive = lines.map((line) => line.y.filter((value) => value > 0)).filter((values) => values.length);
  const peaks = positive.map((values) => Math.max(...values)).sort((a, b) => a - b);
  const high = Math.min(peaks.at(-1), 1e3 * peaks[peaks.length >> 1]);
  return high < peaks.at(-1) ? { range: [Math.log10(Math.min(...positive.flat()) / 2), Math.log10(2 * high)] } : {};
}

/** Ticks for a logarithmic axis: powers of ten, or also their doubles and fivefolds where the values span little. */
function logTicks(values) {
  const positive = values.filter((value) => value > 0);
  const decades = Math.log10(Math.max(...positive) / Math.min(...positive));
  if (decades > 2.2) return { dtick: Math.ceil(Math.min(decades, 12) / 6) };
  return decades > 0.5 ? { dtick: "D2", tickformat: "~g", minorloglabels: "complete" } : { tickformat: "~g" };
}

async function drawChart(box) {
  await loadPlotly();
  const { models, columns } = chosen();
  const named = new Set();
  const panels = columns.map((column) => {
    // A summary of the whole rollout has no curve, so the first metric is drawn in its place.
    const curveless = box.id === "error-against-step" && data.metrics[column.metric].whole;
    const panel = CHARTS[box.id](curveless ? { ...column, metric: 0, ranked: true } : column);
    return { ...panel, title: column.problem.label, traces: traces(panel, column.problem, models, named) };
  }).filter((panel) => panel.traces.length);
  if (!panels.length) {
    Plotly.purge(box);
    box.replaceChildren(element("p", { className: "note" }, "These runs hold nothing to draw here."));
    return false;
  }
  // In pixels: the panels fill rows under a legend.
  const width = box.clientWidth;
  const across = Math.min(panels.length, Math.max(1, Math.floor(width / 340)));
  const legendLength = [...named].reduce((sum, place) => sum + 56 + 6.5 * Math.min(32, data.models[place].label.length), 0);
  const [down, top] = [300, 16 + 20 * Math.ceil(legendLength / Math.max(width - 70, 1))];
  const height = down * Math.ceil(panels.length / across);
  const layout = {
    width, height: height + top, margin: { l: 0, r: 0, t: top, b: 0, autoexpand: false }, font: { size: 11 },
    legend: { orientation: "h", y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false, tracegroupgap: 0 },
    showlegend: true, dragmode: false, annotations: [], shapes: [],
  };
  panels.forEach((panel, at) => {
    const [left, above] = [(at % across) / across, 1 - (Math.floor(at / across) * down) / height];
    const [x, y] = ["x", "y"].map((letter) => (at ? `${letter}${at + 1}` : letter));
    const shared = { exponentformat: "power", showline: true, linecolor: "#999", zeroline: false, nticks: 6 };
    const ticks = (letter) => (panel[letter].type === "log" ? logTicks(panel.traces.flatMap((trace) => trace[letter])) : {});
    const range = panel.y.type === "log" ? errorRange(panel.traces) : {};
    layout[x.replace("x", "xaxis")] = { ...shared, ...panel.x, ...ticks("x"), anchor: y, domain: [left + 66 / width, left + 1 / across - 12 / width] };
    layout[y.replace("y", "yaxis")] = { ...shared, ...panel.y, ...ticks("y"), ...range, anchor: x, domain: [above - (down - 48) / height, above - 28 / height] };
    layout.annotations.push({ text: shortened(panel.title), xref: `${x} domain`, yref: `${y} domain`, x: 0.5, y: 1, yanchor: "bottom", showarrow: false, font: { size: 13 } });
    layout.shapes.push(...(panel.shapes ?? []).map((shape) => ({ ...shape, xref: x, yref: `${y} domain`, y0: 0, y1: 1 })));
    for (const trace of panel.traces) Object.assign(trace, { xaxis: x, yaxis: y });
  });
  box.querySelector(".note")?.remove();
  await Plotly.react(box, panels.flatMap((panel) => panel.traces), layout, { displayModeBar: false });
  return true;
}

const chartWatcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    chartWatcher.unobserve(target);
    drawChart(target);
  }
}, { rootMargin: "200px" });

/** Each chart is drawn again when it is next in view. */
function refreshCharts() {
  for (const box of document.querySelectorAll(".chart")) chartWatcher.observe(box);
}

async function downloadChart(name) {
  const box = document.getElementById(name);
  if (!(await drawChart(box))) return;
  const url = await Plotly.toImage(box, { format: "svg", width: box.layout.width, height: box.layout.height });
  download(`${name}.svg`, decodeURIComponent(url.slice(url.indexOf(",") + 1)), "image/svg+xml");
}
