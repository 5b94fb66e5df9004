// The review page. The server holds the tracks; this holds only where the operator is looking.
import {candidateStyle, showFinder, watchFinder} from "./candidates.js";
import {addLegend, addViewButtons, showControls, showRow, watchControls} from "./controls.js";
import {converse, latestOnly, say} from "./conversation.js";
import {$, clamp, joined, keepInStep, nameOf, obeyClick, showBoxes, showExperts, watchDrags} from "./page.js";
import {Panel} from "./panel.js";
import {Plan} from "./plan.js";
import {askAbout, dismiss, isAsking, meaningOf} from "./question.js";
import {Timeline, frameOf, timecode} from "./timeline.js";

const POLL_MS = 250;
const MAX_SPEED = 8;

let recording, timeline, plan;
const panels = {};
let status = {tracks: []};
let shown = null;       // The frame on the screen. Edits apply to it, whatever is on its way.
let wanted = 0;         // The playhead.
let slack = 0;          // How many frames earlier it may land.
let previewed = null;   // The frame that the one on the screen stands in for.
let stale = null;       // What of the shown frame is out of date: "boxes", "pictures" or nothing.
let selected = null;
let playback = null;    // {speed}, in multiples of real time and negative backward.
let isDragging = false;

const ask = converse({
  onopen: open,
  onclose() {
    playback = null;
    document.body.classList.add("offline");
  },
});

async function open() {
  const opened = await ask({do: "open"});
  if (!opened) return;
  // Another review may have been started at this address.
  if (recording && JSON.stringify({...opened, frame: recording.frame}) !== JSON.stringify(recording)) return location.reload();
  document.body.classList.remove("offline");
  if (!recording) build(opened);
  await fetchStatus();
  selected ??= status.tracks[0]?.id ?? null;
  fetchPlan();
  refresh("pictures");
}

function build(opened) {
  recording = opened;
  wanted = recording.frame;
  document.title = $("#name").textContent = recording.name;
  timeline = new Timeline(recording, {onseek: pauseAt, onzoom() { drawTimeline(); fetchStatus(); }});
  const shared = {zoom: 1, centre: [0.5, 0.5]};
  for (const camera of recording.cameras) {
    panels[camera] = new Panel(camera, recording.coincide ? shared : {...shared}, () => refresh("pictures"));
    watchDrags(panels[camera].stage, {
      onstart() {
        isDragging = true;
        pauseAt(shown.step.frame);
      },
      onbox: (box, isAdding) => mark(camera, box, isAdding),
      onclick: (point, isAdding) => obeyClick(point, clickable(camera, isAdding), true, {
        select: id => id > 0 ? select(id) : mark(camera, point, isAdding, {do: "pick", candidate: id}),
        start: () => mark(camera, point, isAdding),
      }),
      onend() {
        isDragging = false;
        fetchFrame();
      },
    });
  }
  watchFinder({
    onfind: words => find(words, shown.step.frame),
    onall() {
      pauseAt(shown.step.frame);
      edit({do: "pick", frame: shown.step.frame, candidate: null});
    },
    onclear: () => edit({do: "clear"}).then(() => refresh("boxes")),
  });
  if (recording.flight) buildPlan();
  addViewButtons(recording.legend, () => refresh("pictures"));
  addLegend(recording.legend);
  new ResizeObserver(() => refresh("pictures")).observe($("main"));
  if (recording.words) find($("#finder input").value = recording.words, wanted);
  poll();
}

async function find(words, frame) {
  if (words) pauseAt(frame);
  await edit({do: "find", frame, words});
  refresh("boxes");
}

function buildPlan() {
  plan = new Plan(recording.flight, {
    onmove: render,
    onseek(frame, id) {
      if (id) select(id);
      pauseAt(frame);
    },
  });
  for (const part of document.querySelectorAll("#plan, [data-format=kml], [data-format=geojson]")) part.hidden = false;
}

async function poll() {
  const began = performance.now();
  await fetchStatus();
  await fetchPlan();
  setTimeout(() => requestAnimationFrame(poll), Math.max(POLL_MS, 3 * (performance.now() - began)));
}

const versionOf = ({tracks}) => String(tracks.map(({id, revision}) => [id, revision]));

const fetchPlan = latestOnly(async () => {
  const version = versionOf(status), answer = plan && plan.version !== version && await ask({do: "plan"});
  if (!answer) return;
  Object.assign(plan, {version, tracks: answer.tracks});
  render();
});

const fetchStatus = latestOnly(async () => {
  const covers = {start: timeline.start, stop: timeline.stop};
  const answer = await ask({do: "status", ...covers, width: clamp($("#ruler").clientWidth >> 1, 1, 4096)});
  if (!answer) return;
  const hasChanged = versionOf(answer) !== versionOf(status) || answer.is_searching !== status.is_searching || answer.news;
  status = {...answer, covers};
  if (!trackOf(selected)) selected = null;
  if (hasChanged) refresh("boxes");
  else render();
});

