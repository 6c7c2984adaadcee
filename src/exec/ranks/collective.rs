//! Runs one step on all ranks.
//!
//! The leader deals the ranks runs of tasks. Each writes its output itself, through MPI-IO, and
//! asks the leader only where a chunk of netCDF-4 is to go. It sends the leader small pieces,
//! scratch values, and the partial results of tiles that it shares. Failures travel as messages too, so every rank ends in order.

use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Team;
use super::link::SharedFile;
use super::shares::Shares;
use super::team::wait_for;
use crate::dataset::{ChunkFormat, Field, Mode, Region, Span, Values, VarId};
use crate::exec::merge::{MergeNode, Merges};
use crate::exec::progress::Progress;
use crate::exec::sink::create;
use crate::exec::tasks::{Supply, Tasks};
use crate::io::{ChunkDirectory, Encoder, Files, InterruptGuard, OutputPiece, Writer, confirm};
use crate::plan::{
    Censuses, Destination, Job, Notice, Notices, Output, Scratch, Sink, StepSample, Tiling,
};
use crate::resources::{budget, locked};

const BROADCAST_BYTES: usize = 8 << 20;
/// A smaller chunk goes to the leader as quickly as the question where to put it.
const MIN_OWN_CHUNK_BYTES: usize = 4 << 10;
/// A rank waits while the chunks that have no place yet take more.
const MAX_UNPLACED_BYTES: usize = 32 << 20;

/// What the leader tells the others before a step.
#[derive(Serialize, Deserialize)]
struct StepSetup {
    /// Each rank's first task, and then the number of tasks.
    starts: Vec<usize>,
    encoder: Option<Encoder>,
    /// The file that ranks write by offset, as bytes because a path need not be text.
    path: Option<Vec<u8>>,
    /// Whether that file is a temporary one, which may go if the job dies.
    temporary: bool,
    /// Where ranks store the chunks of a Zarr output.
    chunks: Option<ChunkDirectory>,
    /// Whether the leader answers [`RankMessage::Reserve`].
    reserves_chunks: bool,
}

/// Says what the piece before it is for.
#[derive(Serialize, Deserialize)]
enum RankMessage {
    Output,
    /// The piece's variable is an index into the step's scratch arrays.
    Scratch,
    Partial(MergeNode),
    /// Asks where to write a variable's chunk of so many bytes, with no piece.
    Reserve(VarId, Vec<Span>, usize),
    /// Asks for another run of tasks, with no piece.
    More,
    /// A rank's last message, with its error if any, and no piece.
    Done(Option<String>, Vec<Notice>, Censuses),
}

/// What the leader tells one rank during a step.
#[derive(Serialize, Deserialize)]
enum LeaderMessage {
    /// The answer to [`RankMessage::More`]; empty if there is no more.
    Run(Range<usize>),
    /// The answer to the oldest [`RankMessage::Reserve`].
    Place(u64),
    /// Always the last, and early if a rank has failed.
    Stop,
}

/// Does `jobs`, and gives every rank all notices and scratch arrays. The leader gets the output,
/// whole but not committed.
pub fn work(
    team: &Team,
    files: &Files,
    notices: &Notices,
    progress: Progress,
    jobs: &[Box<dyn Job>],
    output: Option<&Output>,
) -> Result<Option<Writer>> {
    let (tasks, mut writer) = (Tasks::new(jobs), None);
    let briefing = team.share(|| {
        writer = output.map(|output| create(output, files)).transpose()?;
        let path = writer
            .as_ref()
            .and_then(Writer::temporary_path)
            .map(std::path::absolute)
            .transpose()?;
        Ok(StepSetup {
            starts: StepSample::sample(jobs)
                .divide(team.size(), output.map(|output| &output.header)),
            encoder: writer.as_ref().map(|writer| writer.encoder().clone()),
            path: path.map(|path| path.as_os_str().as_bytes().to_vec()),
            chunks: writer.as_ref().and_then(Writer::chunk_directory).cloned(),
            reserves_chunks: writer.as_ref().is_some_and(Writer::reserves_chunks),
            temporary: output.is_some_and(|output| output.target.mode != Mode::Amend),
        })
    })?;
    let path = briefing.path.as_ref().map(|path| PathBuf::from(std::ffi::OsStr::from_bytes(path)));
    // If the leader is killed, the launcher signals the other ranks, which then remove the file.
    let guarded = path.as_deref().or(briefing.chunks.as_ref().map(ChunkDirectory::root));
    let guarded = guarded.filter(|_| briefing.temporary && !team.leads());
    guarded.inspect(|path| InterruptGuard::new().track(path));

    // Every rank can work out the first runs, so none waits to start.
    let mut shares = Shares::new(&briefing.starts);
    let first_runs: Vec<_> = (0..team.size()).map(|rank| shares.deal(rank)).collect();
    let mut step = RankStep {
        notices,
        team,
        jobs,
        writer: writer.as_ref(),
        encoder: briefing.encoder.as_ref(),
        file: None,
        chunks: briefing.chunks.as_ref(),
        unplaced: briefing.reserves_chunks.then(Mutex::default),
        receiving: Mutex::default(),
        scratches: scratches(jobs),
        merges: Merges::default(),
        starts: &briefing.starts,
        shares: Mutex::new(shares),
        run: Mutex::new(first_runs[team.rank()].clone()),
        following: Mutex::new(None),
        finished: AtomicUsize::new(0),
        stopped: AtomicBool::new(false),
    };
    let result = step.run_share(progress, &tasks, path.as_ref());
    let result = if team.leads() { step.collect(result) } else { step.report(result) };
    let raised = team.share(|| result.map(|()| notices.raised()));
    guarded.inspect(|path| InterruptGuard::new().forget(path));
    raised?.into_iter().for_each(|notice| notices.flag(notice).raise());
    for scratch in &step.scratches {
        replicate(team, scratch)?;
    }
    Ok(writer)
}

