// Places as TOML, and the reasons for which the agent would refuse them (agent/sceneshift/counting/places.py).

export const NOUNS = { zones: "zone", lines: "line", masks: "mask" };
const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N} _.-]{0,39}$/u;

/** For one of the [[cameras]], the tables go inside that camera's. */
export function toToml(places, camera) {
  const table = ({ kind, name, points }) =>
    `[[${camera ? "cameras." : ""}${kind}]]\nname = ${JSON.stringify(name)}\npoints = [${points.map(([x, y]) => `[${x}, ${y}]`).join(", ")}]\n`;
  return places.map(table).join("\n");
}

export function firstProblem(places) {
  for (const place of places) {
    const problem = nameProblem(place, places) ?? shapeProblem(place);
    if (problem) return `The ${NOUNS[place.kind]} “${place.name}” ${problem}.`;
  }
  return null;
}

function nameProblem({ kind, name }, places) {
  const alike = places.filter((other) => other.kind === kind);
  if (!NAME.test(name)) return "needs a name of letters, digits, spaces, _, - and ., beginning with a letter or digit";
  if (kind !== "masks" && alike.filter((other) => other.name === name).length > 1) return "shares its name with another";
  return alike.length > 32 ? "is one of more than 32" : null;
}

function shapeProblem({ kind, points }) {
  if (kind === "lines") return Math.hypot(points[0][0] - points[1][0], points[0][1] - points[1][1]) < 0.01 ? "is too short" : null;
  const edges = points.map((point, index) => [point, points[(index + 1) % points.length]]);
  const side = ([[x1, y1], [x2, y2]], [x, y]) => (x2 - x1) * (y - y1) - (y2 - y1) * (x - x1);
  const straddles = (edge, [start, end]) => side(edge, start) * side(edge, end) < 0;
  if (points.length > 64) return "has more than 64 corners";
  if (edges.some((one) => edges.some((other) => straddles(one, other) && straddles(other, one)))) return "crosses itself";
  const area = Math.abs(edges.reduce((sum, edge) => sum + side(edge, [0, 0]), 0)) / 2;
  return area < 1e-4 ? "encloses next to nothing" : null;
}
