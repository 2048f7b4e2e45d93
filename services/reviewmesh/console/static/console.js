// Keys, and the time spent. Every page works without this, and no single key decides anything.
"use strict";

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  let target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (event.key === "j" || event.key === "k") {
    const stops = [...document.querySelectorAll("[data-stop]")];
    const at = stops.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1);
    target = stops[Math.max(0, Math.min(stops.length - 1, at))];
  }
  if (!target) return;
  event.preventDefault();
  if (target.matches("a[data-key]")) target.click();
  else target.focus();
});

let seconds = 0;
setInterval(() => {
  if (document.visibilityState === "visible") seconds += 1;
}, 1000);
document.addEventListener("submit", (event) => {
  if (event.target.elements.seconds) event.target.elements.seconds.value = Math.max(1, seconds);
});
