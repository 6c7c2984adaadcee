// The forms for the time of emergence: from data, and from the index that an earlier job saved.

import { about, api, server } from './api.js';
import { card, h, put } from './dom.js';
import { Lack, checkField, enter, grid, ifShown, methodFields, more, selectField, settingEntries, textField } from './fields.js';
import { JOINED, source, sourceEntries } from './source.js';
import { LABELS } from './wording.js';

const OF_DAYS = [
  ['days-above', 'Days above a threshold'], ['days-below', 'Days below a threshold'],
  ['longest-run-above', 'Longest run above'], ['longest-run-below', 'Longest run below'],
  ['max-sum', 'Greatest sum of days in a row'],
];
const OF_ANY = [['mean', 'Yearly mean'], ['sum', 'Yearly sum'], ['max', 'Yearly maximum'], ['min', 'Yearly minimum']];

/** The usual periods if the series has them, and otherwise its first half against its second. */
function periodsWithin([first, last], defaults) {
  const { history, climatology, trend, start } = defaults;
  const usual = [history, climatology, trend].flatMap((period) => period.split(',').map(Number));
  if (usual.every((year) => first <= year && year <= last)) return { history, climatology, trend, start };
  const split = Math.min(first + 49, Math.floor((first + last) / 2));
  const next = Math.min(split + 1, last);
  return { history: `${first},${split}`, climatology: `${Math.max(first, split - 29)},${split}`, trend: `${next},${last}`, start: String(next) };
}

function thresholdHint(units) {
  const example = /^(K|kelvin|deg|°|celsius)/i.test(units) ? '25degC' : /^(kg|mm)/.test(units) ? '10mm/day' : null;
  return `Or type a unit${example ? `, as in ${example}` : ''}, or a percentile such as p95`;
}

export const toeForm = {
  entries: ({ settings, global, ...spec }) =>
    ({ ...sourceEntries(spec), ...settingEntries(settings), 'span-years': ['', 'true'].includes(settings['span-years']), global: global ?? '' }),

  /** A job that left out a setting had the default, not what this form would suggest. */
  unsaid: async () => ({ index: 'days-above', ...settingEntries((await server()).defaults) }),

  async make(entries, parameters) {
    const [input, { defaults, methods }] = await Promise.all([source(entries, parameters), server()]);
    const text = (name, value, hint) => textField(name, LABELS[name], value, hint);
    const index = selectField('index', LABELS.index, [...OF_DAYS, ...OF_ANY]);
    const threshold = text('threshold', '', thresholdHint(''));
    const days = text('window', '5');
    const months = text('months', '', 'Such as 6,7,8 or JJA; empty for all');
    const missing = text('max-missing', '', 'In a year; 15 if empty');
    const spans = checkField('span-years', LABELS['span-years']);
    const global = text('global', '', 'A file in the data directory, if any');
    const method = methodFields(defaults, methods);
    const cards = [
      card('Series', input.picker, h('p.faint', {}, JOINED)),
      card('Analysis', grid(input.fields, index, threshold, days), grid(method.prominent), more(months, missing, spans, method.folded, global)),
    ];
    const spec = async () => {
      const chosen = await input.read().catch((error) => error);
      if (chosen.spec) {
        index.offer(chosen.frequency === 'daily' ? [...OF_DAYS, ...OF_ANY] : OF_ANY);
        enter(cards, { index: index.input.options[0].value, ...settingEntries(periodsWithin(chosen.years, defaults)), ...entries });
        put(threshold.unit, /^[-+.,\d]*(e[-+]?\d+)?$/.test(threshold.value()) && chosen.units);
        put(threshold.hint, thresholdHint(chosen.units ?? ''));
      }
      const kind = index.value();
      const settings = {
        index: kind,
        threshold: ifShown(threshold, /above|below/.test(kind)),
        window: ifShown(days, kind === 'max-sum'),
        months: ifShown(months, chosen.frequency !== 'yearly'),
        'max-missing': ifShown(missing, !['monthly', 'yearly'].includes(chosen.frequency)),
        'span-years': ifShown(spans, kind.startsWith('longest')) && 'true',
        ...method.values(),
      };
      const file = ifShown(global, settings.method === 'snr');
      if (!chosen.spec) throw chosen;
      if (!threshold.element.hidden && !settings.threshold) throw new Lack('Give a threshold.');
      return { ...chosen.spec, settings, global: file };
    };
    return { cards, spec };
  },
};

export const variantForm = {
  entries: ({ job, file, settings }) => ({ job, file, ...settingEntries(settings) }),

  async make({ job, file }) {
    if (!job) throw new Error('This form starts from the map of a job.');
    const [{ parameters }, { methods }] = await Promise.all([api(about(job, 'maps', file)), server()]);
    const method = methodFields(parameters, methods);
    const origin = h('p', {}, `From the yearly index in ${file} of `, h('a', { href: `#/jobs/${job}` }, `job ${job}`), '.');
    return { cards: [card('Analysis', origin, grid(method.prominent), more(method.folded))], spec: () => ({ job, file, settings: method.values() }) };
  },
};