const fetchFrame = latestOnly(async () => {
  const frame = wanted, isAnother = frame !== shown?.step.frame;
  if (isDragging || !(isAnother || stale)) return;
  const message = {do: "show", frame, slack: isAnother ? slack : 0, selected, is_playing: Boolean(playback)};
  // A step must not flash another frame, but a jump shows at once whereabouts it has led.
  message.may_preview = !playback && frame !== previewed && Math.abs(frame - (shown?.step.frame ?? 0)) > recording.fps / 2;
  if (isAnother || stale === "pictures") {
    const zoomed = shownPanels().filter(([, panel]) => panel.sight.zoom > 1);
    const sideOf = ({room}) => clamp(Math.ceil(Math.max(...room) * devicePixelRatio), 1, playback ? 1280 : 4096);
    message.windows = Object.fromEntries(zoomed.map(([camera, panel]) => [camera, panel.window]));
    message.sides = Object.fromEntries(shownPanels().map(([camera, panel]) => [camera, sideOf(panel)]));
  }
  stale = null;
  const answer = await ask(message);
  if (!answer) {
    playback = null;
    wanted = shown?.step.frame ?? wanted;
    return;
  }
  await Promise.all(Object.values(answer.panels).map(Panel.decode));
  if (isDragging) {
    stale = "pictures";
    return;
  }
  shown = answer;
  previewed = shown.is_preview ? frame : null;
  if (shown.is_preview) fetchFrame();
  else if (wanted === frame) wanted = shown.step.frame;
  for (const [camera, panel] of Object.entries(panels)) panel.show(shown.panels[camera]);
  if (isAnother) keepTargetInView();
  render();
});

function refresh(what) {
  if (stale !== "pictures") stale = what;
  render();
  fetchFrame();
}

function keepTargetInView(margin) {
  for (const [camera, panel] of shownPanels()) {
    const box = shown.panels[camera].boxes[selected];
    if (box && panel.sight.zoom > 1 && panel.bringIntoView(box, margin)) refresh("pictures");
  }
}

const shownPanels = () => Object.entries(panels).filter(([, panel]) => panel.isShown);
const trackOf = id => status.tracks.find(track => track.id === id);
const selectedTarget = () => shown?.step.targets.find(({id}) => id === selected);

function select(id) {
  if (id === selected) return;
  selected = id;
  dismiss();
  $(`#tracks [data-target="${id}"]`)?.scrollIntoView({block: "nearest"});
  refresh("boxes");
}

function seek(frame, leeway = 0) {
  slack = leeway;
  dismiss();
  wanted = clamp(Math.round(frame), 0, recording.length - 1);
  timeline.reveal(wanted);
  render();
  return fetchFrame();
}

function pauseAt(frame, leeway) {
  playback = null;
  if (frame !== wanted) say("");
  seek(frame, leeway);
}

// In real time. Where frames come too slowly for that, it leaves a few out, and then slows down.
async function play(speed) {
  const own = playback = {speed};
  if (speed === 1 && wanted === recording.length - 1) await seek(timeline.start);
  let position = wanted, before = performance.now();
  while (playback === own) {
    await new Promise(requestAnimationFrame);
    if (playback !== own) break;
    const now = performance.now(), most = 4 * Math.abs(speed);
    position += clamp(speed * (now - before) / 1000 * recording.fps, -most, most);
    before = now;
    // It does not overtake the tracker, whose work is what the operator wants to see.
    for (const [next] of trackOf(selected)?.remaining ?? []) {
      if ((wanted - next) * speed < 0 && (Math.round(position) - next) * speed >= 0) position = next - Math.sign(speed);
    }
    if (position < 0 || position > recording.length - 1) playback = null;
    if (Math.round(position) !== wanted) await seek(position);
  }
  render();
}

const shuttle = direction => play(playback?.speed * direction > 0 ? clamp(2 * playback.speed, -MAX_SPEED, MAX_SPEED) : direction);

async function edit(message) {
  say("");
  dismiss();
  const answer = await ask(message);
  await fetchStatus();
  if (trackOf(answer?.track)) select(answer.track);
  if (answer?.frame == null) return;
  playback = null;
  seek(answer.frame);
}

function clickable(camera, isAdding) {
  const {boxes} = shown.panels[camera];
  return Object.fromEntries([...isAdding ? [] : shown.step.targets, ...shown.candidates].map(({id}) => [id, boxes[id]]));
}

// `place` is a box or a point.
function mark(camera, place, isAdding, message = {do: "draw", camera, place}) {
  $("#add").ariaPressed = false;
  const {frame} = shown.step, draw = isNew => edit({...message, frame, track: isNew ? null : selected});
  const meaning = isAdding || !selected ? "add" : meaningOf(place, selectedTarget()?.state, shown.panels[camera].boxes[selected]);
  if (meaning === "ask") askAbout(place, panels[camera].stage, trackOf(selected), draw);
  else draw(meaning === "add");
}

