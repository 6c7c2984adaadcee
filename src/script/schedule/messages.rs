//! What the ranks of a script say to each other.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::process::ProcessSettings;
use super::scheduler::RemoteCommand;
use super::shelf::{BlockRequest, ShelfPlace};
use crate::dataset::{Header, Values};
use crate::io::{put_values, take_values};

/// What other threads hand to the one that talks to MPI.
pub enum Outgoing {
    Command(RemoteCommand),
    Message(usize, ScriptMessage),
}

#[derive(Serialize, Deserialize)]
pub enum ScriptMessage {
    Command(Box<CommandMessage>),
    Reply(CommandReply),
    Read(BlockRequest),
    /// The answer to the request with this ticket: an error, or else the values that follow.
    Block(usize, Option<String>),
    /// Nothing will read this dataset of the receiver's again.
    Forget(usize),
    End,
}

/// What a name stands for, in terms that every rank understands.
#[derive(Serialize, Deserialize)]
pub enum SharedContent {
    Absent,
    Disk(PathBuf),
    /// With its header, unless it is the receiver's own.
    Memory(ShelfPlace, Option<Box<Header>>),
}

#[derive(Serialize, Deserialize)]
pub struct SharedRoute {
    pub name: PathBuf,
    pub source: SharedContent,
    pub staging: Option<PathBuf>,
    pub may_stay_in_memory: bool,
}

#[derive(Serialize, Deserialize)]
pub struct CommandMessage {
    pub number: usize,
    pub words: Vec<String>,
    pub setting: Option<String>,
    pub input: Option<String>,
    pub directory: PathBuf,
    pub process: ProcessSettings,
    pub routes: Vec<SharedRoute>,
}

#[derive(Serialize, Deserialize)]
pub struct CommandReply {
    pub number: usize,
    pub error: Option<String>,
    pub warnings: Vec<String>,
    pub output: Vec<u8>,
    pub written: Vec<(PathBuf, SharedContent)>,
}

impl ScriptMessage {
    /// A line of JSON, and then any values.
    pub fn to_bytes(&self, values: Option<&Values>) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        values.inspect(|values| put_values(&mut bytes, values));
        Ok(bytes)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<(Self, Option<Values>)> {
        let end = bytes.iter().position(|&byte| byte == b'\n').context("a message ends early")?;
        let mut rest = &bytes[end + 1..];
        let values = (!rest.is_empty()).then(|| take_values(&mut rest)).transpose()?;
        Ok((serde_json::from_slice(&bytes[..end])?, values))
    }
}
