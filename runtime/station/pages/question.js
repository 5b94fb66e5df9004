// A mark away from the selected target may correct it or show somebody else. A wrong guess would merge two people.
import {$, add, clamp, nameOf, place} from "./page.js";

const holds = ([x, y, w, h], [left, top, width = 0, height = 0]) =>
  Math.abs(left + width / 2 - x - w / 2) <= w / 2 && Math.abs(top + height / 2 - y - h / 2) <= h / 2;

// What a box or a point means, given the selected target's state and box on this frame: "correct", "add" or "ask".
export function meaningOf(mark, state, box) {
  if (mark.length === 2) return state === "tracking" ? "add" : "ask";
  return box && (holds(box, mark) || holds(mark, box)) ? "correct" : "ask";
}

let outline = null;
export const isAsking = () => outline !== null;

// `onanswer` is told whether the mark is a new target.
export function askAbout(mark, stage, track, onanswer) {
  dismiss();
  const question = $("#question"), [same, another] = question.children;
  place(outline = add("#box", stage), [...mark, 0, 0], "white");
  same.textContent = `This is ${nameOf(track)}`;
  for (const button of [same, another]) {
    button.onclick = () => {
      dismiss();
      onanswer(button === another);
    };
  }
  question.hidden = false;
  const {left, bottom} = outline.getBoundingClientRect();
  question.style.left = `${clamp(left, 0, innerWidth - question.offsetWidth)}px`;
  question.style.top = `${clamp(bottom + 12, 0, innerHeight - question.offsetHeight)}px`;
  same.focus();
}

export function dismiss() {
  outline?.remove();
  outline = null;
  $("#question").hidden = true;
}