fn scratches(jobs: &[Box<dyn Job>]) -> Vec<Arc<Scratch>> {
    let mut found: Vec<Arc<Scratch>> = Vec::new();
    for destination in jobs.iter().flat_map(|job| job.destinations()) {
        if let Destination::Scratch(scratch) = destination
            && !found.iter().any(|known| Arc::ptr_eq(known, &scratch))
        {
            found.push(scratch);
        }
    }
    found
}

fn replicate(team: &Team, scratch: &Scratch) -> Result<()> {
    let blocks = Tiling::blocks(
        scratch.shape(),
        scratch.grain(),
        BROADCAST_BYTES.min(budget().target() / 64) / scratch.ty().nominal_size(),
    );
    let mut result = Ok(());
    for region in (0..blocks.count()).map(|index| blocks.region(index)) {
        let copied = if team.leads() {
            let message = scratch
                .read(&region)
                .map(|values| OutputPiece::Values { var: 0, region, values }.to_bytes());
            team.broadcast(message.as_ref().cloned().unwrap_or_default());
            message.map(drop)
        } else {
            unpack(&team.broadcast(Vec::new()))
                .and_then(|(_, region, values)| scratch.write(&region, values))
        };
        result = result.and(copied);
    }
    team.agree(result)
}

fn unpack(piece: &[u8]) -> Result<(usize, Region, Values)> {
    match OutputPiece::from_bytes(piece)? {
        OutputPiece::Values { var, region, values } => Ok((var, region, values)),
        _ => bail!("a rank sent a piece of the wrong kind"),
    }
}

struct RankStep<'a> {
    notices: &'a Notices,
    team: &'a Team,
    jobs: &'a [Box<dyn Job>],
    /// The leader's alone.
    writer: Option<&'a Writer>,
    encoder: Option<&'a Encoder>,
    file: Option<SharedFile>,
    chunks: Option<&'a ChunkDirectory>,
    /// The chunks whose places have been asked for, in order.
    unplaced: Option<Mutex<VecDeque<Vec<u8>>>>,
    /// Held from taking a message to acting on it, which keeps messages in order among threads.
    receiving: Mutex<()>,
    scratches: Vec<Arc<Scratch>>,
    merges: Merges,
    starts: &'a [usize],
    /// Only the leader deals from these.
    shares: Mutex<Shares>,
    /// The tasks in hand.
    run: Mutex<Range<usize>>,
    /// The run after that, once it has been dealt.
    following: Mutex<Option<Range<usize>>>,
    /// On the leader, how many ranks have sent their last message.
    finished: AtomicUsize,
    /// On another rank, whether [`LeaderMessage::Stop`] has come.
    stopped: AtomicBool,
}

