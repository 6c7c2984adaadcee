//! Commands on other MPI ranks. The first rank sends a command's words and the places of its files,
//! which must lie on a file system that all ranks share, and hears back what was written.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::board::Board;
use super::dispatch::Ticket;
use super::execute::{Means, Outcome, Routes};
use super::process::Process;
use super::step::Call;
use crate::exec::Team;
use crate::io::{Content as Source, Route};
use crate::script::{Parsed, Parser};

/// MPI's own waiting spins, which would take a core from the commands. So each side looks for
/// messages between naps, which lengthen while nothing happens.
const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(2);

/// A command on its way to another rank.
pub struct Errand {
    pub board: Arc<Board>,
    pub rank: usize,
    pub ticket: Ticket,
    pub call: Arc<Call>,
    pub routes: Routes,
}

#[derive(Serialize, Deserialize)]
struct Order {
    number: usize,
    words: Vec<String>,
    setting: Option<String>,
    input: Option<String>,
    directory: PathBuf,
    process: Process,
    /// Each name with the file to read and the file to write.
    routes: Vec<(PathBuf, Option<PathBuf>, Option<PathBuf>)>,
}

#[derive(Serialize, Deserialize)]
struct Reply {
    number: usize,
    error: Option<String>,
    warnings: Vec<String>,
    output: Vec<u8>,
    written: Vec<(PathBuf, PathBuf)>,
}

fn on_disk(source: &Source) -> Option<PathBuf> {
    match source {
        Source::Disk(path) => Some(path.clone()),
        Source::Absent | Source::Memory(_) => None,
    }
}

/// Waits a little for `receiver`. Messages from other ranks cannot end the nap.
fn nap<T>(receiver: &Receiver<T>, length: &mut Duration) -> Option<T> {
    let received = receiver.recv_timeout(*length);
    if matches!(received, Err(mpsc::RecvTimeoutError::Disconnected)) {
        std::thread::sleep(*length);
    }
    *length = if received.is_ok() { SHORTEST_NAP } else { (*length * 5 / 4).min(LONGEST_NAP) };
    received.ok()
}

/// On the first rank: carries errands out and replies back until the script has `ended`.
pub fn direct(team: &Team, errands: &Receiver<Errand>, ended: &dyn Fn() -> bool) {
    let mut away: HashMap<usize, Errand> = HashMap::new();
    let (mut number, mut length) = (0, SHORTEST_NAP);
    while !ended() {
        if let Some(errand) = nap(errands, &mut length) {
            number += 1;
            let Call { words, setting, input, directory, process, .. } = &*errand.call;
            let routes = errand
                .routes
                .iter()
                .map(|(name, route)| (name.clone(), on_disk(&route.source), route.staging.clone()));
            let order = Order {
                number,
                words: words.clone(),
                setting: setting.clone(),
                input: input.clone(),
                directory: directory.clone(),
                process: (**process).clone(),
                routes: routes.collect(),
            };
            match serde_json::to_vec(&order) {
                Ok(message) => {
                    team.send(errand.rank, message);
                    away.insert(number, errand);
                }
                Err(error) => {
                    errand.board.hand_back(errand.ticket, Outcome::of(|_| Err(error.into())))
                }
            }
        }
        while let Some((_, message)) = team.try_receive() {
            length = SHORTEST_NAP;
            let Ok(reply) = serde_json::from_slice::<Reply>(&message) else { continue };
            let Some(Errand { board, mut ticket, .. }) = away.remove(&reply.number) else {
                continue;
            };
            let kept = std::io::Write::write_all(&mut ticket.output, &reply.output);
            let written =
                reply.written.into_iter().map(|(name, path)| (name, Source::Disk(path))).collect();
            let error = reply.error.or(kept.err().map(|error| error.to_string()));
            board.hand_back(
                ticket,
                Outcome { error, warnings: reply.warnings, written, price: None },
            );
        }
    }
    (1..team.size()).for_each(|rank| team.send(rank, Vec::new()));
}

/// On the other ranks: runs commands until an empty message says that the script has ended.
pub fn work(team: &Team, means: &Means, parser: &dyn Parser) -> Result<()> {
    let (finished, replies) = mpsc::channel();
    let mut applied = Process::unchanged();
    let mut length = SHORTEST_NAP;
    loop {
        if let Some(reply) = nap(&replies, &mut length) {
            team.send(0, serde_json::to_vec::<Reply>(&reply)?);
        }
        while let Some((_, message)) = team.try_receive() {
            if message.is_empty() {
                return Ok(());
            }
            length = SHORTEST_NAP;
            let Order { number, words, setting, input, directory, process, routes } =
                serde_json::from_slice(&message)?;
            let Parsed::Operator(command) =
                parser.parse(&words, setting.as_deref(), &mut || {
                    Ok(input.clone().unwrap_or_default())
                })?
            else {
                bail!("the ranks run different versions of ncops");
            };
            // The first rank has waited for all earlier commands.
            if process != applied {
                process.apply().context("cannot set the script's limits")?;
                applied = process.clone();
            }
            let call = Call {
                line: 0,
                inner_place: String::new(),
                environment: Vec::new(),
                process: process.into(),
                words,
                setting,
                input,
                directory,
                command,
            };
            let route = |(name, source, staging): (_, Option<_>, _)| {
                (
                    name,
                    Route {
                        source: source.map_or(Source::Absent, Source::Disk),
                        staging,
                        memory: 0,
                    },
                )
            };
            let routes = routes.into_iter().map(route).collect();
            let (means, finished) = (means.clone(), finished.clone());
            means.runtime.resources.clone().spawn(move || {
                let mut output = Vec::new();
                let Outcome { error, warnings, written, .. } =
                    means.run(&call, routes, &mut output);
                let written = written
                    .into_iter()
                    .filter_map(|(name, source)| Some((name, on_disk(&source)?)))
                    .collect();
                // The receiver has gone only if this rank is already failing.
                let _ = finished.send(Reply { number, error, warnings, output, written });
            });
        }
    }
}
