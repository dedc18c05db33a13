// Throughput over time, as bars.

import { h } from "./dom.js";
import { number, span, speed, timeOfDay } from "./words.js";

const BARS = 60;

export function throughputChart(minutes) {
  const size = minutes.length / BARS;
  const bars = Array.from({ length: BARS }, (_, place) => {
    const own = minutes.slice(place * size, (place + 1) * size);
    const audio = own.reduce((total, minute) => total + minute.audio_seconds, 0);
    return { start: own[0].start, audio, times: audio / (60 * size) };
  });
  const top = roundUp(Math.max(...bars.map((bar) => bar.times), 1));
  const total = bars.reduce((sum, bar) => sum + bar.audio, 0);
  const drawn = bars.map(({ start, audio, times }, place) => {
    const height = times && Math.max((100 * times) / top, 1);
    const shape = {
      x: place + 0.12,
      width: 0.76,
      y: 100 - height,
      height,
      class: place === BARS - 1 && "unfinished",
    };
    return h("rect", shape, h("title", `${timeOfDay(start)}: ${speed(times)}, ${span(audio)} of audio`));
  });
  const label = `${span(total)} of audio were transcribed in this time.`;
  return h(
    "div.chart",
    h(
      "div.scale",
      [top, top / 2, 0].map((value) => h("span", `${number(value, 1)}×`)),
    ),
    h(
      "svg",
      { viewBox: `0 0 ${BARS} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      [0, 50, 100].map((y) => h("line", { x1: 0, x2: BARS, y1: y, y2: y })),
      drawn,
    ),
    h(
      "div.axis",
      [0, BARS / 3, (2 * BARS) / 3].map((place) => h("span", timeOfDay(bars[place].start))),
      h("span", "now"),
    ),
  );
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value);
}