impl RankStep<'_> {
    fn run_share(
        &mut self,
        progress: Progress,
        tasks: &Tasks,
        path: Option<&PathBuf>,
    ) -> Result<()> {
        ensure!(
            self.starts.last() == Some(&tasks.count()),
            "the ranks see different inputs under the same names"
        );
        if locked(&self.run).is_empty() {
            return Ok(());
        }
        // MPI-IO takes what precedes a colon for the name of a file system, so such output goes
        // through the leader.
        let mut witness = None;
        if let Some(path) = path.filter(|path| !path.as_os_str().as_bytes().contains(&b':')) {
            let failure = || {
                format!(
                    "cannot open {}; every rank must see the output's directory",
                    path.display()
                )
            };
            witness = Some((File::options().write(true).open(path).with_context(failure)?, path));
            self.file = Some(self.team.link().open(path).with_context(failure)?);
        }
        let progress = if self.team.leads() { progress } else { Progress::Hidden };
        let result =
            tasks.run(self, self, &self.merges, progress).and_then(|()| self.await_places(0));
        // MPI-IO hides write errors that show only on closing, so check them on our own descriptor.
        let stored = witness.map_or(Ok(()), |(file, path)| {
            confirm(&file).with_context(|| format!("cannot write {}", path.display()))
        });
        result.and(stored).and(self.file.take().map_or(Ok(()), |file| self.team.link().close(file)))
    }

    /// Deals with the messages that have come during a task.
    fn attend(&self) -> Result<()> {
        // Whichever thread is at it takes all that come.
        if let Ok(_turn) = self.receiving.try_lock() {
            while let Some((from, message)) = self.team.try_receive() {
                match self.team.leads() {
                    true => self.take(from, &message, true)?,
                    false => self.obey(&message)?,
                }
            }
        }
        ensure!(!self.stopped.load(Ordering::Relaxed), "stopped by another rank's failure");
        Ok(())
    }

    fn order(&self, rank: usize, order: &LeaderMessage) {
        self.team.send(rank, serde_json::to_vec(order).expect("an order is plain numbers"));
    }

    fn obey(&self, message: &[u8]) -> Result<()> {
        match serde_json::from_slice(message)? {
            LeaderMessage::Run(run) => *locked(&self.following) = Some(run),
            LeaderMessage::Place(offset) => {
                let chunk = self.unplaced.as_ref().and_then(|all| locked(all).pop_front());
                // Without a file, this rank has failed and is only waiting for the end.
                if let Some((chunk, file)) = chunk.zip(self.file.as_ref()) {
                    self.team.link().write_at(file, offset, &chunk)?;
                }
            }
            LeaderMessage::Stop => self.stopped.store(true, Ordering::Relaxed),
        }
        Ok(())
    }

    /// Waits until the chunks that this rank has yet to write take no more than `bytes`.
    fn await_places(&self, bytes: usize) -> Result<()> {
        let Some(unplaced) = &self.unplaced else { return Ok(()) };
        let is_few = || locked(unplaced).iter().map(Vec::len).sum::<usize>() <= bytes;
        wait_for(|| self.attend().map(|()| is_few().then_some(())).transpose())
    }

    /// The run that follows the one in hand. Once one is empty, so are all after it.
    fn following_run(&self) -> Result<Range<usize>> {
        if self.team.leads() {
            return Ok(locked(&self.shares).deal(0));
        }
        let dealt = || {
            let mut following = locked(&self.following);
            following.take_if(|run| !Range::is_empty(run)).or_else(|| following.clone())
        };
        wait_for(|| self.attend().map(|()| dealt()).transpose())
    }

    /// The leader's end of a step: takes messages until every rank is done.
    fn collect(&self, mut result: Result<()>) -> Result<()> {
        let others = 1..self.team.size();
        let mut stop =
            Some(|| others.clone().for_each(|rank| self.order(rank, &LeaderMessage::Stop)));
        while self.finished.load(Ordering::Relaxed) < others.len() {
            stop.take_if(|_| result.is_err()).inspect(|stop| stop());
            let (from, message) = self.team.receive();
            let taken = self.take(from, &message, result.is_ok());
            result = result.and(taken);
        }
        stop.inspect(|stop| stop());
        result?;
        ensure!(self.merges.pending().is_empty(), "the ranks' partial results do not fit together");
        Ok(())
    }

    /// Another rank's end of a step.
    fn report(&self, result: Result<()>) -> Result<()> {
        for (node, values) in std::mem::take(&mut *self.merges.pending()) {
            self.send(
                Some(OutputPiece::Values {
                    var: 0,
                    region: Region::whole(&[values.len()]),
                    values,
                }),
                &RankMessage::Partial(node),
            )?;
        }
        self.send(
            None,
            &RankMessage::Done(
                result.err().map(|error| format!("{error:#}")),
                self.notices.raised(),
                self.notices.take_censuses(),
            ),
        )?;
        while !self.stopped.load(Ordering::Relaxed) {
            self.obey(&self.team.receive().1)?;
        }
        Ok(())
    }

    /// A message is the piece, its label, and the label's length.
    fn send(&self, piece: Option<OutputPiece>, label: &RankMessage) -> Result<()> {
        let (mut message, label) =
            (piece.map(|piece| piece.to_bytes()).unwrap_or_default(), serde_json::to_vec(label)?);
        message.extend(label.iter().chain(&label.len().to_le_bytes()));
        self.team.send(0, message);
        Ok(())
    }

    fn take(&self, from: usize, message: &[u8], wanted: bool) -> Result<()> {
        let (message, label_len) =
            message.split_last_chunk().context("a rank sent an empty message")?;
        let (piece, label) = message.split_at(message.len() - usize::from_le_bytes(*label_len));
        match serde_json::from_slice(label)? {
            RankMessage::Done(error, notices, censuses) => {
                censuses.iter().for_each(|(range, census)| self.notices.count(range, census));
                self.finished.fetch_add(1, Ordering::Relaxed);
                notices.into_iter().for_each(|notice| self.notices.flag(notice).raise());
                error.map_or(Ok(()), |error| Err(anyhow!("rank {from}: {error}")))
            }
            _ if !wanted => Ok(()),
            RankMessage::More => {
                let run = locked(&self.shares).deal(from);
                self.order(from, &LeaderMessage::Run(run));
                Ok(())
            }
            RankMessage::Reserve(var, spans, len) => {
                let writer = self.writer.context("this step has no output")?;
                let offset = writer.reserve_chunk(var, &spans.into_iter().collect(), len)?;
                self.order(from, &LeaderMessage::Place(offset));
                Ok(())
            }
            RankMessage::Output => self
                .writer
                .context("this step has no output")?
                .store(OutputPiece::from_bytes(piece)?),
            RankMessage::Scratch => unpack(piece)
                .and_then(|(index, region, values)| self.scratches[index].write(&region, values)),
            RankMessage::Partial(node) => {
                self.merges.add(self.jobs[node.job].as_ref(), node, unpack(piece)?.2, self)
            }
        }
    }

    fn deliver(&self, piece: OutputPiece) -> Result<()> {
        match (piece, &self.file, self.writer) {
            (OutputPiece::Bytes { offset, bytes }, Some(file), _) => {
                self.team.link().write_at(file, offset, bytes.bytes())
            }
            (piece, _, Some(writer)) => writer.store(piece),
            (OutputPiece::Chunk { var, region, bytes }, ..) if let Some(chunks) = self.chunks => {
                chunks.store(var, &region, &bytes).with_context(|| {
                    format!(
                        "cannot write in {}, which every rank must see",
                        chunks.root().display()
                    )
                })
            }
            (OutputPiece::Chunk { var, region, bytes }, Some(_), _)
                if let Some(unplaced) = &self.unplaced
                    && bytes.len() >= MIN_OWN_CHUNK_BYTES =>
            {
                let mut unplaced = locked(unplaced);
                self.send(None, &RankMessage::Reserve(var, region.to_vec(), bytes.len()))?;
                unplaced.push_back(bytes);
                drop(unplaced);
                self.await_places(MAX_UNPLACED_BYTES.min(budget().target() / 32))
            }
            (piece, _, None) => self.send(Some(piece), &RankMessage::Output),
        }
    }

    fn encoder(&self) -> Result<&Encoder> {
        self.encoder.context("this step has no output")
    }
}

