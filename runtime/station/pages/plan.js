// The flight and the tracks seen from above, with north up. Places are in metres east and north.
import {$, clamp, joined, nameOf} from "./page.js";
import {INK, MUTED, TROUGH, penFor, timecode} from "./timeline.js";

const LEAST_METRES = 40;  // Across the whole plan, so that a hover does not fill it.
const MARGIN = 36, REACH = 24;  // In pixels. A click further than that from every line goes nowhere.

export class Plan {
  tracks = {};  // Each one's lines, by id. A line's points are [frame, east, north].
  sight = null;  // {centre, scale}, once the operator has moved it. Until then it shows everything.

  constructor(flight, {onseek, onmove}) {
    Object.assign(this, {flight, figure: $("#plan"), canvas: $("#plan canvas")});
    const {canvas} = this;
    let grip = null;
    canvas.onwheel = event => {
      event.preventDefault();
      const {centre, scale} = this.shown, zoomed = clamp(scale * Math.exp(-event.deltaY / 400), 1e-3, 100);
      const held = this.placeAt(event);
      this.sight = {centre: centre.map((middle, axis) => held[axis] + (middle - held[axis]) * scale / zoomed), scale: zoomed};
      onmove();
    };
    canvas.oncontextmenu = event => event.preventDefault();
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      grip = {x: event.clientX, y: event.clientY, ...this.shown};
    };
    canvas.onpointermove = ({clientX, clientY}) => {
      if (!grip || !(grip.hasMoved ||= Math.hypot(clientX - grip.x, clientY - grip.y) > 3)) return;
      const {x, y, centre: [east, north], scale} = grip;
      this.sight = {centre: [east - (clientX - x) / scale, north + (clientY - y) / scale], scale};
      onmove();
    };
    canvas.onpointerup = event => {
      const nearest = grip && !grip.hasMoved && !event.button && this.nearest(this.placeAt(event));
      if (nearest) onseek(nearest.frame, nearest.id);
    };
    canvas.onlostpointercapture = () => grip = null;
  }

  get room() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get lines() {
    const tracks = Object.entries(this.tracks).flatMap(([id, lines]) => lines.map(points => ({id: Number(id), points})));
    return [...this.flight.map(points => ({id: null, points})), ...tracks];
  }

  everything() {
    const points = this.lines.flatMap(line => line.points);
    const ends = [1, 2].map(axis => [Math.min, Math.max].map(most =>
      points.reduce((end, point) => most(end, point[axis]), points[0]?.[axis] ?? 0)));
    const scales = ends.map(([low, high], axis) => Math.max(this.room[axis] - 2 * MARGIN, 1) / Math.max(high - low, LEAST_METRES));
    return {centre: ends.map(([low, high]) => (low + high) / 2), scale: Math.min(...scales)};
  }

  placeAt({offsetX, offsetY}) {
    const {centre: [east, north], scale} = this.shown, [width, height] = this.room;
    return [east + (offsetX - width / 2) / scale, north - (offsetY - height / 2) / scale];
  }

  pixelOf([east, north]) {
    const {centre, scale} = this.shown, [width, height] = this.room;
    return [width / 2 + (east - centre[0]) * scale, height / 2 - (north - centre[1]) * scale];
  }

  // The line that passes closest, and its frame there. Looking straight down, a track wins over the flight above it.
  nearest([east, north]) {
    let best = null;
    for (const {id, points} of this.lines) {
      points.forEach(([frame, x, y], index) => {
        const [nextFrame, nextX, nextY] = points[index + 1] ?? points[index], dx = nextX - x, dy = nextY - y;
        const share = clamp(((east - x) * dx + (north - y) * dy) / (dx * dx + dy * dy) || 0, 0, 1);
        const pixels = Math.hypot(x + share * dx - east, y + share * dy - north) * this.shown.scale + (id ? 0 : 3);
        if (pixels < (best?.pixels ?? REACH)) best = {id, pixels, frame: frame + share * (nextFrame - frame)};
      });
    }
    return best;
  }

  // `trackOf` gives a target's colour and label, or nothing if it has been removed.
  show({aircraft, missing, targets}, step, selected, trackOf) {
    this.report(aircraft, missing, targets[selected], step, trackOf(selected));
    this.shown = this.sight ?? this.everything();
    const pen = penFor(this.canvas), {scale} = this.shown;
    Object.assign(pen, {font: "12px system-ui, sans-serif", lineJoin: "round", lineCap: "round"});
    const pathOf = places => new Path2D(`M${[places[0], ...places].map(place => this.pixelOf(place)).join("L")}`);
    const paint = (path, colour, width, shade = 0) => {
      Object.assign(pen, {fillStyle: colour, globalAlpha: shade}).fill(path);
      Object.assign(pen, {strokeStyle: colour, lineWidth: width, globalAlpha: 1}).stroke(path);
    };
    if (aircraft?.footprint) paint(pathOf([...aircraft.footprint, aircraft.footprint[0]]), "#4a5563", 1, 0.3);
    for (const {id, points} of this.lines) {
      const colour = id ? trackOf(id)?.colour : MUTED;
      if (colour) paint(pathOf(points.map(point => point.slice(1))), colour, id && id === selected ? 3 : 1.5);
    }
    if (aircraft) {
      const [x, y] = this.pixelOf(aircraft.place), arrow = new Path2D();
      arrow.addPath(new Path2D("M0 -10L7 8L0 4L-7 8z"), new DOMMatrix().translate(x, y).rotate(aircraft.yaw));
      paint(arrow, INK, 1, 1);
    }
    for (const [id, {place, error_radius, frame, state}] of Object.entries(targets)) {
      const colour = trackOf(Number(id))?.colour, [x, y] = this.pixelOf(place), isSeen = frame === step.frame && state === "tracking";
      if (!colour) continue;
      pen.setLineDash(isSeen ? [] : [3, 4]);
      paint(circle(x, y, error_radius * scale), colour, 1, 0.18);
      pen.setLineDash([]);
      paint(circle(x, y, 4), colour, 2, isSeen ? 1 : 0);
      Object.assign(pen, {strokeStyle: TROUGH, lineWidth: 3}).strokeText(id, x + 8, y - 8);
      pen.fillText(id, x + 8, y - 8);
    }
    this.drawScaleAndNorth(pen, paint);
  }

  drawScaleAndNorth(pen, paint) {
    const [width, height] = this.room, most = 120 / this.shown.scale, decade = 10 ** Math.floor(Math.log10(most));
    const metres = decade * [5, 2, 1].find(step => step * decade <= most);
    const words = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
    paint(new Path2D(`M12 ${height - 16}v5h${metres * this.shown.scale}v-5`), INK, 1.5);
    paint(new Path2D(`M${width - 20} 48v-22m-5 7l5 -7l5 7`), INK, 1.5);
    pen.fillText(words, 18, height - 17);
    Object.assign(pen, {textAlign: "center"}).fillText("N", width - 20, 20);
    this.canvas.ariaLabel = `Plan with north up, and a scale bar of ${words}`;
  }

  report(aircraft, missing, target, step, track) {
    const state = target?.frame !== step.frame ? ", last seen" : target.state === "coasting" ? ", predicted" : "";
    const why = missing ? `while ${missing}` : step.targets.some(({id, box}) => id === track?.id && box) ? "near the horizon" : "here";
    const lines = {
      who: !track ? "Select a target to read its position."
        : `${nameOf(track)}${target ? `${state} at ${timecode(target.time, 2)}` : ` has no position ${why}`}`,
      where: target ? coordinates(target) : "",
      how: target ? joined([`within ${Math.ceil(target.error_radius)} m`, motion(target)]) : "",
      aircraft: aircraft ? `Aircraft ${coordinates(aircraft)} · ${aircraft.height.toFixed(0)} m up` : `No aircraft while ${missing}`,
    };
    // Setting the same text again would undo a selection that is being copied.
    for (const [id, text] of Object.entries(lines)) if ($(`#${id}`).textContent !== text) $(`#${id}`).textContent = text;
    $("[data-do=copy]").disabled = !target;
  }

  // Browsers give the newer clipboard only to secure addresses, which another computer's is not.
  copy() {
    if (!$("#where").textContent || this.figure.hidden) return false;
    getSelection().selectAllChildren($("#position"));
    const isCopied = document.execCommand("copy");
    getSelection().empty();
    return isCopied;
  }
}

const coordinates = ({latitude, longitude}) => `${latitude.toFixed(6)}, ${longitude.toFixed(6)}`;
const motion = ({speed, heading}) => speed !== null && `${speed.toFixed(1)} m/s towards ${Math.round(heading) % 360}°`;

function circle(x, y, radius) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}
