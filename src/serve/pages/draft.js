// What has been entered in each form, kept in the browser until it is submitted.

const PREFIX = 'draft ';
const MOST_DRAFTS = 20;

/** Each key with its draft, the latest first. */
function drafts() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => [key, JSON.parse(localStorage.getItem(key))]).sort((a, b) => b[1].time - a[1].time);
}

/** The draft of the form `kind` that began from `origin`. With no origin, that form's latest. */
export function draft(kind, origin) {
  const wanted = `${PREFIX}${kind} ${origin}`;
  const [key, found] = drafts().find(([name]) => (origin ? name === wanted : name.startsWith(wanted))) ?? [wanted];
  const save = (entries) => {
    const others = drafts().map(([name]) => name).filter((name) => name !== key);
    for (const name of others.splice(MOST_DRAFTS - 1)) localStorage.removeItem(name);
    try {
      localStorage.setItem(key, JSON.stringify({ time: Date.now(), entries }));
      return true;
    } catch {
      return false;
    }
  };
  return { entries: found?.entries, save, forget: () => localStorage.removeItem(key) };
}
