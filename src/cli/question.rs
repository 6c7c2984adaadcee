//! The question about an output that exists, and its answer from a terminal or a pipe.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{RecvFlags, recv};
use rustix::pipe::{SpliceFlags, tee};
use serde::{Deserialize, Serialize};

/// A batch job's standard input may stay open and silent for ever.
const MAX_WAIT: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };
const MAX_ANSWER_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OverwriteAnswer {
    Exit,
    Overwrite,
    Append,
}

/// `None` if no answer comes.
pub(super) fn ask(output: &Path) -> io::Result<Option<OverwriteAnswer>> {
    if !io::stdin().is_terminal() {
        // What cannot be read, such as the standard input that nohup leaves, holds no answer.
        return Ok(piped().unwrap_or(None));
    }
    loop {
        eprint!("{} exists: (e)xit, (o)verwrite or (a)ppend? ", output.display());
        let mut line = String::new();
        if io::stdin().read_line(&mut line)? == 0 {
            return Ok(None);
        }
        let answer = match line.trim().to_lowercase().as_str() {
            word @ ("exit" | "overwrite" | "append") => letter(&word.as_bytes()[..1]),
            word => letter(word.as_bytes()),
        };
        if answer.is_some() {
            return Ok(answer);
        }
    }
}

fn letter(line: &[u8]) -> Option<OverwriteAnswer> {
    match line.trim_ascii() {
        b"e" | b"E" => Some(OverwriteAnswer::Exit),
        b"o" | b"O" => Some(OverwriteAnswer::Overwrite),
        b"a" | b"A" => Some(OverwriteAnswer::Append),
        _ => None,
    }
}

/// Takes the next line only if it is an answer, since standard input may be the rest of a script,
/// or the list that a loop around the command is reading.
fn piped() -> io::Result<Option<OverwriteAnswer>> {
    let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    if !waits_for(&input, PollFlags::IN)? {
        return Ok(None);
    }
    let mut line = next_line(&input)?;
    if letter(&line).is_some() && !line.ends_with(b"\n") {
        // A letter with no line end may be the start of a word that is still on its way.
        let has_ended = input.metadata()?.is_file() || waits_for(&input, PollFlags::RDHUP)?;
        line = next_line(&input)?;
        if !has_ended && !line.ends_with(b"\n") {
            return Ok(None);
        }
    }
    let answer = letter(&line);
    if answer.is_some() {
        input.read_exact(&mut line)?;
    }
    Ok(answer)
}

/// Whether the event, or the writer's end, comes in time.
fn waits_for(input: &File, event: PollFlags) -> io::Result<bool> {
    Ok(poll(&mut [PollFd::new(input, event)], Some(&MAX_WAIT))? > 0)
}

/// As much of the next line as has come, which stays there to be read.
fn next_line(mut input: &File) -> io::Result<Vec<u8>> {
    let mut bytes = [0; MAX_ANSWER_BYTES];
    let kind = input.metadata()?.file_type();
    let count = if kind.is_fifo() {
        let (mut copy, writer) = io::pipe()?;
        tee(input, &writer, bytes.len(), SpliceFlags::NONBLOCK)?;
        drop(writer);
        copy.read(&mut bytes)?
    } else if kind.is_socket() {
        // ksh joins the commands of a pipeline with sockets.
        recv(input, &mut bytes[..], RecvFlags::PEEK | RecvFlags::DONTWAIT)?.0
    } else {
        let position = input.stream_position()?;
        input.read_at(&mut bytes, position)?
    };
    let mut lines = bytes[..count].split_inclusive(|&byte| byte == b'\n');
    Ok(lines.next().unwrap_or_default().to_vec())
}
