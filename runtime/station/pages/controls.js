// The review page's keys, buttons and rows. They hold no state of the review.
import {$} from "./page.js";
import {STATE_COLOURS} from "./timeline.js";

const KEYS = {
  " ": "play", k: "play", j: "rewind", l: "wind", arrowleft: "back", ",": "back", arrowright: "on", ".": "on",
  home: "first", end: "last", arrowup: "previousDoubt", arrowdown: "nextDoubt", f: "forward", b: "backward",
  i: "startHere", o: "endHere", delete: "remove", backspace: "remove", n: "add", escape: "cancel",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "showAll", "?": "help", g: "goTo", "/": "find", c: "copy", 1: "view", 2: "view", 3: "view",
};

// `actions` are named as in KEYS and in the buttons' `data-do`, and are given the event.
export function watchControls(actions, {isReady, onexport}) {
  window.onkeydown = event => {
    const key = event.key.toLowerCase(), isCommand = event.ctrlKey || event.metaKey;
    const action = isCommand ? {z: event.shiftKey ? "redo" : "undo", y: "redo"}[key] : KEYS[key];
    const isTaken = event.target.matches("input") || (key === "escape" && $(":popover-open"));
    if (!action || !isReady() || isTaken || event.altKey) return;
    event.preventDefault();
    actions[action](event);
  };
  for (const button of document.querySelectorAll("[data-do]")) button.onclick = event => isReady() && actions[button.dataset.do](event);
  for (const button of document.querySelectorAll("[data-format]")) {
    button.onclick = () => {
      $("#exports").hidePopover();
      onexport(button.dataset.format);
    };
  }
}

export function addViewButtons(legend, onchange) {
  const shownFigures = () => document.querySelectorAll("figure:not([hidden])");
  if (shownFigures().length === 1) return;
  shownFigures().forEach((figure, index) => {
    const button = $("#views").appendChild(document.createElement("button"));
    Object.assign(button, {textContent: legend[figure.id]?.name ?? "Plan", title: `Show or hide (${index + 1})`, ariaPressed: true});
    button.onclick = () => {
      if (!figure.hidden && shownFigures().length === 1) return;
      button.ariaPressed = figure.hidden;
      figure.hidden = !figure.hidden;
      onchange();
    };
  });
}

export function addLegend(legend) {
  const entries = [...Object.values(legend), ...Object.entries(STATE_COLOURS).map(([name, colour]) => ({name, colour}))];
  for (const {name, colour} of entries) {
    $("#legend").appendChild(Object.assign(document.createElement("span"), {textContent: name})).style.setProperty("--colour", colour);
  }
}

export function showControls(status, playback, selected) {
  const button = action => $(`[data-do=${action}]`), runs = status.tracks.flatMap(({remaining}) => remaining);
  const toGo = runs.reduce((sum, [next, last]) => sum + Math.abs(last - next) + 1, 0);
  $("#activity").textContent = status.exported != null ? `exporting, ${Math.floor(100 * status.exported)}%`
    : toGo ? `tracking, ${toGo} frames to go` : status.undo ? "saved" : "";
  button("stop").hidden = !toGo && status.exported == null;
  button("play").textContent = !playback ? "Play" : playback.speed === 1 ? "Pause" : `Pause ${playback.speed}×`;
  for (const action of ["undo", "redo"]) Object.assign(button(action), {disabled: !status[action], title: status[action] ?? ""});
  for (const action of ["startHere", "endHere"]) button(action).disabled = !selected;
  for (const one of [$("#export"), ...["forward", "backward", "previousDoubt", "nextDoubt"].map(button)]) {
    one.disabled = !status.tracks.length;
  }
  $("#hint").classList.toggle("first", !status.tracks.length);
  $("#hint").textContent = selected ? `Drag over target ${selected} to correct it from this frame on, or click another target to add it.`
    : "Go to a frame that shows a target, and click it or drag a box around it.";
}

export function showRow(lane, {id, label, colour}, {isSelected, maxLabel, timeline, select, edit}) {
  const [choose, input, remove] = $(".head", lane).children;
  lane.style.setProperty("--colour", colour);
  lane.classList.toggle("selected", isSelected);
  input.defaultValue = label;
  if (input !== document.activeElement) input.value = label;
  if (choose.textContent) return;
  timeline.watch($("canvas", lane));
  lane.onpointerdown = () => select(id);
  Object.assign(choose, {textContent: id, ariaLabel: `Select target ${id}`, onclick: () => select(id)});
  Object.assign(remove, {ariaLabel: `Remove target ${id}`, onclick: () => edit({do: "remove", track: id})});
  Object.assign(input, {
    ariaLabel: `Label of target ${id}`,
    maxLength: maxLabel,
    onchange: () => edit({do: "name", track: id, label: input.value}),
    onkeydown({key}) {
      if (key === "Escape") input.value = input.defaultValue;
      if (key === "Enter" || key === "Escape") input.blur();
    },
  });
}
