"use strict";

for (const box of document.querySelectorAll(".box")) {
  const arrows = document.querySelectorAll(`.arrow[data-ends~="${box.dataset.box}"]`);
  box.onmouseenter = () => arrows.forEach((arrow) => arrow.classList.add("lit"));
  box.onmouseleave = () => arrows.forEach((arrow) => arrow.classList.remove("lit"));
}

const slider = document.getElementById("step");
if (slider) {
  const frames = document.querySelectorAll(".frame");
  const steps = document.querySelectorAll(".steps button");
  const back = document.getElementById("back");
  const next = document.getElementById("next");
  const show = (step) => {
    slider.value = step;
    frames.forEach((frame, n) => (frame.hidden = n !== step));
    steps.forEach((button, n) => button.classList.toggle("current", n === step));
    back.disabled = step === 0;
    next.disabled = step === frames.length - 1;
  };
  slider.oninput = () => show(slider.valueAsNumber);
  back.onclick = () => show(slider.valueAsNumber - 1);
  next.onclick = () => show(slider.valueAsNumber + 1);
  steps.forEach((button, n) => (button.onclick = () => show(n)));
  show(0);
}
