//! Learns what work will read from servers, and has it fetched ahead in few requests.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::object::{Part, Piece, RemoteObject};
use super::{Traffic, concurrently, pool};
use crate::io::bytes::SMALL_GAP;
use crate::resources::budget;

/// Longer requests would be too few to overlap, and dear to repeat.
const MAX_MERGED_BYTES: u64 = 2 << 20;
/// A gap is fetched with its neighbours if it is at most one part in this many of the later one.
const WASTE: u64 = 8;
/// What a want is counted as at least, so that there are never very many.
const MIN_COUNTED_BYTES: usize = 2 << 10;

/// Part of an object that will be read.
#[derive(Clone)]
pub struct Want {
    pub object: Arc<RemoteObject>,
    pub part: Part,
    /// A guess, for a whole object.
    pub bytes: usize,
}

type Lookup = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Foreseen {
    pub wants: Vec<Want>,
    /// How many of the items they are for.
    pub items: usize,
    bytes: usize,
    room: usize,
    seen: HashSet<(usize, Part)>,
    /// The metadata that must be read before the wants can be known, by what it belongs to.
    /// `None` where it is waited for at once.
    lookups: Option<HashMap<usize, Lookup>>,
}

thread_local! {
    static FORESEEN: RefCell<Option<Foreseen>> = const { RefCell::new(None) };
}

/// Tells any [`foresee`] that this thread is within.
pub fn note(want: Option<Want>) {
    FORESEEN.with_borrow_mut(|foreseen| {
        if let (Some(want), Some(all)) = (want, foreseen)
            && all.bytes < all.room
            && want.bytes > 0
            && all.seen.insert((Arc::as_ptr(&want.object).addr(), want.part.clone()))
        {
            all.bytes += want.bytes.max(MIN_COUNTED_BYTES);
            all.wants.push(want);
        }
    });
}

/// Offers to have `look_up` read the metadata of `owner` beside others, and to be asked again
/// afterwards. `bytes` is a guess at what will then be wanted. Returns whether that is taken up.
pub fn defer<T: Send + Sync + 'static>(
    owner: &Arc<T>,
    bytes: usize,
    look_up: impl FnOnce(&T) + Send + 'static,
) -> bool {
    FORESEEN.with_borrow_mut(|foreseen| {
        let Some(Foreseen { lookups: Some(lookups), bytes: total, .. }) = foreseen else {
            return false;
        };
        let owner = owner.clone();
        lookups.entry(Arc::as_ptr(&owner).addr()).or_insert(Box::new(move || look_up(&owner)));
        *total += bytes.max(MIN_COUNTED_BYTES);
        true
    })
}

/// What `ask` notes for as many of the `items` as want about `room` bytes together.
pub fn foresee<T>(
    items: impl Iterator<Item = T> + Clone,
    room: usize,
    ask: impl Fn(T),
) -> Foreseen {
    let pass = |lookups| {
        let outer = FORESEEN.replace(Some(Foreseen { room, lookups, ..Foreseen::default() }));
        let is_full = || FORESEEN.with_borrow(|all| all.as_ref().is_none_or(|it| it.bytes >= room));
        let mut count = 0;
        for item in items.clone() {
            ask(item);
            if is_full() {
                // Some of this item's wants may be missing, so it is left for the next time.
                count = count.max(1);
                break;
            }
            count += 1;
        }
        Foreseen { items: count, ..FORESEEN.replace(outer).unwrap_or_default() }
    };
    let mut first = pass(Some(HashMap::new()));
    match first.lookups.take().filter(|lookups| !lookups.is_empty()) {
        Some(lookups) => {
            concurrently(lookups.into_values(), |look_up| look_up());
            pass(None)
        }
        None => first,
    }
}

