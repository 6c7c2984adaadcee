//! What planning and running find out that the user, or a second planning, must hear of.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::cf::{Census, RangeVerdict};
use crate::io::without_secrets;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Notice {
    /// One line for standard error, which names the variable. Equal lines are shown once.
    Warning(String),
    /// Ends the run with this message, and no output.
    Refusal(String),
    /// A value did not fit this output variable. The output is dropped and the operator plans
    /// again, with [`Notices::is_widened`] true of it. The usual case so needs no second pass.
    Widen(String),
    /// The bits of a double that a watched variable holds. Ranks pool their ranges through these.
    Reached(String, u64),
}

/// Raised by any task that meets what a notice describes.
#[derive(Clone, Debug, Default)]
pub struct NoticeFlag(Arc<AtomicBool>);

impl NoticeFlag {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn raise_if(&self, condition: bool) {
        if condition {
            self.raise();
        }
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The notices of one command. Clones share them.
#[derive(Clone, Default)]
pub struct Notices {
    board: Arc<Mutex<NoticeBoard>>,
    /// The input whose valid ranges are meant, where a command judges each input's apart.
    input: Option<Arc<str>>,
}

/// One valid range of a variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RangeName {
    variable: String,
    /// The input, if any, and the range, in words.
    words: String,
}

/// What the valid ranges have excluded since they were last judged.
pub type Censuses = Vec<(RangeName, Census)>;

#[derive(Default)]
struct NoticeBoard {
    flags: BTreeMap<Notice, NoticeFlag>,
    shown: BTreeSet<String>,
    widened: BTreeSet<String>,
    censuses: BTreeMap<RangeName, Census>,
    stale: BTreeSet<RangeName>,
}

impl Notices {
    /// The flag that gives `notice` if it is raised.
    pub fn flag(&self, notice: Notice) -> NoticeFlag {
        self.board().flags.entry(notice).or_default().clone()
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.flag(Notice::Warning(without_secrets(&message.into()).into_owned())).raise();
    }

    pub(super) fn reach(&self, name: &str, value: f64) {
        self.flag(Notice::Reached(name.to_owned(), value.to_bits())).raise();
    }

    /// The least and the greatest value that [`watch_range`](super::watch_range) has seen.
    pub fn range_of(&self, name: &str) -> Option<[f64; 2]> {
        let values = self.raised().into_iter().filter_map(|notice| match notice {
            Notice::Reached(watched, bits) if watched == name => Some([f64::from_bits(bits); 2]),
            _ => None,
        });
        values.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    pub fn is_widened(&self, variable: &str) -> bool {
        self.board().widened.contains(variable)
    }

    pub fn raised(&self) -> Vec<Notice> {
        let board = self.board();
        board
            .flags
            .iter()
            .filter(|(_, flag)| flag.is_raised())
            .map(|(notice, _)| notice.clone())
            .collect()
    }

    /// The warnings raised since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        let raised = self.raised();
        let mut board = self.board();
        let warnings = raised.into_iter().filter_map(|notice| match notice {
            Notice::Warning(message) => Some(message),
            _ => None,
        });
        warnings.filter(|message| board.shown.insert(message.clone())).collect()
    }

    /// Marks `variable` for a wider type in the next plan; false if it already was.
    pub fn widen(&self, variable: &str) -> bool {
        let mut board = self.board();
        board.flags.remove(&Notice::Widen(variable.to_owned()));
        board.widened.insert(variable.to_owned())
    }

    /// The same notices, for decoding the values of one of several inputs.
    pub fn about(&self, input: &Path) -> Self {
        Self { input: Some(input.display().to_string().into()), ..self.clone() }
    }

    /// Notices about the same input, which nobody else sees.
    pub(super) fn detached(&self) -> Self {
        Self { input: self.input.clone(), ..Self::default() }
    }

    /// The name under which the values of `variable` are counted against a range. `None` if they
    /// have shown that range to be stale.
    pub(super) fn range_to_heed(&self, variable: &str, range: &str) -> Option<RangeName> {
        let place = self.input.as_ref().map(|input| format!(" in {input}")).unwrap_or_default();
        let words = format!("{variable}{place}: its valid range, {range},");
        Some(RangeName { variable: variable.to_owned(), words })
            .filter(|it| !self.board().stale.contains(it))
    }

    pub fn has_stale_range(&self, variable: &str) -> bool {
        self.board().stale.iter().any(|range| range.variable == variable)
    }

    pub fn count(&self, range: &RangeName, census: &Census) {
        let censuses = &mut self.board().censuses;
        match censuses.get_mut(range) {
            Some(known) => known.add(census),
            None => drop(censuses.insert(range.clone(), census.clone())),
        }
    }

    pub fn take_censuses(&self) -> Censuses {
        std::mem::take(&mut self.board().censuses).into_iter().collect()
    }

    /// Gives the warnings and refusals that the values call for. True if a range has proved stale,
    /// so that the work must be planned and done again without it.
    pub fn judge(&self, censuses: Censuses) -> bool {
        let mut any_stale = false;
        for (range, census) in censuses {
            let words = &range.words;
            match census.verdict() {
                RangeVerdict::Sound => {}
                RangeVerdict::Outliers => {
                    self.warn(format!("{words} excludes some values, which count as missing"));
                }
                RangeVerdict::Stale => {
                    self.warn(format!("{words} excludes every value, and is ignored as stale"));
                    any_stale |= self.board().stale.insert(range);
                }
                RangeVerdict::Doubtful(share) => self
                    .flag(Notice::Refusal(format!(
                        "{words} excludes {:.0}% of the values and may be stale; give --missing=valid to obey it, or --missing=declared to ignore it",
                        100.0 * share
                    )))
                    .raise(),
            }
        }
        any_stale
    }

    /// The first refusal raised, as an error.
    pub fn refusal(&self) -> anyhow::Result<()> {
        self.raised().into_iter().try_for_each(|notice| match notice {
            Notice::Refusal(message) => Err(anyhow::anyhow!(message)),
            _ => Ok(()),
        })
    }

    fn board(&self) -> MutexGuard<'_, NoticeBoard> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
