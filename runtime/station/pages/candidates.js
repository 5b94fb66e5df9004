// Asking a detector, and what it offers. A candidate is drawn and clicked like a target, and has a negative id.
import {$} from "./page.js";

const MATCH = "#f5f5f5", WEAK = "#969ea8";

// `onfind` is given the words, or null for warm spots.
export function watchFinder({onfind, onall, onclear}) {
  $("#finder").innerHTML = `
    <input type="search" placeholder="Find: a red car" aria-label="Describe what to find" maxlength="120" required>
    <button>Find</button>
    <button type="button" id="warm">Warm spots</button>
    <button type="button" id="all" hidden></button>
    <button type="button" id="clear" aria-label="Clear the candidates" hidden>×</button>`;
  const words = $("#finder input");
  $("#finder").onsubmit = event => {
    event.preventDefault();
    words.blur();
    onfind(words.value);
  };
  words.addEventListener("keydown", ({key}) => key === "Escape" && words.blur());
  $("#warm").onclick = ({currentTarget}) => currentTarget.ariaPressed === "true" ? onclear() : onfind(null);
  $("#all").onclick = onall;
  $("#clear").onclick = onclear;
}

// `asked` is what the operator has asked for: "words", "warm spots" or null.
export function showFinder(candidates, {isSearching, hasThermal, asked}) {
  const matches = candidates.filter(({is_match}) => is_match).length;
  $("#finder").hidden = false;
  Object.assign($("#finder button"), {disabled: isSearching, textContent: isSearching ? "Looking…" : "Find"});
  Object.assign($("#warm"), {disabled: isSearching, hidden: !hasThermal, ariaPressed: asked === "warm spots"});
  Object.assign($("#all"), {hidden: !matches, textContent: matches > 1 ? `Track all ${matches}` : "Track it"});
  $("#clear").hidden = !asked;
}

export function candidateStyle(candidates, id) {
  const {score, is_match} = candidates.find(one => one.id === id);
  return {colour: is_match ? MATCH : WEAK, tag: `${score.toFixed(2)}${is_match ? "" : "?"}`, isSelected: false};
}
