// A command's message, in the words of the form that made the command.

/** Each flag with the label of its field. */
export const LABELS = {
  index: 'Yearly index', threshold: 'Threshold', window: 'Days in a row', months: 'Months', 'max-missing': 'Missing days allowed',
  'span-years': 'Runs may cross New Year', global: 'Global mean', method: 'Method', tolerance: 'Tolerance', history: 'History', trend: 'Trend',
  ratio: 'Signal to noise', 'ks-window': 'Window', climatology: 'Climatology', band: 'Band', confidence: 'Confidence',
  start: 'Projection starts', 'min-years': 'Years after the date', base: 'Base years', box: 'Box', point: 'Point', region: 'Region',
  'time-weights': 'Weight each step by its length', anomaly: 'Anomalies', by: 'A value for each', 'area-weights': 'Result',
};
export const YEARS = { average: 'Years', toe: 'Projection lasts', variant: 'Projection lasts' };

/** For flags that no form has: what a user of a form can do instead. */
const REMEDIES = {
  'drop-overlap': 'choose series that follow each other in time, such as a historical run and one scenario',
  memory: 'the server allows a job less memory than that',
};

const FLAG = /(?<![\w-])--([a-z][\w-]*)(?:[ =](-?\d[^\s:;]*?(?=[.,]?(?:[\s:;]|$))))?/g;

/** An error or a warning with the line of the script that it is about. */
export const withLine = ({ line, message }) => `line ${line}: ${message}`;

/** `data` is the server's directory, which the forms leave out of names. A script has its own words. */
export function inFormWords(message, kind, data) {
  if (kind === 'script') return message;
  const labels = { ...LABELS, years: YEARS[kind] };
  const unknown = (text) => [...text.matchAll(FLAG)].map((match) => match[1]).filter((flag) => !labels[flag]);
  const bare = message.replace(/^line \d+: /, '').replace(/^(nc\w+|toe): /, '').replaceAll(`${data}/`, '');
  // The first part states the cause. Later ones that need a command line are no help here.
  const [cause, ...advice] = bare.split(/(?=; |, or (?:give |use |add )?--|\. (?=--|[A-Z]))/);
  const remedies = unknown(bare).map((flag) => REMEDIES[flag]).filter(Boolean).map((remedy) => `; ${remedy}`);
  const text = [cause, ...advice.filter((part) => unknown(part).length === 0 && (/\bnc[a-z2]+ /.test(part) || !/ -[a-zA-Z]\b/.test(part))), ...new Set(remedies)].join('');
  return text.replace(FLAG, (_, flag, value) => {
    const name = labels[flag] ? `“${labels[flag]}”` : flag.replaceAll('-', ' ');
    return value ? `${name} ${value.replace(/^(-?\d+),(-?\d+)$/, flag === 'months' || flag === 'point' ? '$1, $2' : '$1 to $2')}` : name;
  });
}

/** The names of the fields that a message is about. */
export const flagsIn = (message) => [...message.split('; ')[0].matchAll(FLAG)].map((match) => match[1]);