/// The requests for `wants`: each object's ranges in order, and joined where they are near.
fn merged(wants: Vec<Want>) -> Vec<Want> {
    let mut ranks = HashMap::new();
    let mut place = |want: &Want| {
        let next = ranks.len();
        let start = if let Part::Range(range) = &want.part { range.start } else { 0 };
        (*ranks.entry(Arc::as_ptr(&want.object)).or_insert(next), start)
    };
    let mut wants: Vec<_> = wants.into_iter().map(|want| (place(&want), want)).collect();
    wants.sort_by_key(|(place, _)| *place);
    let mut requests: Vec<Want> = Vec::new();
    for (_, want) in wants {
        if let Some(Want { object, part: Part::Range(last), bytes }) = requests.last_mut()
            && let Part::Range(next) = &want.part
            && Arc::ptr_eq(object, &want.object)
            && next.start.saturating_sub(last.end)
                <= (want.bytes as u64 / WASTE).max(SMALL_GAP as u64)
            && (next.end <= last.end || next.end - last.start <= MAX_MERGED_BYTES)
        {
            last.end = last.end.max(next.end);
            *bytes = (last.end - last.start) as usize;
        } else {
            requests.push(want);
        }
    }
    requests
}

/// Keeps pieces at hand, or on their way.
#[derive(Default)]
pub struct Held {
    _pieces: Vec<Arc<Piece>>,
}

/// Starts to fetch whatever of `wants` is not held already.
pub fn hold(mut wants: Vec<Want>, is_urgent: bool) -> Held {
    let (mut held, mut new) = (Vec::new(), Vec::new());
    wants.retain_mut(|Want { object, part, .. }| {
        let Part::Range(range) = part else { return true };
        while let Some((piece, end)) = object.piece_at(range.start).filter(|_| !range.is_empty()) {
            held.push(piece);
            range.start = end.min(range.end);
        }
        !range.is_empty()
    });
    for want in merged(wants) {
        let (piece, is_new) = want.object.piece(want.part);
        if is_new { &mut new } else { &mut held }.push(piece);
    }
    if !new.is_empty() {
        pool::enqueue(&new, is_urgent);
    }
    held.append(&mut new);
    Held { _pieces: held }
}

/// Has `read` take each of the `items`, while what `ask` notes for many of them is fetched together.
pub fn read_ahead<T>(
    mut items: impl Iterator<Item = T>,
    ask: impl Fn(&T),
    mut read: impl FnMut(&T) -> Result<()>,
) -> Result<()> {
    const MAX_ITEMS: usize = 1024;
    let (room, mut pending) = ((budget().target() / 32).min(16 << 20), Vec::new());
    loop {
        pending.extend(items.by_ref().take(MAX_ITEMS - pending.len()));
        if pending.is_empty() {
            return Ok(());
        }
        let Foreseen { wants, items, .. } = foresee(pending.iter(), room, &ask);
        let _held = hold(wants, true);
        pending.drain(..items).try_for_each(|item| read(&item))?;
    }
}

/// What fetching `wants` would take. Whole objects are sized from a sample of them.
pub fn forecast(wants: Vec<Want>) -> Result<Traffic> {
    const SAMPLES: usize = 16;
    let requests = merged(wants);
    let is_guessed = |want: &&Want| matches!(want.part, Part::Whole(_)) && !want.object.is_query;
    let (guessed, exact): (Vec<&Want>, Vec<&Want>) = requests.iter().partition(is_guessed);
    let sample: Vec<&Want> = guessed.iter().copied().step_by(guessed.len() / SAMPLES + 1).collect();
    let sizes = concurrently(&sample, |want| want.object.ask_size());
    let found: u64 = sizes.into_iter().map(|size| Ok(size?.unwrap_or(0))).sum::<Result<_>>()?;
    let total = |wants: &[&Want]| wants.iter().map(|want| want.bytes as f64).sum::<f64>();
    let bytes = total(&exact) + total(&guessed) * found as f64 / total(&sample).max(1.0);
    Ok(Traffic { requests: requests.len() as u64, bytes: bytes as u64 })
}
