// The review page's side of its conversation with moetrack, which answers every message once, in order.
import {$, connect} from "./page.js";

// Returns the function that asks. Its answer is null if it was refused, or if moetrack is out of reach.
export function converse({onopen, onclose}) {
  const awaited = [];
  const send = connect({
    onopen,
    onmessage: answer => awaited.shift()(answer),
    onclose() {
      awaited.splice(0).forEach(resolve => resolve(null));
      onclose();
    },
  });
  return async message => {
    const answer = send(message) ? await new Promise(resolve => awaited.push(resolve)) : null;
    if (answer?.refusal || answer?.news) say(answer.refusal ?? answer.news, !answer.refusal);
    return answer?.refusal ? null : answer;
  };
}

export function say(text, isNews) {
  $("#notice").textContent = text;
  $("#notice").classList.toggle("news", isNews);
}

// Calls made while `work` is running lead to one more run, so that nothing queues up behind a slow seek.
export function latestOnly(work) {
  let running = null, isDue = false;
  return () => {
    isDue = true;
    return running ??= (async () => {
      while (isDue) {
        isDue = false;
        await work();
      }
      running = null;
    })();
  };
}
