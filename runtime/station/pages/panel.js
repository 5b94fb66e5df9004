// One camera of the review, which can be zoomed and moved. The stage is the whole picture, and may overflow its frame.
import {$, add, clamp, place, pointIn} from "./page.js";

const MAX_SCREEN_PIXELS = 16;  // For each of the picture's.

export class Panel {
  size = [4, 3];

  // Panels that share a `sight`, {zoom, centre}, move together.
  constructor(camera, sight, onmove) {
    this.figure = Object.assign(add("#panel", $("main")), {id: camera});
    $("#plan").before(this.figure);
    Object.assign(this, {sight, frame: $(".picture", this.figure), stage: $(".stage", this.figure)});
    this.frame.onwheel = event => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400), pointIn(this.stage, event));
      onmove();
    };
    this.frame.oncontextmenu = event => event.preventDefault();
    this.frame.onpointermove = ({buttons, movementX, movementY}) => {
      if (!(buttons & 6)) return;  // The right or the middle button.
      const [x, y] = sight.centre;
      sight.centre = [x - movementX / this.stage.clientWidth, y - movementY / this.stage.clientHeight];
      onmove();
    };
  }

  get isShown() {
    return !this.figure.hidden;
  }

  get room() {
    return [this.frame.clientWidth, this.frame.clientHeight];
  }

  get fit() {
    return Math.min(...this.room.map((length, axis) => length / this.size[axis]));
  }

  // Half of the part in view, each way.
  get reach() {
    return this.room.map((length, axis) => Math.min(length / (this.size[axis] * this.fit * this.sight.zoom), 1) / 2);
  }

  get window() {
    const reach = this.reach;
    return [...this.sight.centre.map((middle, axis) => middle - reach[axis]), ...reach.map(half => 2 * half)];
  }

  // `point` stays where it is on the screen.
  zoomBy(factor, point) {
    const {sight} = this, zoom = clamp(sight.zoom * factor, 1, Math.max(MAX_SCREEN_PIXELS / this.fit, 1));
    sight.centre = sight.centre.map((middle, axis) => point[axis] + (middle - point[axis]) * sight.zoom / zoom);
    sight.zoom = zoom;
  }

  // Moves only once the box nears the edge, so that the picture does not swim. Returns whether it did.
  bringIntoView([x, y, w, h], margin = 0.7) {
    const centre = [x + w / 2, y + h / 2], reach = this.reach;
    const wanted = centre.map((middle, axis) => clamp(middle, reach[axis], 1 - reach[axis]));
    if (wanted.every((middle, axis) => Math.abs(middle - this.sight.centre[axis]) <= margin * reach[axis])) return false;
    this.sight.centre = wanted;
    return true;
  }

  layOut() {
    const {sight, reach, room} = this, [width, height] = this.size.map(length => length * this.fit * sight.zoom);
    sight.centre = sight.centre.map((middle, axis) => clamp(middle, reach[axis], 1 - reach[axis]));
    const [left, top] = [room[0] / 2 - sight.centre[0] * width, room[1] / 2 - sight.centre[1] * height];
    this.stage.style.cssText = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
  }

  // Decodes first, so that the pictures and the boxes change together.
  static async decode(panel) {
    const load = async src => {
      const image = Object.assign(new Image(), {src, alt: ""});
      await image.decode();
      return image;
    };
    [panel.picture, panel.detail] = await Promise.all([panel.picture, panel.detail].map(src => src && load(src)));
  }

  show({size, picture, detail, window, is_away}) {
    this.size = size;
    this.figure.classList.toggle("away", is_away);
    if (!picture) return;
    this.stage.querySelectorAll("img").forEach(image => image.remove());
    if (detail) place(Object.assign(detail, {className: "detail"}), window);
    this.stage.prepend(...[picture, detail].filter(Boolean));
  }
}
