// Shows one pair's games. Names and boards reach the page only as text.
const byId = (id) => document.getElementById(id);
const { labels, frames, games } = JSON.parse(byId("data").textContent);
const [one, other, choice, step] = ["one", "other", "game", "step"].map(byId);
let shown = [];
let timer = null;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function outcome(game) {
  const [first, second] = game.seats.map((seat) => labels[seat]);
  if (game.score === 0.5) return "A draw";
  const [winner, loser] = game.score === 1 ? [first, second] : [second, first];
  return game.forfeit ? `${loser} lost by ${game.forfeit}` : `${winner} won`;
}

// A lone X or O is a piece. One that was not there a move ago is marked.
function textBoard(text, before) {
  let offset = 0;
  const parts = text.split(/\b([XO])\b/).map((part, index) => {
    const isNew = before[offset] !== part;
    offset += part.length;
    if (index % 2 === 0) return part;
    const piece = element(isNew ? "mark" : "span", part);
    piece.className = part;
    return piece;
  });
  return element("pre", ...parts);
}

function showStep() {
  const game = shown[choice.value];
  if (!game?.steps.length) {
    byId("board").replaceChildren();
    byId("caption").textContent = game ? `The page has no pictures of this game. Its moves: ${game.moves.join(", ")}` : "";
    return;
  }
  const [number, index] = game.steps[step.value];
  const frame = frames[index];
  const before = frames[game.steps[Math.max(step.value - 1, 0)][1]];
  const isPicture = frame.startsWith("data:image/png;");
  const board = isPicture ? Object.assign(new Image(), { src: frame, alt: "The position" }) : textBoard(frame, before);
  byId("board").replaceChildren(board);
  const random = number <= game.opening ? ", chosen at random" : "";
  const move = `Move ${number} of ${game.moves.length}: action ${game.moves[number - 1]}${random}.`;
  byId("caption").textContent = number ? move : "The start.";
}

function showGame() {
  const game = shown[choice.value];
  stop();
  step.max = Math.max((game?.steps.length ?? 0) - 1, 0);
  step.value = step.max;
  for (const id of ["play", "back", "on", "step"]) byId(id).disabled = step.max === "0";
  const seats = game?.seats.map((seat) => labels[seat]);
  byId("outcome").textContent = game ? `First player: ${seats[0]}. Second player: ${seats[1]}.` : "These two have no games.";
  showStep();
}

function showPair(first = one.value, second = other.value) {
  [one.value, other.value] = [first, second];
  const pair = [Number(first), Number(second)].sort().join();
  shown = games.filter((game) => [...game.seats].sort().join() === pair);
  choice.replaceChildren(...shown.map((game, index) => new Option(`Game ${index + 1}: ${outcome(game)}`, index)));
  showGame();
}

function move(by) {
  step.value = Number(step.value) + by;
  showStep();
}

function stop() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  if (timer) return stop();
  if (step.value === step.max) move(-step.max);
  byId("play").textContent = "Pause";
  timer = setInterval(() => (step.value === step.max ? stop() : move(1)), 600);
}

for (const select of [one, other]) {
  select.append(...labels.map((label, index) => new Option(label, index)));
  select.onchange = () => showPair();
}
choice.onchange = showGame;
step.oninput = showStep;
byId("play").onclick = play;
byId("back").onclick = () => move(-1);
byId("on").onclick = () => move(1);
byId("results").onclick = (event) => {
  if (!event.target.dataset.pair) return;
  showPair(...event.target.dataset.pair.split(" "));
  byId("replays").scrollIntoView();
};
showPair(...games[0].seats);
