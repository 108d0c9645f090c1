// The pictures of a failing output.
function figure(caption, ...content) {
  return make("figure", "", make("figcaption", "", caption), ...content);
}

// Reports of the first release do not tell failures from tolerated errors.
function histogram({ reach, counts, failed, nonfinite = 0 }) {
  const top = Math.log1p(Math.max(...counts, nonfinite, 1));
  const half = (counts.length - 1) / 2;
  const bar = (className, n, words) => {
    const element = Object.assign(make("div", className), { title: `${count(n)} ${words}` });
    element.style.height = `${(100 * Math.log1p(n)) / top}%`;
    return element;
  };
  const bins = counts.map((n, bin) => {
    const near = `near ${short(((bin - half) / half) * reach)}`;
    const outside = failed ? failed[bin] : 0;
    const bars = [bar("within", n - outside, `tolerated, ${near}`), bar("outside", outside, `failing, ${near}`)];
    return make("div", "bin", ...bars.filter((_, index) => [n - outside, outside][index]));
  });
  const plot = (bars, labels) => make("div", "", make("div", "bars", ...bars), make("div", "axis", ...labels.map((text) => make("span", "", text))));
  const plots = [plot(bins, [-reach, 0, reach].map(short))];
  if (nonfinite) plots.push(plot([make("div", "bin", bar("outside", nonfinite, "NaN or infinite"))], [`${count(nonfinite)} NaN or ∞`]));
  const legend = failed ? [key(["within", "tolerated"], ["outside", "failing"])] : [];
  return figure("got − want (log of the count)", make("div", "histogram", ...plots), ...legend);
}

function heatMap({ title, extent, rows, axes = ["", ""], steps }) {
  const size = [rows.length, rows[0].length];
  steps ??= extent.map((length, axis) => Math.ceil(length / size[axis]));
  const canvas = Object.assign(make("canvas"), { height: size[0], width: size[1] });
  const cell = Math.min(22, 240 / size[1], 144 / size[0]);
  canvas.style.width = `${Math.max(size[1] * cell, 44)}px`;
  canvas.style.height = `${Math.max(size[0] * cell, size[0] > 1 ? 36 : 18)}px`;
  const pen = canvas.getContext("2d");
  rows.forEach((row, y) =>
    [...row].forEach((share, x) => {
      pen.fillStyle = `rgba(222, 56, 40, ${share === "0" ? 0 : 0.25 + (0.75 * share) / 9})`;
      pen.fillRect(x, y, 1, 1);
    }),
  );
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const at = [offsetY / canvas.clientHeight, offsetX / canvas.clientWidth].map((part, axis) => Math.max(0, Math.min(Math.floor(part * size[axis]), size[axis] - 1)));
    const span = (axis) => [...new Set([at[axis] * steps[axis], Math.min((at[axis] + 1) * steps[axis], extent[axis]) - 1])].join("–");
    const share = Number(rows[at[0]][at[1]]);
    canvas.title = `[${span(0)}, ${span(1)}]: ${share ? `up to ${Math.round((100 * share) / 9)}%` : "none"} failing`;
  };
  const ends = (className, axis) => make("div", className, ...[...new Set([0, extent[axis] - 1])].map((index) => make("span", "", String(index))));
  const named = [axes[0] && `${axes[0]} down`, axes[1] && `${axes[1]} across`].filter(Boolean).join(", ");
  const map = make("div", "map", extent[0] > 1 || axes[0] ? ends("down", 0) : make("div"), canvas, make("div"), ends("axis", 1));
  return figure(`failures: ${named || title}`, map, key(["none", "none"], ["some", "a few"], ["outside", "all"]));
}

function values(caption, rows, { missed, origin }) {
  const [top, left] = [origin.at(-2), origin.at(-1) ?? 0];
  const head = (index) => make("th", "", index === undefined ? "" : String(index));
  const line = (row, y) => make("tr", "", head(top === undefined ? top : top + y), ...row.map((value, x) => make("td", missed[y][x] ? "missed" : "", value)));
  return figure(caption, make("table", "values", make("tr", "", head(), ...rows[0].map((_, x) => head(left + x))), ...rows.map(line)));
}

function opened({ lines, rerun, pictures }) {
  const parts = [make("pre", "", [...lines, ...(rerun ? [`rerun: ${rerun}`] : [])].join("\n"))];
  for (const { name, maps, histogram: errors, window: near } of pictures) {
    const from = `${pictures.length > 1 ? ` of ${name}` : ""} from [${near.origin.join(", ")}]`;
    parts.push(make("div", "figures", histogram(errors), ...maps.map(heatMap)));
    parts.push(make("div", "figures", values(`golden${from}`, near.want, near), values(`actual${from}`, near.got, near)));
  }
  return parts;
}
