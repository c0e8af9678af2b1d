// Two models' rollouts, played on either side of the truth.

const NOT_FINITE = 255;
const reels = [];
let playing = null;

const currentFilm = () => data.films.findIndex((film) => film.problem === form.elements.film.value);
const labelOf = (list, name) => list.find((one) => one.name === name).label;

/** Offers the models that the chosen problem has a film of, and keeps those of `address` if it can. */
function offerModels(address) {
  const { models } = data.films[currentFilm()];
  ["left", "right"].forEach((side, place) => {
    form.elements[side].replaceChildren(...models.map((name) => new Option(labelOf(data.models, name), name)));
    defaults[side] = models[place] ?? models[0];
    restoreMenu(form.elements[side], address);
  });
}

/** From blue through white to red. */
function colourOf(level) {
  if (level === NOT_FINITE) return [119, 119, 119, 255];
  const share = Math.abs(level - 127) / 127;
  const end = level < 127 ? [20, 80, 170] : [160, 30, 30];
  return [...end.map((value) => 250 + (value - 250) * share), 255];
}

function paintPlane(canvas, levels, [columns, rows]) {
  const image = new ImageData(columns, rows);
  levels.forEach((level, at) => image.data.set(colourOf(level), 4 * ((rows - 1 - (at % rows)) * columns + Math.floor(at / rows))));
  Object.assign(canvas, { width: columns, height: rows, className: "plane" }).getContext("2d").putImageData(image, 0, 0);
}

function paintLine(canvas, levels, truth) {
  const pen = Object.assign(canvas, { width: 560, height: 400, className: "" }).getContext("2d");
  for (const [values, strokeStyle] of [[truth, "#c4c9d0"], [levels, "#0b63a5"]]) {
    Object.assign(pen, { strokeStyle, lineWidth: 3 }).beginPath();
    values.forEach((level, at) => {
      const point = [(560 * (at + 0.5)) / values.length, 400 * (1 - level / (NOT_FINITE - 1))];
      if (level === NOT_FINITE) return;
      if (values[at - 1] === NOT_FINITE) pen.moveTo(...point);
      else pen.lineTo(...point);
    });
    pen.stroke();
  }
}

async function showFrame() {
  const place = currentFilm();
  const { models, steps, shape, aspect, range, sliced } = data.films[place];
  reels[place] ??= inflated(`film-${place}`).then((response) => response.arrayBuffer());
  const bytes = new Uint8Array(await reels[place]);
  if (place !== currentFilm()) return;
  const slider = Object.assign(find("#rollouts input"), { max: steps.length - 1 });
  const size = shape.reduce((a, b) => a * b);
  const frame = (row) => bytes.subarray((row * steps.length + slider.valueAsNumber) * size).subarray(0, size);
  [form.elements.left.value, null, form.elements.right.value].forEach((name, at) => {
    const [canvas, caption] = find(".frames").children[at].children;
    const levels = frame(1 + models.indexOf(name));
    canvas.style.aspectRatio = aspect;
    canvas.ariaLabel = caption.textContent = name === null ? "Truth" : labelOf(data.models, name);
    if (shape.length > 1) paintPlane(canvas, levels, shape);
    else paintLine(canvas, levels, frame(0));
  });
  find("#rollouts output").textContent = `step ${steps[slider.valueAsNumber]}`;
  const [low, high] = range.map(compact);
  find("#rollouts > .note").textContent = `The first channel of one test trajectory${sliced ? ", in the middle plane" : ""}, ` +
    (shape.length > 1 ? `from ${low} (blue) to ${high} (red). Grey is masked or not finite.` : `from ${low} to ${high}. The truth is in grey.`);
}

function play(on) {
  const slider = find("#rollouts input");
  const frames = () => data.films[currentFilm()].steps.length;
  clearInterval(playing);
  playing = on ? setInterval(() => {
    slider.value = (slider.valueAsNumber + 1) % frames();
    showFrame();
  }, Math.min(500, 5000 / frames())) : null;
  find("#play").textContent = on ? "Pause" : "Play";
}

function startPlayer(address) {
  form.elements.film.append(...data.films.map(({ problem }) => new Option(labelOf(data.problems, problem), problem)));
  restoreMenu(form.elements.film, address);
  offerModels(address);
  find("#play").addEventListener("click", () => play(playing === null));
  find("#rollouts input").addEventListener("input", () => {
    play(false);
    showFrame();
  });
  find("#rollouts").addEventListener("change", ({ target }) => {
    if (target.name === "film") offerModels(new URLSearchParams(new FormData(form)));
    recordChoice();
    showFrame();
  });
  showFrame();
}
