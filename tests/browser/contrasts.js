// The least contrast of a live figure's curves, and of its words, on a dark page.
(live) => {
  const pen = document.createElement("canvas").getContext("2d");
  function light(...layers) {
    for (const [fillStyle, globalAlpha] of layers)
      Object.assign(pen, { fillStyle, globalAlpha }).fillRect(0, 0, 1, 1);
    const pixel = [...pen.getImageData(0, 0, 1, 1).data];
    const parts = pixel.map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.05 + 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2];
  }
  const ground = [getComputedStyle(document.body).backgroundColor, 1];
  const styles = (kind) => [...live.querySelectorAll(kind)].map((each) => getComputedStyle(each));
  return [
    styles(".line").map((s) => light(ground, [s.stroke, +s.strokeOpacity]) / light(ground)),
    styles("text").map((s) => light([s.fill, 1]) / light(ground)),
  ].map((ratios) => Math.min(...ratios));
}
