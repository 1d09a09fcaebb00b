// Draws the screens that controls.py describes, and sends back keys and clicks.

const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space" };
const MOST_QUEUED = 8;

function add(parent, tag, className, text = "") {
  const child = Object.assign(document.createElement(tag), { className, textContent: text });
  parent.append(child);
  return child;
}

// Each of the two views builds its part of the page, and returns `draw` for a new screen and `stop`.

function boardView({ root, stage, status, screen, send, isWaiting }) {
  const { board, columns, names, moveName, landings } = screen();
  const grid = add(stage, "div", `rl-play-board rl-play-${moveName}s`);
  grid.style.setProperty("--columns", columns);
  const squares = [...board].map((_, square) => {
    const move = square % landings.length;
    const button = add(grid, "button", "rl-play-square");
    button.tabIndex = square === move ? 0 : -1;
    button.onpointerenter = button.onfocus = () => preview(move);
    button.onpointerleave = button.onblur = () => preview(null);
    button.onclick = () => {
      const landing = screen().landings[move];
      if (landing === null || screen().over || isWaiting()) return;
      preview(null);
      squares[landing].dataset.mark = "XO"[screen().player]; // At once, since the opponent may think for long.
      status.textContent = "Waiting for the reply…";
      send({ type: "step", move });
    };
    return button;
  });

  function preview(move) {
    const landing = screen().landings[move];
    squares.forEach((button, square) => button.classList.toggle("rl-play-next", square === landing));
  }

  let before = board;
  function draw() {
    const now = screen();
    squares.forEach((button, square) => {
      const mark = now.board[square];
      const holds = names["XO".indexOf(mark)] ?? "empty";
      button.dataset.mark = mark;
      button.setAttribute("aria-label", `${moveName} ${square % landings.length}, ${holds}`);
      button.classList.toggle("rl-play-winning", now.winning.includes(square));
      button.classList.toggle("rl-play-new", mark !== before[square] && mark === "OX"[now.player]);
    });
    root.dataset.over = now.over;
    before = now.board;
  }
  return { draw, stop() {} };
}

function keyView({ root, stage, bar, screen, send, isWaiting }) {
  const { keys, idle, fps } = screen();
  const picture = add(stage, "img", "rl-play-picture");
  picture.alt = "The game";
  const notice = add(stage, "div", "rl-play-notice");
  const legend = add(root, "div", "rl-play-keys");
  bar.before(legend); // Above the text, whose changing length would move the keys under a finger.
  const pause = fps ? add(bar, "button", "rl-play-button") : null;
  const buttons = new Map();
  let held = []; // In the order of pressing.
  let tapped = []; // Pressed since the last step, so that a short tap is not missed.
  let running = false;
  let timer = null;
  let due = 0;

  function tick() {
    timer = null;
    if (!running || isWaiting()) return;
    due = Math.max(due + 1000 / fps, performance.now());
    send({ type: "step", held: [...new Set([...held, ...tapped])] });
    tapped = [];
  }

  function run(wanted) {
    running = wanted && fps > 0 && !screen().over;
    due = performance.now();
    if (!running) tapped = [];
    update();
  }

  function update() {
    if (screen().over) running = false;
    if (running && timer === null && !isWaiting()) timer = setTimeout(tick, due - performance.now());
    if (pause) pause.textContent = running ? "Pause" : "Play";
    if (screen().over) notice.textContent = "Press Enter or Restart to play again";
    else if (!root.contains(document.activeElement)) notice.textContent = "Click here to play";
    else notice.textContent = fps && !running ? "Press a key to play. Enter pauses." : "";
    buttons.forEach((button, key) => button.classList.toggle("rl-play-held", held.includes(key)));
  }

  function press(key) {
    held = [...held.filter((other) => other !== key), key];
    if (fps) tapped.push(key);
    else if (!screen().over) send({ type: "step", held });
    if (running) update();
    else run(true);
  }

  function release(key) {
    held = held.filter((other) => other !== key);
    update();
  }

  for (const [key, label] of keys) {
    const button = add(legend, "button", "rl-play-button rl-play-key");
    add(button, "kbd", "", KEY_NAMES[key] ?? key.toUpperCase());
    add(button, "span", "", label);
    button.tabIndex = -1;
    button.onpointerdown = () => {
      root.focus({ preventScroll: true });
      press(key);
    };
    button.onpointerup = button.onpointerleave = button.onpointercancel = () => release(key);
    button.oncontextmenu = (event) => event.preventDefault(); // A long touch holds the key.
    buttons.set(key, button);
  }
  if (idle) add(legend, "span", "rl-play-quiet", `No key: ${idle}`);
  if (pause) {
    pause.onclick = () => {
      root.focus({ preventScroll: true });
      run(!running);
    };
  }

  const nameOf = (event) => (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  root.tabIndex = 0;
  root.onkeydown = (event) => {
    const key = nameOf(event);
    const isOurs = buttons.has(key) || (key === "Enter" && event.target === root);
    if (!isOurs || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat) return;
    if (key !== "Enter") press(key);
    else if (screen().over) send({ type: "restart" });
    else run(!running);
  };
  root.onkeyup = (event) => release(nameOf(event));
  root.addEventListener("focusin", update);
  root.addEventListener("focusout", (event) => {
    if (root.contains(event.relatedTarget)) return;
    held = [];
    run(false);
  });

  function draw() {
    picture.src = screen().picture;
    update();
  }
  return { draw, stop: () => run(false) };
}

function render({ model, el }) {
  const root = add(el, "div", "rl-play");
  root.dataset.lmSuppressShortcuts = "true"; // Or JupyterLab would take the arrows to move between cells.
  const stage = add(root, "div", "rl-play-stage");
  const bar = add(root, "div", "rl-play-bar");
  const words = add(bar, "div", "rl-play-words");
  const status = add(words, "div", "rl-play-status");
  const count = add(words, "div", "rl-play-quiet");
  const screen = () => model.get("screen");

  // One message is on its way at a time, so a slow env or a busy kernel slows the game and does not flood it.
  const queue = [];
  function send(message) {
    if (queue.length >= MOST_QUEUED) return;
    queue.push(message);
    if (queue.length === 1) model.send(message);
  }

  const parts = { root, stage, bar, status, screen, send, isWaiting: () => queue.length > 0 };
  const view = screen().board ? boardView(parts) : keyView(parts);
  if (!screen().fps) status.setAttribute("role", "status");
  add(bar, "button", "rl-play-button", "Restart").onclick = () => {
    view.stop();
    root.focus({ preventScroll: true });
    send({ type: "restart" });
  };

  function draw() {
    queue.shift();
    if (queue.length) model.send(queue[0]);
    status.textContent = screen().status;
    count.textContent = `Episodes played: ${screen().episodes}`;
    view.draw();
  }
  model.on("change:screen", draw);
  draw();
  return view.stop;
}

export default { render };
