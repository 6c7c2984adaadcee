//! Commands on other MPI ranks. The first rank sends a command's words and the places of its files,
//! on a file system that all ranks share or in the memory of one, and hears back what was written.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::dispatch::room_for_results;
use super::execute::{CommandOutcome, CommandRunner};
use super::messages::{
    CommandMessage, CommandReply, Outgoing, ScriptMessage, SharedContent, SharedRoute,
};
use super::process::ProcessSettings;
use super::scheduler::RemoteCommand;
use super::shelf::{Shelf, ShelfPlace};
use super::step::OperatorCall;
use super::version::{HeldDataset, VersionContent};
use crate::exec::Team;
use crate::io::{FileContent, Route};
use crate::script::{OperatorParser, Parsed};

/// MPI's own waiting spins, which would take a core from the commands. So each side looks for
/// messages between naps, which lengthen while nothing happens.
const MIN_NAP: Duration = Duration::from_micros(20);
const MAX_NAP: Duration = Duration::from_millis(2);

/// A rank's end of the talk. It never waits for another rank, which may be waiting for it.
pub struct Exchange<'a> {
    team: &'a Team,
    outbox: Receiver<Outgoing>,
    shelf: Arc<Shelf>,
    nap: Duration,
}

enum ExchangeEvent {
    Outgoing(RemoteCommand),
    Incoming(ScriptMessage),
}

impl<'a> Exchange<'a> {
    pub fn new(team: &'a Team, outbox: Receiver<Outgoing>, shelf: Arc<Shelf>) -> Self {
        Self { team, outbox, shelf, nap: MIN_NAP }
    }

    fn send(&self, rank: usize, message: &ScriptMessage) -> Result<()> {
        message.to_bytes(None).map(|bytes| self.team.post(rank, bytes))
    }

    /// Passes one message in or out, or naps. Returns what is not the shelf's business.
    fn poll(&mut self) -> Result<Option<ExchangeEvent>> {
        let nap = std::mem::replace(&mut self.nap, MIN_NAP);
        if let Some((from, bytes)) = self.team.try_receive() {
            match ScriptMessage::from_bytes(&bytes)? {
                (ScriptMessage::Read(request), _) => {
                    let block = self.shelf.read(&request);
                    let error = block.as_ref().err().map(|error| format!("{error:#}"));
                    let answer = ScriptMessage::Block(request.ticket, error);
                    self.team.post(from, answer.to_bytes(block.as_ref().ok())?);
                }
                (ScriptMessage::Block(ticket, error), values) => {
                    let failure = || anyhow!("rank {from}: {}", error.unwrap_or_default());
                    self.shelf.deliver(ticket, values.ok_or_else(failure));
                }
                (ScriptMessage::Forget(number), _) => self.shelf.forget(number),
                (message, _) => return Ok(Some(ExchangeEvent::Incoming(message))),
            }
            return Ok(None);
        }
        // Messages from other ranks cannot end the nap.
        match self.outbox.recv_timeout(nap) {
            Ok(Outgoing::Command(remote)) => return Ok(Some(ExchangeEvent::Outgoing(remote))),
            Ok(Outgoing::Message(rank, message)) => self.send(rank, &message)?,
            Err(_) => self.nap = (nap * 5 / 4).min(MAX_NAP),
        }
        Ok(None)
    }

    /// On the first rank: carries commands out and replies back until the script has `ended`.
    pub fn direct(mut self, ended: &dyn Fn() -> bool) {
        // With each command, the numbers under which this rank's own datasets are lent to it.
        let mut away: HashMap<usize, (RemoteCommand, Vec<usize>)> = HashMap::new();
        let mut number = 0;
        while !ended() {
            match self.poll() {
                Ok(Some(ExchangeEvent::Outgoing(remote))) => {
                    number += 1;
                    let (order, lent) = self.order(number, &remote);
                    match self.send(remote.rank, &ScriptMessage::Command(Box::new(order))) {
                        Ok(()) => drop(away.insert(number, (remote, lent))),
                        Err(error) => remote
                            .scheduler
                            .hand_back(remote.running, CommandOutcome::of(|_| Err(error))),
                    }
                }
                Ok(Some(ExchangeEvent::Incoming(ScriptMessage::Reply(reply)))) => {
                    let Some((remote, lent)) = away.remove(&reply.number) else { continue };
                    lent.into_iter().for_each(|number| self.shelf.forget(number));
                    self.hand_back(remote, reply);
                }
                _ => {}
            }
        }
        (1..self.team.size()).for_each(|rank| drop(self.send(rank, &ScriptMessage::End)));
    }

