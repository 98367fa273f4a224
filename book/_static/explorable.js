// What the explorable figures share: mounting, sliders, and a chart drawn in screen pixels,
// so that its labels keep their size on a phone.
"use strict";

const Explorable = (() => {
  function fill(element, parent, attributes, text) {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    if (text !== undefined) element.textContent = text;
    parent?.append(element);
    return element;
  }
  const html = (tag, parent, attributes = {}, text) =>
    fill(document.createElement(tag), parent, attributes, text);
  const svg = (tag, parent, attributes = {}, text) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), parent, attributes, text);

  const superscript = (power) => [...String(power)].map((c) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[c] ?? "⁻").join("");
  const powerOfTen = (value) => (value === 1 ? "1" : `10${superscript(Math.round(Math.log10(value)))}`);
  const signed = (text) => String(text).replace(/^-(?=[0.]*$)/, "").replace("-", "−");

  // Three significant digits. Like the book's tables, it shows what may be round-off as 0.
  function rounded(value) {
    if (value < 1e-20) return "0";
    return value < 1e-3 ? value.toExponential(2).replace("-", "−") : value.toPrecision(3);
  }

  // The still image gives way only once `build` has succeeded.
  function mount(name, build) {
    const figure = document.getElementById(`explore-${name}`);
    const data = JSON.parse(figure.querySelector("script").textContent);
    const live = html("div", null, { class: "live" });
    const redraw = build(live, data, figure.querySelector("img").alt);
    figure.prepend(live);
    figure.classList.add("is-live");
    let width = 0;
    const fit = () => {
      if (live.clientWidth === 0 || live.clientWidth === width) return;
      width = live.clientWidth;
      redraw();
    };
    fit();
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(live);
  }

  function slider(parent, label, values, first, onInput, format = String) {
    const row = html("label", parent, { class: "slider" });
    html("span", row, {}, label);
    const shown = html("span", row, { class: "value", "aria-hidden": "true" });
    const input = html("input", row, { type: "range", max: values.length - 1, autocomplete: "off" });
    const control = {
      get index() { return input.valueAsNumber; },
      get value() { return values[this.index]; },
      set index(index) {
        input.value = index;
        shown.textContent = format(this.value);
        input.setAttribute("aria-valuetext", shown.textContent);
      },
    };
    control.index = values.indexOf(first);
    input.addEventListener("input", () => {
      control.index = input.valueAsNumber;
      onInput();
    });
    return control;
  }

  // A table that is both the legend and the read-out. Returns the cells of each row.
  function readout(parent, headings, rows) {
    const table = html("table", parent, { class: "readout" });
    const head = html("tr", html("thead", table));
    html("td", head);
    for (const heading of headings) html("th", head, { scope: "col" }, heading);
    const body = html("tbody", table, { "aria-live": "polite" });
    return Object.fromEntries(Object.entries(rows).map(([key, [label, colour]]) => {
      const row = html("tr", body, { class: `series ${key}`, style: `--series: ${colour}` });
      html("th", row, { scope: "row" }, label);
      return [key, headings.map(() => html("td", row))];
    }));
  }

  function scale({ range: [low, high], log }, from, to) {
    const warp = log ? (value) => Math.log(Math.max(value, 1e-40)) : (value) => value;
    const position = (value) => from + ((to - from) * (warp(value) - warp(low))) / (warp(high) - warp(low));
    position.share = (pixel) => Math.min(1, Math.max(0, (pixel - from) / (to - from)));
    return position;
  }

  // Draws axes into an <svg>. Each axis is {range, ticks, label, log}.
  function chart(root, heightFor, across, up) {
    const width = root.getBoundingClientRect().width;
    const [left, right, top] = [54, width - 16, 10];
    const bottom = top + heightFor(right - left);
    const [x, y] = [scale(across, left, right), scale(up, bottom, top)];
    const tickText = (axis, tick) => (axis.log ? powerOfTen(tick) : signed(tick));
    root.replaceChildren();
    root.setAttribute("height", bottom + 42);
    const axes = svg("g", root, { class: "axes", "aria-hidden": "true" });
    for (const tick of across.ticks) {
      svg("line", axes, { x1: x(tick), x2: x(tick), y1: top, y2: bottom, "data-x": tick });
      svg("text", axes, { x: x(tick), y: bottom + 17 }, tickText(across, tick));
    }
    for (const tick of up.ticks) {
      svg("line", axes, { x1: left, x2: right, y1: y(tick), y2: y(tick), "data-y": tick });
      svg("text", axes, { x: left - 6, y: y(tick) + 4, class: "end" }, tickText(up, tick));
    }
    svg("text", axes, { x: (left + right) / 2, y: bottom + 36 }, across.label);
    svg("text", axes, { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, up.label);
    // A nested <svg> clips what leaves the axes.
    const box = { x: left, y: top, width: right - left, height: bottom - top };
    const plot = svg("svg", root, { ...box, viewBox: Object.values(box).join(" ") });
    return {
      x, y, plot,
      points: (pairs) => pairs.map(([a, b]) => `${x(a).toFixed(1)},${y(b).toFixed(1)}`).join(" "),
      // Where a pointer is, from 0 to 1 along each axis.
      shares(event) {
        const corner = root.getBoundingClientRect();
        return [x.share(event.clientX - corner.left), y.share(event.clientY - corner.top)];
      },
    };
  }

  function decades([low, high], every = 1) {
    const [first, last] = [low, high].map((value) => Math.round(Math.log10(value)));
    const count = Math.floor((last - first) / every) + 1;
    return Array.from({ length: count }, (_, i) => Number(`1e${first + i * every}`));
  }

  return { html, svg, mount, slider, readout, chart, decades, rounded, signed };
})();
