// Printing shows proofs and solutions. Plumbing and the tables behind figures stay folded.
"use strict";

function prepareForPrint() {
  const folded = [...document.querySelectorAll("article details:not([open], .fold-code, figure *)")];
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
}

addEventListener("beforeprint", prepareForPrint);

// Typesetting moves everything down the page, so return to the place that the link named.
addEventListener("load", async () => {
  const target = document.querySelector(":target");
  if (!target || performance.getEntriesByType("navigation")[0]?.type !== "navigate") return;
  await window.MathJax?.startup?.promise;
  target.scrollIntoView({ behavior: "instant" });
});