function zoomOnTarget(factor) {
  for (const [sight, panel] of new Map(shownPanels().map(([, panel]) => [panel.sight, panel]))) panel.zoomBy(factor, sight.centre);
  keepTargetInView(0);
  refresh("pictures");
}

const here = (action, direction, track) => edit({do: action, frame: wanted, direction, track});
const actions = {
  play: () => playback ? pauseAt(shown.step.frame) : play(1),
  rewind: () => shuttle(-1),
  wind: () => shuttle(1),
  back: ({shiftKey}) => pauseAt(wanted - (shiftKey ? Math.round(recording.fps) : 1)),
  on: ({shiftKey}) => pauseAt(wanted + (shiftKey ? Math.round(recording.fps) : 1)),
  first: () => pauseAt(0),
  last: () => pauseAt(recording.length - 1),
  previousDoubt: () => here("doubt", -1, null),
  nextDoubt: () => here("doubt", 1, null),
  forward: ({shiftKey}) => here("follow", 1, shiftKey ? null : selected),
  backward: ({shiftKey}) => here("follow", -1, shiftKey ? null : selected),
  startHere: () => selected && here("trim", -1, selected),
  endHere: () => selected && here("trim", 1, selected),
  remove: () => selected && edit({do: "remove", track: selected}),
  add: () => $(isAsking() ? "#question [title=N]" : "#add").click(),
  stop: () => edit({do: "stop"}),
  cancel() {
    if (isAsking()) dismiss();
    else if ($("[data-do=stop]").hidden) select(null);
    else actions.stop();
  },
  goTo: () => $("#time").focus(),
  find: () => $("#finder input").select(),
  copy: () => plan?.copy() && say("the position is copied", true),
  view: ({key}) => $("#views").children[key - 1]?.click(),
  undo: () => edit({do: "undo"}),
  redo: () => edit({do: "redo"}),
  zoomIn: () => zoomOnTarget(2),
  zoomOut: () => zoomOnTarget(1 / 2),
  showAll() {
    if (plan) plan.sight = null;
    zoomOnTarget(0);
    timeline.frame(0, recording.length);
  },
  help: () => $("#keys").togglePopover(),
};

watchControls(actions, {isReady: () => shown && !isDragging, onexport: format => edit({do: "export", format})});
Object.assign($("#time"), {
  onfocus({target}) {
    if (playback) actions.play();
    target.select();
  },
  onblur: () => shown && render(),
  onkeydown({key, target}) {
    if (key !== "Enter" && key !== "Escape") return;
    const frame = key === "Enter" ? frameOf(target.value, recording.fps) : wanted;
    if (isNaN(frame)) return say("type a time, as in 12:30, or a frame, as in #450");
    target.blur();
    pauseAt(frame);
  },
});

function render() {
  showControls(status, playback, selected);
  keepInStep($("#tracks"), "#track", status.tracks, (lane, track) =>
    showRow(lane, track, {isSelected: track.id === selected, maxLabel: recording.max_label, timeline, select, edit}));
  drawTimeline();
  if (!shown) return;
  const {step, candidates, asked} = shown, target = selectedTarget();
  showFinder(candidates, {isSearching: status.is_searching, hasThermal: "tir" in panels, asked});
  if (plan && !plan.figure.hidden) plan.show(shown.plan, step, selected, trackOf);
  for (const [camera, panel] of shownPanels()) {
    const {boxes, is_away} = shown.panels[camera], {zoom} = panel.sight;
    panel.layOut();
    showBoxes(panel.stage, [...step.targets.filter(({id}) => trackOf(id)), ...candidates], boxes, id => id < 0 ? candidateStyle(candidates, id) :
      ({colour: trackOf(id).colour, tag: `${id} ${step.targets.find(one => one.id === id).label ?? ""}`, isSelected: id === selected}));
    $("figcaption", panel.figure).textContent =
      joined([recording.legend[camera].name, is_away && "no picture", zoom > 1 && `${zoom.toFixed(1)}×`]);
  }
  if ($("#time") !== document.activeElement) $("#time").value = timecode(step.video_time, 2);
  $("#figures").textContent = `frame ${step.frame}` + (previewed === wanted ? `, going to ${wanted}` : "");
  const state = !target ? "not tracked here" : target.box && !target.expert ? "drawn here" : target.state;
  $("#state").textContent = selected ? joined([`${nameOf(trackOf(selected))}: ${state}`, target?.reason]) : "";
  $("#state").classList.toggle("doubtful", Boolean(target) && target.state !== "tracking");
  showExperts(target, recording.legend);
}

function drawTimeline() {
  timeline.drawRuler(wanted);
  for (const track of status.tracks) {
    timeline.drawStrip($(`#tracks [data-target="${track.id}"] canvas`), track, status.covers, wanted);
  }
}
