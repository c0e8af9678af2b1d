for (const film of document.querySelectorAll(".film")) {
  const steps = film.dataset.steps.split(" ");
  const [button, slider, output] = film.querySelector(".player").children;
  let timer = null;
  const show = (frame) => {
    slider.value = frame;
    film.style.setProperty("--frame", frame);
    output.textContent = `step ${steps[frame]}`;
  };
  const play = (on) => {
    clearInterval(timer);
    timer = on ? setInterval(() => show((slider.valueAsNumber + 1) % steps.length), 400) : null;
    button.textContent = on ? "Pause" : "Play";
  };
  button.addEventListener("click", () => play(timer === null));
  slider.addEventListener("input", () => {
    play(false);
    show(slider.valueAsNumber);
  });
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
}
