"use strict";

// Sort a table by the column that is clicked. Blank cells always come last.
for (const header of document.querySelectorAll("th")) {
  const body = header.closest("table").tBodies[0];
  const cell = (row) => row.cells[header.cellIndex];
  const isText = [...body.rows].some((row) => cell(row).classList.contains("text"));
  const compare = isText ? new Intl.Collator(undefined, { numeric: true }).compare : (a, b) => a - b;
  header.classList.toggle("text", isText);
  header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const keyed = [...body.rows].map((row) => [cell(row).textContent.trim(), row]);
    keyed.sort(([a], [b]) => (a === "") - (b === "") || sign * compare(a, b));
    body.replaceChildren(...keyed.map(([, row]) => row));
  });
}

// Draw a backbone as a smooth tube, from back to front. A residue is x, y, z, its confidence and its link to the next.
for (const canvas of document.querySelectorAll("canvas")) {
  const residues = JSON.parse(canvas.dataset.trace);
  const pen = canvas.getContext("2d");
  const colours = [0, 1, 2, 3].map((band) => getComputedStyle(canvas).getPropertyValue(`--band${band}`));
  const reach = (axes) => residues.reduce((most, at) => Math.max(most, Math.hypot(...axes.map((i) => at[i]))), 4);
  const scale = 0.46 * Math.min(canvas.width / reach([0, 1, 2]), canvas.height / reach([1, 2]));
  const steps = residues.length > 2000 ? 1 : 6;
  const pieces = residues.flatMap((b, i) => {
    const c = b[4] ? residues[i + 1] : b;
    const a = residues[i - 1]?.[4] ? residues[i - 1] : b;
    const d = c[4] ? residues[i + 2] : c;
    // Catmull and Rom's spline from b to c.
    const at = (t) => new DOMPoint(...[0, 1, 2].map((k) =>
      b[k] + t * (c[k] - a[k] + t * (2 * a[k] - 5 * b[k] + 4 * c[k] - d[k] + t * (3 * (b[k] - c[k]) + d[k] - a[k]))) / 2));
    return Array.from({ length: steps }, (_, step) => {
      const confidence = (2 * step < steps ? b : c)[3];
      const colour = colours[(confidence <= 90) + (confidence < 70) + (confidence < 50)];
      return { ends: [at(step / steps), at((step + 1) / steps)], colour };
    });
  });
  let turn = new DOMMatrix();

  function draw() {
    pen.resetTransform();
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.setTransform(scale, 0, 0, -scale, canvas.width / 2, canvas.height / 2);
    // Each piece's outline lies a little behind it, so that it shows only against what is further back.
    const strokes = pieces.flatMap(({ ends, colour }) => {
      const [from, to] = ends.map((end) => turn.transformPoint(end));
      const path = new Path2D(`M${from.x} ${from.y}L${to.x} ${to.y}`);
      return [[from.z, path, colour, 0.8], [from.z - 2.5, path, "#1c2330", 1.02]];
    });
    for (const [, path, strokeStyle, lineWidth] of strokes.sort(([a], [b]) => a - b)) {
      Object.assign(pen, { strokeStyle, lineWidth, lineCap: "round" }).stroke(path);
    }
  }

  canvas.addEventListener("pointermove", (event) => {
    if (!event.buttons) return;
    turn = new DOMMatrix().rotate(event.movementY / 2, event.movementX / 2, 0).multiply(turn);
    draw();
  });
  draw();
}
