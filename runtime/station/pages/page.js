// What the preview and the review share. Boxes and points are in fractions of a camera's picture.

const TAG_PIXELS = 20;  // A box nearer than this to the picture's top has its tag below it.

export const $ = (selector, within = document) => within.querySelector(selector);
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const add = (template, parent) => parent.appendChild($(template).content.firstElementChild.cloneNode(true));
export const nameOf = ({id, label}) => `target ${id}` + (label && label !== "object" ? ` (${label})` : "");
export const joined = parts => parts.filter(Boolean).join(" · ");

document.body.insertAdjacentHTML("beforeend", `
  <template id="box"><div class="box"><b></b></div></template>
  <template id="expert"><div class="expert"><span></span><output></output><div class="bar"></div></div></template>`);

// Stays connected. Returns the function that sends a message, which says whether it could.
export function connect({onopen, onmessage, onclose}) {
  let socket;
  (function open() {
    const token = encodeURIComponent(decodeURIComponent(location.hash.slice(1)));
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/socket?token=${token}`);
    socket.onopen = () => {
      $("#notice").textContent = "";
      onopen();
    };
    socket.onmessage = ({data}) => onmessage(JSON.parse(data));
    socket.onclose = () => {
      onclose();
      $("#notice").textContent = "moetrack has ended or is out of reach, or it needs a token: end the address in #TOKEN.";
      setTimeout(open, 1000);
    };
  })();
  return message => {
    if (socket.readyState !== WebSocket.OPEN) return false;
    socket.send(typeof message === "string" ? message : JSON.stringify(message));
    return true;
  };
}

export function place(element, box, colour = "") {
  const [left, top, width, height] = box.map(value => `${100 * value}%`);
  Object.assign(element.style, {left, top, width, height}).setProperty("--colour", colour);
}

// One element for each target. They outlive the frame, because a click needs the same element under press and release.
export function keepInStep(parent, template, targets, fill) {
  const stale = new Set(parent.querySelectorAll("[data-target]"));
  for (const target of targets) {
    let element = $(`[data-target="${target.id}"]`, parent);
    if (!element) {  // One that an undo brings back returns to its place.
      element = parent.insertBefore(add(template, parent), [...stale].find(other => other.dataset.target > target.id) ?? null);
      element.dataset.target = target.id;
    }
    stale.delete(element);
    fill(element, target);
  }
  stale.forEach(element => element.remove());
}

// `styleOf` gives a target's colour and tag, and whether it is selected.
export function showBoxes(stage, targets, boxes, styleOf) {
  const height = stage.clientHeight;
  keepInStep(stage, "#box", targets.filter(({id}) => boxes[id]), (box, {id, state}) => {
    const {colour, tag, isSelected} = styleOf(id);
    place(box, boxes[id], colour);
    $("b", box).textContent = tag;
    box.classList.toggle("unsure", state !== "tracking");
    box.classList.toggle("selected", isSelected);
    box.classList.toggle("high", boxes[id][1] * height < TAG_PIXELS);
  });
}

export function showExperts(target, legend) {
  for (const [expert, {name, colour}] of Object.entries(legend)) {
    const row = $(`#${expert}-expert`) ?? Object.assign(add("#expert", $("#experts")), {id: `${expert}-expert`});
    const score = target?.scores[expert], hasWon = target?.box && target.expert === expert;
    $("span", row).textContent = hasWon ? `${name} wins` : name;
    $("output", row).textContent = score?.toFixed(2) ?? "–";
    row.style.cssText = `--colour: ${colour}; --score: ${100 * (score ?? 0)}%; color: ${hasWon ? colour : ""}`;
  }
}

// The smallest box under the point, so that one inside another can be reached.
function targetAt([x, y], boxes) {
  const hits = Object.entries(boxes).filter(([, box]) =>
    box && x >= box[0] && x <= box[0] + box[2] && y >= box[1] && y <= box[1] + box[3]);
  return Number(hits.sort(([, a], [, b]) => a[2] * a[3] - b[2] * b[3])[0]?.[0]) || null;
}

// A click on a box selects it. Elsewhere it starts a target, unless a stray one would cost the operator one that is held.
export function obeyClick(point, boxes, mayStart, {select, start}) {
  const id = targetAt(point, boxes);
  if (id) select(id);
  else if (mayStart) start();
}

export function pointIn(element, {clientX, clientY}) {
  const {left, top, width, height} = element.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map(value => clamp(value, 0, 1));
}

// Between `onstart` and `onend` comes a box or a click, unless the gesture is broken off. Both are told whether it adds.
export function watchDrags(stage, {onstart, onbox, onclick, onend}) {
  let corner = null, outline = null;
  const boxTo = ([x, y]) => [Math.min(x, corner[0]), Math.min(y, corner[1]), Math.abs(x - corner[0]), Math.abs(y - corner[1])];
  stage.onpointerdown = event => {
    if (event.button || corner) return;
    stage.setPointerCapture(event.pointerId);
    corner = pointIn(stage, event);
    onstart();
  };
  stage.onpointermove = event => corner && place(outline ??= add("#box", stage), boxTo(pointIn(stage, event)), "white");
  stage.onpointerup = event => {
    if (!corner) return;
    const box = boxTo(pointIn(stage, event)), isAdding = event.shiftKey || $("#add").ariaPressed === "true";
    if (Math.min(box[2] * stage.clientWidth, box[3] * stage.clientHeight) < 3) onclick(corner, isAdding);
    else onbox(box, isAdding);
  };
  stage.onlostpointercapture = () => {
    outline?.remove();
    corner = outline = null;
    onend();
  };
}

$("#add").onclick = ({currentTarget: button}) => button.ariaPressed = button.ariaPressed !== "true";