impl Supply for RankStep<'_> {
    fn expected(&self) -> usize {
        self.starts[self.team.rank() + 1] - self.starts[self.team.rank()]
    }

    fn upcoming(&self) -> Range<usize> {
        // Another thread may hold it while it waits for the leader.
        self.run.try_lock().map_or(0..0, |run| run.clone())
    }

    fn next(&self) -> Result<Option<usize>> {
        self.attend()?;
        let mut run = locked(&self.run);
        if run.is_empty() {
            *run = self.following_run()?;
        }
        let task = run.next();
        // Ask for more tasks now, so that the reply arrives while the last one runs.
        if task.is_some() && run.is_empty() && !self.team.leads() {
            self.send(None, &RankMessage::More)?;
        }
        Ok(task)
    }
}

impl Sink for RankStep<'_> {
    fn write(&self, to: &Destination, region: &Region, values: Values) -> Result<()> {
        match to {
            Destination::Variable(var) => {
                self.encoder()?.encode(*var, region, values, &mut |piece| self.deliver(piece))
            }
            Destination::Scratch(scratch) if self.team.leads() => scratch.write(region, values),
            Destination::Scratch(scratch) => {
                let index = self.scratches.iter().position(|known| Arc::ptr_eq(known, scratch));
                let var = index.context("a job writes an array that it did not declare")?;
                self.send(
                    Some(OutputPiece::Values { var, region: region.clone(), values }),
                    &RankMessage::Scratch,
                )
            }
        }
    }

    fn chunk_format(&self, var: VarId) -> Option<&ChunkFormat> {
        self.encoder?.chunk_format(var)
    }

    fn write_chunk(&self, var: VarId, region: &Region, bytes: Vec<u8>) -> Result<()> {
        self.deliver(OutputPiece::Chunk { var, region: region.clone(), bytes })
    }
}
