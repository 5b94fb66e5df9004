import {candidateStyle, showFinder, watchFinder} from "./candidates.js";
import {$, add, connect, joined, keepInStep, obeyClick, showBoxes, showExperts, watchDrags} from "./page.js";

const SILENCE_MS = 3000;

let watchdog;
let isDragging = false;  // The pictures then stand still.
let isWaiting = false;   // For a frame: there is never more than one on its way.
let shown = null;        // The frame on the screen.

const send = connect({
  onopen() {
    isWaiting = false;
    askForFrame();
  },
  onmessage(message) {
    if ("notice" in message) {
      if (message.notice) $("#notice").textContent = message.notice;
      return;
    }
    isWaiting = false;
    clearTimeout(watchdog);
    if (message.news) $("#notice").textContent = message.news;
    if (isDragging) return;
    show(message);
    requestAnimationFrame(askForFrame);  // A hidden tab asks for nothing.
  },
  onclose: showOffline,
});

function command(message) {
  $("#notice").textContent = "";
  send(message);
}

function askForFrame() {
  if (isWaiting || isDragging || !send("next")) return;
  isWaiting = true;
  watchdog = setTimeout(showOffline, SILENCE_MS);
}

// A still picture must never pass for a live one.
function showOffline() {
  clearTimeout(watchdog);
  $("#state").textContent = "offline";
  document.querySelectorAll("figure").forEach(figure => figure.classList.add("away"));
}

function show(frame) {
  const {step, panels, colours, legend, paused, candidates, is_searching, asked} = frame;
  $("#state").textContent = step?.state ?? "starting";
  if (!step) return;
  shown = frame;
  const hasSeveral = step.targets.length > 1;
  const leftOut = Object.entries(step.left_out).map(([camera, why]) => `${legend[camera].name} camera left out: ${why}`);
  $("#reason").textContent = joined([step.reason, ...leftOut, asked && !candidates.length && "no candidates"]);
  const canPlay = paused === false || (paused && (step.targets.length || candidates.length || asked));
  Object.assign($("#pause"), {hidden: !canPlay, textContent: paused ? "Play" : "Pause"});
  showFinder(candidates, {isSearching: is_searching, hasThermal: "tir" in panels, asked});
  $("#figures").textContent = joined([
    hasSeveral && step.id && `target ${step.id}`,
    `frame ${step.frame}`,
    step.video_time != null && `${step.video_time.toFixed(2)} s`,
    step.expert && `tracker ${step.tracker_ms.toFixed(1)} ms`,
    step.latency_ms != null && `latency ${step.latency_ms.toFixed(0)} ms`,
    step.angles && `${degrees(step.angles[0], "right", "left")}, ${degrees(step.angles[1], "up", "down")}`,
  ]);

  for (const [camera, {picture, boxes}] of Object.entries(panels)) {
    const figure = $(`#${camera}`) ?? addPanel(camera), reception = step.cameras?.[camera];
    figure.classList.toggle("away", !picture);
    if (picture) $("img", figure).src = picture;
    showBoxes($(".picture", figure), [...step.targets, ...candidates], boxes, id => id < 0 ? candidateStyle(candidates, id) :
      ({colour: colours[id], tag: hasSeveral ? id : "", isSelected: hasSeveral && id === step.id}));
    $("figcaption", figure).textContent = joined([
      legend[camera].name,
      picture ? reception && `${reception.age_ms.toFixed(0)} ms old` : "no picture",
      reception && `${reception.dropped} dropped · ${reception.reconnections} reconnections`,
    ]);
  }
  const listed = hasSeveral || step.id === null ? step.targets : [];
  keepInStep($("#targets"), "#target", listed, (row, {id, state, reason}) => {
    row.style.setProperty("--colour", colours[id]);
    const [select, remove] = row.children;
    Object.assign(select, {title: reason ?? "", ariaPressed: id === step.id, onclick: () => command({do: "select", id})});
    Object.assign(remove, {ariaLabel: `Remove target ${id}`, onclick: () => command({do: "remove", id})});
    select.textContent = `${id} ${state}`;
  });
  showExperts(step, legend);
}

const degrees = (angle, positive, negative) => `${Math.abs(angle).toFixed(1)}° ${angle < 0 ? negative : positive}`;

function addPanel(camera) {
  const figure = Object.assign(add("#panel", $("main")), {id: camera});
  $("img", figure).onload = ({target}) => figure.style.setProperty("--aspect", target.naturalWidth / target.naturalHeight);
  watchDrags($(".picture", figure), {
    onstart: () => isDragging = true,
    onbox: (box, isAdding) => start({camera, place: box}, isAdding),
    onclick: (point, isAdding) => obeyClick(point, shown.panels[camera].boxes, isAdding || !shown.step.box, {
      select: id => id > 0 ? command({do: "select", id}) : pick(id, isAdding),
      start: () => start({camera, place: point}, isAdding),
    }),
    onend() {
      isDragging = false;
      askForFrame();
    },
  });
  return figure;
}

function start(where, isAdding) {
  // A recording that is waiting goes on waiting, so that more boxes can be drawn on the same frame.
  if (shown.paused && !shown.step.targets.length) command({do: "pause", paused: isAdding});
  command({do: isAdding ? "add" : "replace", frame: shown.id, ...where});
}

// A recording that was waiting for its first target goes on only once all of them have started.
function pick(candidate, isAdding) {
  const isFirst = shown.paused && !shown.step.targets.length;
  if (isFirst) command({do: "pause", paused: true});
  command({do: "pick", frame: shown.id, candidate, replaces: !isAdding && !shown.step.box});
  if (isFirst) command({do: "pause", paused: isAdding});
}

watchFinder({
  onfind: words => command({do: "find", frame: shown.id, words}),
  onall: () => pick(null, false),
  onclear: () => command({do: "clear"}),
});
$("#stop").onclick = () => command({do: "stop"});
$("#pause").onclick = () => command({do: "pause", paused: !shown.paused});
