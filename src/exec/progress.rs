//! Tells how far long work has come.

use std::io::{IsTerminal, Write};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, MultiProgress, ProgressBar, ProgressStyle};

use crate::io::Traffic;

/// Shorter work shows nothing.
const BAR_DELAY: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);

/// The bars of tasks and of bytes share the terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Shows the bytes that have come from servers whenever they have been coming for a while: as a bar
/// on a terminal, and elsewhere as a line every ten seconds. It never returns.
pub fn show_traffic() {
    const LINE_INTERVAL: Duration = Duration::from_secs(10);
    let (start, mut last, mut since, mut bar) =
        (Instant::now(), 0, Instant::now(), None::<ProgressBar>);
    let mut due = start + LINE_INTERVAL;
    loop {
        std::thread::sleep(BAR_DELAY);
        let Traffic { bytes, requests } = Traffic::so_far();
        let speed = HumanBytes(((bytes - last) as f64 / since.elapsed().as_secs_f64()) as u64);
        let text = format!("fetched {} in {requests} requests, {speed}/s", HumanBytes(bytes));
        if bytes == last {
            bar.take().inspect(ProgressBar::finish_and_clear);
        } else if std::io::stderr().is_terminal() {
            let new = || BARS.add(ProgressBar::new_spinner());
            bar.get_or_insert_with(new).set_message(text);
        } else if Instant::now() >= due {
            due = Instant::now() + LINE_INTERVAL;
            let _ = std::io::stderr().write_all(format!("ncops: {text}\n").as_bytes());
        }
        (last, since) = (bytes, Instant::now());
    }
}

/// Takes the bar of bytes off the terminal for good, before a command's last words.
pub fn hide_traffic() {
    if Traffic::so_far().requests > 0 {
        let _ = BARS.clear();
        BARS.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Hidden,
    /// A bar on standard error.
    Bar,
    /// Lines such as `progress 0.250` on standard error, for a program to read.
    Lines,
    /// Those lines for one of several equal parts, after `done` others.
    Part {
        done: usize,
        of: usize,
    },
}

impl Progress {
    /// A bar if standard error is a terminal.
    pub fn on_terminal() -> Self {
        if std::io::stderr().is_terminal() { Self::Bar } else { Self::Hidden }
    }

    pub fn start(self, total: usize) -> Meter {
        let wait = match self {
            Self::Lines => Duration::ZERO,
            Self::Part { .. } => INTERVAL,
            _ => BAR_DELAY,
        };
        Meter { style: self, total, state: Mutex::new((Instant::now() + wait, None)) }
    }
}

/// Clears its bar when dropped.
pub struct Meter {
    style: Progress,
    total: usize,
    /// When to show progress next, and the bar once there is one.
    state: Mutex<(Instant, Option<ProgressBar>)>,
}

impl Meter {
    pub fn advance(&self, done: usize) {
        if self.style == Progress::Hidden {
            return;
        }
        let Ok(mut state) = self.state.try_lock() else { return };
        let now = Instant::now();
        if now < state.0 {
            return;
        }
        state.0 = now + INTERVAL;
        let share = done as f64 / self.total.max(1) as f64;
        // One write, so that no other thread's text comes within the line.
        let line = |share: f64| {
            drop(std::io::stderr().write_all(format!("progress {share:.3}\n").as_bytes()))
        };
        match self.style {
            Progress::Lines => return line(share),
            Progress::Part { done, of } => return line((done as f64 + share) / of as f64),
            _ => {}
        }
        let bar = state.1.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left");
            BARS.add(ProgressBar::new(self.total as u64))
                .with_style(style.unwrap_or(ProgressStyle::default_bar()))
                .with_position(done as u64)
        });
        bar.set_position(done as u64);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Ok((_, Some(bar))) = self.state.get_mut() {
            bar.finish_and_clear();
        }
    }
}
