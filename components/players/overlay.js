// What is drawn over a video. A reference path is dashed and ends in a ring; a tracked one is solid and ends in a dot.
const UNMATCHED = "#ffffff";
const HALO = "#00000080";
const MOST_WHOLE_PATHS = 6; // More than these would hide the picture, so they show only their last moments.
const TAIL_FRAMES = 12;

export function drawPaths(pen, [width, height], paths, frame, { wanted }) {
  const whole = paths.length <= MOST_WHOLE_PATHS;
  pen.lineJoin = pen.lineCap = "round";
  for (const { points, colour } of paths) {
    const line = new Path2D();
    let joined = false;
    for (const point of points.slice(
      whole ? 0 : Math.max(0, frame - TAIL_FRAMES),
      whole && wanted ? undefined : frame + 1,
    )) {
      if (point) line[joined ? "lineTo" : "moveTo"](point[0] * width, point[1] * height);
      joined = Boolean(point);
    }
    pen.setLineDash(wanted ? [4, 5] : []);
    stroke(pen, line, colour ?? UNMATCHED, wanted ? 1.25 : 1.75);
    pen.setLineDash([]);
    if (!points[frame]) continue;
    const mark = new Path2D();
    mark.arc(points[frame][0] * width, points[frame][1] * height, wanted ? 7 : 1.5, 0, 2 * Math.PI);
    stroke(pen, mark, colour ?? UNMATCHED, wanted ? 1.5 : 3.5);
  }
}

export function drawLine(pen, [width, height], { line, upright }) {
  const path = new Path2D(upright ? `M${line * width} 0V${height}` : `M0 ${line * height}H${width}`);
  pen.setLineDash([1, 5]);
  stroke(pen, path, "#ffffffb0", 1);
}

function stroke(pen, path, colour, width) {
  Object.assign(pen, { strokeStyle: HALO, lineWidth: width + 1.5 }).stroke(path);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke(path);
}
