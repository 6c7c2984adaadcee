//! Commands on other MPI ranks. The first rank sends a command's words and the places of its files,
//! which must lie on a file system that all ranks share, and hears back what was written.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::execute::{CommandOutcome, CommandRunner};
use super::process::ProcessSettings;
use super::scheduler::RemoteCommand;
use super::step::OperatorCall;
use crate::exec::Team;
use crate::io::{FileContent, Route};
use crate::script::{OperatorParser, Parsed};

/// MPI's own waiting spins, which would take a core from the commands. So each side looks for
/// messages between naps, which lengthen while nothing happens.
const MIN_NAP: Duration = Duration::from_micros(20);
const MAX_NAP: Duration = Duration::from_millis(2);

#[derive(Serialize, Deserialize)]
struct CommandMessage {
    number: usize,
    words: Vec<String>,
    setting: Option<String>,
    input: Option<String>,
    directory: PathBuf,
    process: ProcessSettings,
    /// Each name with the file to read and the file to write.
    routes: Vec<(PathBuf, Option<PathBuf>, Option<PathBuf>)>,
}

#[derive(Serialize, Deserialize)]
struct CommandReply {
    number: usize,
    error: Option<String>,
    warnings: Vec<String>,
    output: Vec<u8>,
    written: Vec<(PathBuf, PathBuf)>,
}

fn on_disk(source: &FileContent) -> Option<PathBuf> {
    match source {
        FileContent::Disk(path) => Some(path.clone()),
        FileContent::Absent | FileContent::Memory(_) => None,
    }
}

/// Waits a little for `receiver`. Messages from other ranks cannot end the nap.
fn nap<T>(receiver: &Receiver<T>, length: &mut Duration) -> Option<T> {
    let received = receiver.recv_timeout(*length);
    if matches!(received, Err(mpsc::RecvTimeoutError::Disconnected)) {
        std::thread::sleep(*length);
    }
    *length = if received.is_ok() { MIN_NAP } else { (*length * 5 / 4).min(MAX_NAP) };
    received.ok()
}

/// On the first rank: carries commands out and replies back until the script has `ended`.
pub fn direct(team: &Team, remote_commands: &Receiver<RemoteCommand>, ended: &dyn Fn() -> bool) {
    let mut away: HashMap<usize, RemoteCommand> = HashMap::new();
    let (mut number, mut length) = (0, MIN_NAP);
    while !ended() {
        if let Some(remote) = nap(remote_commands, &mut length) {
            number += 1;
            let OperatorCall { words, setting, input, directory, process, .. } = &*remote.call;
            let routes = remote
                .routes
                .iter()
                .map(|(name, route)| (name.clone(), on_disk(&route.source), route.staging.clone()));
            let order = CommandMessage {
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
                    team.send(remote.rank, message);
                    away.insert(number, remote);
                }
                Err(error) => remote
                    .scheduler
                    .hand_back(remote.running, CommandOutcome::of(|_| Err(error.into()))),
            }
        }
        while let Some((_, message)) = team.try_receive() {
            length = MIN_NAP;
            let Ok(reply) = serde_json::from_slice::<CommandReply>(&message) else { continue };
            let Some(RemoteCommand { scheduler, mut running, .. }) = away.remove(&reply.number)
            else {
                continue;
            };
            let kept = std::io::Write::write_all(&mut running.output, &reply.output);
            let written = reply
                .written
                .into_iter()
                .map(|(name, path)| (name, FileContent::Disk(path)))
                .collect();
            let error = reply.error.or(kept.err().map(|error| error.to_string()));
            scheduler.hand_back(
                running,
                CommandOutcome { error, warnings: reply.warnings, written, price: None },
            );
        }
    }
    (1..team.size()).for_each(|rank| team.send(rank, Vec::new()));
}

/// On the other ranks: runs commands until an empty message says that the script has ended.
pub fn work(team: &Team, runner: &CommandRunner, parser: &dyn OperatorParser) -> Result<()> {
    let (finished, replies) = mpsc::channel();
    let mut applied = ProcessSettings::unchanged();
    let mut length = MIN_NAP;
    loop {
        if let Some(reply) = nap(&replies, &mut length) {
            team.send(0, serde_json::to_vec::<CommandReply>(&reply)?);
        }
        while let Some((_, message)) = team.try_receive() {
            if message.is_empty() {
                return Ok(());
            }
            length = MIN_NAP;
            let CommandMessage { number, words, setting, input, directory, process, routes } =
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
            let call = OperatorCall {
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
                        source: source.map_or(FileContent::Absent, FileContent::Disk),
                        staging,
                        memory: 0,
                    },
                )
            };
            let routes = routes.into_iter().map(route).collect();
            let (runner, finished) = (runner.clone(), finished.clone());
            runner.runtime.resources.clone().spawn(move || {
                let mut output = Vec::new();
                let CommandOutcome { error, warnings, written, .. } =
                    runner.run(&call, routes, &mut output);
                let written = written
                    .into_iter()
                    .filter_map(|(name, source)| Some((name, on_disk(&source)?)))
                    .collect();
                // The receiver has gone only if this rank is already failing.
                let _ = finished.send(CommandReply { number, error, warnings, output, written });
            });
        }
    }
}
