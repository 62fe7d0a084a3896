// SPDX-License-Identifier: MIT
// Charts over time, drawn by Chart.js.
import { element } from './dom.js';
import { clock, dayAndClock, duration, number } from './format.js';

/**
 * @typedef {object} Plan
 * @property {number} start
 * @property {number} step
 * @property {{ label: string, color: string, data: (number | null)[] }[]} series
 * @property {boolean} [isOfDurations] lines; else bars of counts, stacked
 */

const { Chart } = /** @type {any} */ (window);

/** @type {Map<string, Plan>} */
const plans = new Map();

/**
 * The canvas is blank until drawCharts().
 * @param {string} id
 * @param {string} summary for those who cannot see it
 * @param {Plan} plan
 */
export function chart(id, summary, plan) {
  plans.set(id, plan);
  return element('div', { class: 'chart', 'data-id': id },
    element('canvas', { 'data-id': id, role: 'img', 'aria-label': summary }));
}

/** @param {string} name */
const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** @param {Plan} plan */
function settingsFor({ start, step, series, isOfDurations }) {
  const name = step > 36e5 ? dayAndClock : clock;
  const amount = isOfDurations ? duration : number;
  const stacked = !isOfDurations;
  const ticks = { color: color('faint'), maxRotation: 0, autoSkipPadding: 32 };
  return {
    type: isOfDurations ? 'line' : 'bar',
    data: {
      labels: series[0].data.map((_, place) => name(start + place * step)),
      datasets: series.map((each) => ({
        ...each, backgroundColor: color(each.color), borderColor: color(each.color),
        borderWidth: isOfDurations ? 1.5 : 0, pointRadius: 1.5, categoryPercentage: 0.9,
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: 'index', intersect: false },
      scales: {
        x: { stacked, ticks, grid: { display: false, borderColor: color('line') } },
        y: {
          stacked, beginAtZero: true, grid: { color: color('line'), drawBorder: false },
          ticks: { ...ticks, maxTicksLimit: 5, precision: 0, callback: amount },
        },
      },
      plugins: {
        legend: {
          display: series.length > 1, align: 'end', onClick: null,
          labels: { color: color('faint'), boxWidth: 10, boxHeight: 10 },
        },
        tooltip: {
          callbacks: {
            title: (/** @type {{ dataIndex: number }[]} */ [{ dataIndex: place }]) =>
              `${dayAndClock(start + place * step)} to ${clock(start + (place + 1) * step)}`,
            label: (/** @type {{ dataset: { label: string }, raw: number | null }} */ point) =>
              `${point.dataset.label}: ${point.raw === null ? 'none' : amount(point.raw)}`,
          },
        },
      },
    },
  };
}

export function drawCharts() {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  for (const drawn of Object.values(Chart.instances)) {
    if (!drawn.canvas.isConnected) drawn.destroy();
  }
  for (const canvas of document.querySelectorAll('canvas')) {
    const settings = settingsFor(/** @type {Plan} */ (plans.get(canvas.dataset.id ?? '')));
    const drawn = Chart.getChart(canvas);
    if (drawn) Object.assign(drawn, { data: settings.data, options: settings.options }).update();
    else new Chart(canvas, settings);
  }
}