    fn order(&self, number: usize, remote: &RemoteCommand) -> (CommandMessage, Vec<usize>) {
        let (mut routes, mut lent) = (Vec::new(), Vec::new());
        for (name, route) in &remote.routes {
            let source = match &route.source {
                FileContent::Absent => SharedContent::Absent,
                FileContent::Disk(path) => SharedContent::Disk(path.clone()),
                FileContent::Memory(dataset) => {
                    let place = match &dataset.loan {
                        Some(loan) => ShelfPlace { rank: loan.rank, number: loan.number },
                        None => {
                            let own = remote.running.inputs.iter().find_map(|input| match input {
                                VersionContent::Memory(held) if held.dataset.is(dataset) => {
                                    Some(held)
                                }
                                _ => None,
                            });
                            let place =
                                self.shelf.put(own.expect("a route reads an input").clone());
                            lent.push(place.number);
                            place
                        }
                    };
                    let header =
                        (place.rank != remote.rank).then(|| (*dataset.header).clone().into());
                    SharedContent::Memory(place, header)
                }
            };
            let (name, staging) = (name.clone(), route.staging.clone());
            routes.push(SharedRoute {
                name,
                source,
                staging,
                may_stay_in_memory: route.memory > 0,
            });
        }
        let OperatorCall { words, setting, input, directory, process, .. } = &*remote.call;
        let order = CommandMessage {
            number,
            words: words.clone(),
            setting: setting.clone(),
            input: input.clone(),
            directory: directory.clone(),
            process: (**process).clone(),
            routes,
        };
        (order, lent)
    }

    fn hand_back(
        &self,
        RemoteCommand { scheduler, mut running, .. }: RemoteCommand,
        reply: CommandReply,
    ) {
        let outcome = CommandOutcome::of(|outcome| {
            outcome.warnings = reply.warnings;
            for (name, content) in reply.written {
                let content = self.content(&name, content, true)?;
                outcome.written.insert(name, content);
            }
            let kept = std::io::Write::write_all(&mut running.output, &reply.output);
            reply.error.map_or(Ok(kept?), |error| Err(anyhow!(error)))
        });
        scheduler.hand_back(running, outcome);
    }

    fn content(&self, name: &Path, shared: SharedContent, owns: bool) -> Result<FileContent> {
        Ok(match shared {
            SharedContent::Absent => FileContent::Absent,
            SharedContent::Disk(path) => FileContent::Disk(path),
            SharedContent::Memory(place, None) => {
                FileContent::Memory(self.shelf.dataset(place.number)?)
            }
            SharedContent::Memory(place, Some(header)) => {
                FileContent::Memory(self.shelf.borrow(name, place, *header, owns))
            }
        })
    }

    /// On the other ranks: runs commands until the script has ended.
    pub fn work(mut self, runner: &CommandRunner, parser: &dyn OperatorParser) -> Result<()> {
        let (mut applied, held) = (ProcessSettings::unchanged(), Arc::<AtomicUsize>::default());
        loop {
            let order = match self.poll()? {
                Some(ExchangeEvent::Incoming(ScriptMessage::Command(order))) => order,
                Some(ExchangeEvent::Incoming(ScriptMessage::End)) => return Ok(()),
                _ => continue,
            };
            let CommandMessage { number, words, setting, input, directory, process, routes } =
                *order;
            let list = &mut || Ok(input.clone().unwrap_or_default());
            let Parsed::Operator(command) = parser.parse(&words, setting.as_deref(), list)? else {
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
            let room = room_for_results(&runner.runtime.resources, &held);
            let route = |SharedRoute { name, source, staging, may_stay_in_memory }| {
                let (source, memory) = (
                    self.content(&name, source, false)?,
                    if may_stay_in_memory { room } else { 0 },
                );
                Ok((name, Route { source, staging, memory }))
            };
            let routes = routes.into_iter().map(route).collect::<Result<_>>()?;
            let (runner, shelf, held) = (runner.clone(), self.shelf.clone(), held.clone());
            runner.runtime.resources.clone().spawn(move || {
                let mut output = Vec::new();
                let CommandOutcome { error, warnings, written, .. } =
                    runner.run(&call, routes, &mut output);
                let share = |content| match content {
                    FileContent::Absent => SharedContent::Absent,
                    FileContent::Disk(path) => SharedContent::Disk(path),
                    FileContent::Memory(dataset) => {
                        let header = Some((*dataset.header).clone().into());
                        let kept =
                            HeldDataset::new(dataset, &runner.runtime.resources.budget, &held);
                        SharedContent::Memory(shelf.put(kept), header)
                    }
                };
                let written =
                    written.into_iter().map(|(name, content)| (name, share(content))).collect();
                shelf.post(
                    0,
                    ScriptMessage::Reply(CommandReply { number, error, warnings, output, written }),
                );
            });
        }
    }
}
