// The keys of the marking page, and the score that the ticked items come to. The form works without this file.
const form = document.querySelector("form#mark");
const score = form.elements.score;
const ticks = [...form.querySelectorAll("input[name=tick]")];

function go(where) {
  form.requestSubmit(form.querySelector(`button[value=${where}]`));
}

// The rule of classroom/rubric.py.
function showSum() {
  const most = Number(score.dataset.most);
  const down = "down" in score.dataset;
  const steps = ticks.filter((box) => box.checked && box.dataset.points).map((box) => Number(box.dataset.points));
  const takesOff = steps.some((step) => step < 0) && !steps.some((step) => step > 0);
  const sum = steps.reduce((total, step) => total + step, down ? most : 0);
  score.placeholder = steps.length && takesOff === down ? Number(Math.min(most, Math.max(0, sum)).toFixed(4)) : "";
}

form.addEventListener("input", showSum);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const field = event.target;
  const inText = field.matches("textarea, .item input, [name=address], video");
  const box = ticks.find((one) => one.dataset.key === event.key);
  if (event.key === "Enter" && !event.shiftKey && !field.matches("button, summary, a, video")) go(field.closest(".item") ? "stay" : "save");
  else if (event.key === "Escape") score.focus();
  else if (inText) return;
  else if (event.key === "ArrowDown") go("next");
  else if (event.key === "ArrowUp") go("previous");
  else if (event.key === "+") form.elements.item_points.focus();
  else if (box) box.click();
  else return;
  event.preventDefault();
});

showSum();
score.focus({ preventScroll: true });
score.select();
