// Builds elements. Every string becomes a text node or an attribute's value, and never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  return put(element, children);
}

/** Replaces the children. Arrays are flattened; null and false are left out. */
export function put(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

/** `h('p.faint', {id}, 'text')`: a tag with classes, its attributes and `on` handlers, its children. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElement(tag || 'div'), { class: classes.join(' ') || null, ...attributes }, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export const card = (title, ...children) => h('section.card', {}, h('h2', {}, title), children);
export const problem = (text) => h('p.error', { role: 'alert' }, text);
export const note = (text) => h('p.note', {}, text);
export const code = (text) => h('pre', { tabindex: 0 }, text);

/** A button that acts once for a double click, and not again while it is at work. `alert` gets any error. */
export function button(text, act, alert, attributes = {}) {
  let isBusy = false;
  const onclick = async (event) => {
    if (isBusy || event.detail > 1) return;
    isBusy = true;
    if (alert) put(alert);
    try {
      await act();
    } catch (error) {
      put(alert, error.message);
    }
    isBusy = false;
  };
  return h('button', { type: 'button', onclick, ...attributes }, text);
}

export function table(heads, rows) {
  const row = (tag, cells) => h('tr', {}, cells.map((cell) => h(tag, {}, cell)));
  return h('.scroll', {}, h('table', {}, h('thead', {}, row('th', heads)), h('tbody', {}, rows.map((cells) => row('td', cells)))));
}

export function facts(pairs) {
  return h('dl', {}, pairs.filter(([, value]) => value != null).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));
}

/** A fold whose contents are made when it is first opened. */
export function fold(title, contents) {
  const body = h('.stack');
  const details = h('details', {}, h('summary', {}, title), body);
  const load = async () => put(body, await contents());
  details.addEventListener('toggle', () => load().catch((error) => put(body, problem(error.message))), { once: true });
  return details;
}

export const pause = (milliseconds) => new Promise((resolve) => { setTimeout(resolve, milliseconds); });
export const isActive = (job) => job.state === 'queued' || job.state === 'running';
export const rounded = (value) => String(Number(value.toPrecision(3)));
export const count = (number, noun) => `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
export const period = (years) => years && (years[0] === years[1] ? String(years[0]) : years.join('–'));
export const moment = (stamp) => stamp && new Date(stamp).toLocaleString();

export function bytes(number) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(number, 1)) / 3));
  return `${rounded(number / 1000 ** power)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  if (seconds < 120) return `${rounded(seconds)} s`;
  return seconds < 7200 ? `${rounded(seconds / 60)} min` : `${rounded(seconds / 3600)} h`;
}

/** Runs `work` for the latest call only: never two at once, and none that a later call has outdated. */
export function latest(work, delay = 0) {
  let calls = 0;
  let running = Promise.resolve();
  return () => {
    const call = ++calls;
    const current = () => call === calls;
    setTimeout(() => { running = running.then(() => current() && work(current)); }, delay);
  };
}
