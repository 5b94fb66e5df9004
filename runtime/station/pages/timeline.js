// The review's ruler and its strip for each track. Both show the frames from `start` to before `stop`.
import {$, clamp, pointIn} from "./page.js";

const TICK_SECONDS = [0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];
const LEAST_FRAMES = 20;
const SLACK_PIXELS = 2;  // A pointer is no more exact than this, so a key frame within it will do.
export const INK = "#f5f5f5", MUTED = "#969ea8", TROUGH = "#1f252d";
export const STATE_COLOURS = {coasting: INK, lost: "#ff5470"};

export function timecode(seconds, digits) {
  const text = new Date(Math.round(1000 * seconds)).toISOString().slice(11, digits ? 20 + digits : 19);
  return text.replace(/^00:/, "");
}

// The frame that "12:30", "1:02:03.5", "750" or "#22500" names, or NaN.
export function frameOf(text, fps) {
  const [, frame, time] = text.trim().match(/^(?:#(\d+)|((?:\d+:){0,2}\d+(?:[.,]\d*)?))$/) ?? [];
  return time ? fps * time.replace(",", ".").split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0) : Number(frame);
}

// Clears the canvas. The pen draws in the page's pixels, however dense the screen's are.
export function penFor(canvas) {
  const {clientWidth, clientHeight} = canvas;
  Object.assign(canvas, {width: clientWidth * devicePixelRatio, height: clientHeight * devicePixelRatio});
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

export class Timeline {
  constructor({length, fps, part, legend}, {onseek, onzoom}) {
    Object.assign(this, {length, fps, start: part[0], stop: part[1], onseek, onzoom});
    const colours = {...STATE_COLOURS, ...Object.fromEntries(Object.entries(legend).map(([key, one]) => [key, one.colour]))};
    this.colours = Object.fromEntries(Object.entries(colours).map(([name, colour]) => [name[0], colour]));
    this.watch($("#ruler"));
  }

  get count() {
    return this.stop - this.start;
  }

  watch(canvas) {
    const seek = event => {
      const frame = Math.min(this.start + Math.floor(pointIn(canvas, event)[0] * this.count), this.stop - 1);
      this.onseek(frame, Math.floor(SLACK_PIXELS * this.count / canvas.clientWidth));
    };
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      seek(event);
    };
    canvas.onpointermove = event => canvas.hasPointerCapture(event.pointerId) && seek(event);
    canvas.onwheel = event => {
      event.preventDefault();
      if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.frame(this.start + (event.deltaX || event.deltaY) / canvas.clientWidth * this.count, this.count);
        return;
      }
      const share = pointIn(canvas, event)[0];
      const count = Math.max(this.count * Math.exp(event.deltaY / 300), LEAST_FRAMES);
      this.frame(this.start + share * (this.count - count), count);
    };
  }

  frame(start, count) {
    count = Math.min(Math.round(count), this.length);
    this.start = clamp(Math.round(start), 0, this.length - count);
    this.stop = this.start + count;
    this.onzoom();
  }

  reveal(frame) {
    if (frame < this.start || frame >= this.stop) this.frame(frame - this.count / 2, this.count);
  }

  drawRuler(playhead) {
    const [pen, x] = this.begin($("#ruler")), perSecond = x(this.fps) - x(0);
    const tick = TICK_SECONDS.find(seconds => seconds * perSecond > 70) ?? TICK_SECONDS.at(-1);
    Object.assign(pen, {fillStyle: TROUGH}).fillRect(0, 0, x(this.stop), 24);
    Object.assign(pen, {fillStyle: MUTED, font: "11px system-ui, sans-serif"});
    for (let count = Math.ceil(this.start / this.fps / tick); count * tick * this.fps < this.stop; count++) {
      const left = Math.round(x(count * tick * this.fps));
      pen.fillRect(left, 8, 1, 16);
      pen.fillText(timecode(count * tick, tick < 1 ? 1 : 0), left + 4, 17);
    }
    this.drawPlayhead(pen, x, playhead);
    $("#span").textContent = "showing " + [this.count, this.length].map(frames => timecode(frames / this.fps)).join(" of ");
  }

  // `covers` is the part that the strip was made for, which a zoom may have left behind.
  drawStrip(canvas, {columns, given, remaining}, covers, playhead) {
    const [pen, x] = this.begin(canvas);
    const edge = column => x(covers.start + column * (covers.stop - covers.start) / columns.length);
    const fill = (colour, left, right, top, height) => {
      pen.fillStyle = colour;
      pen.fillRect(left, top, Math.max(right - left, 2), height);
    };
    fill(TROUGH, 0, canvas.clientWidth, 0, 24);
    for (const ends of remaining) fill(MUTED, x(Math.min(...ends)), x(Math.max(...ends) + 1), 11, 2);
    // Doubt is drawn last and taller, so that it is never hidden and does not depend on colour.
    for (const [pattern, top] of [[/([rtf])\1*/g, 7], [/([cl])\1*/g, 1]]) {
      for (const {0: run, index} of columns.matchAll(pattern)) {
        fill(this.colours[run[0]], edge(index), edge(index + run.length), top, 24 - 2 * top);
      }
    }
    for (const column of given) {
      const middle = (edge(column) + edge(column + 1)) / 2, diamond = new Path2D(`M${middle} 4l7 8l-7 8l-7 -8z`);
      Object.assign(pen, {fillStyle: INK, strokeStyle: TROUGH, lineWidth: 2}).fill(diamond);
      pen.stroke(diamond);
    }
    this.drawPlayhead(pen, x, playhead);
  }

  drawPlayhead(pen, x, frame) {
    pen.fillStyle = TROUGH;
    pen.fillRect(x(frame + 0.5) - 2, 0, 4, 24);
    pen.fillStyle = "#ffd166";
    pen.fillRect(x(frame + 0.5) - 1, 0, 2, 24);
  }

  begin(canvas) {
    const {clientWidth} = canvas;
    return [penFor(canvas), frame => (frame - this.start) / this.count * clientWidth];
  }
}
