//! The directory of one run: its script, its two streams of text, its record, and `work`, where it writes.

use std::fs::{self, DirBuilder, File};
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Config;
use super::account::RunAccount;
use super::limits::{ApiRefusal, DIRECTORY_ENTRIES, RESULT_FILES};
use super::spec::{CheckedJob, Spec};
use super::store::{JobId, JobSummary, ResultFile};
use crate::io::{TEMPORARY_PREFIX, sync};
use crate::script::STAGING_PREFIX;

/// The script, as seen from `work`.
pub const SCRIPT: &str = "../script.sh";
pub const RECORD: &str = "../record";
const TEMPORARY: &str = ".ncserve-tmp";
/// How the names of unfinished files begin, which a process that is killed leaves behind.
const UNFINISHED: [&str; 3] = [TEMPORARY, TEMPORARY_PREFIX, STAGING_PREFIX];
/// The end of a stream that a job's record shows.
const SHOWN_BYTES: usize = 64 << 10;
/// The end of standard error that is searched for those, since most of it may be progress.
const SEARCHED_BYTES: usize = 4 << 20;

pub struct Workspace(pub PathBuf);

impl Workspace {
    /// Each attempt has its own, so that a process that outlived its server cannot disturb the next.
    pub fn of(config: &Config, job: &JobSummary) -> Self {
        Self(attempts(config, job.id).join(job.attempts.to_string()))
    }

    pub fn remove_all(config: &Config, id: JobId) -> Result<()> {
        remove_tree(&attempts(config, id))
    }

    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    pub fn temporary(&self) -> PathBuf {
        self.work().join(TEMPORARY)
    }

    pub fn stdout(&self) -> PathBuf {
        self.0.join("stdout")
    }

    pub fn stderr(&self) -> PathBuf {
        self.0.join("stderr")
    }

    /// A script finds a link to each entry of `data`, and so runs as it would in that directory.
    pub fn prepare(&self, order: &CheckedJob, data: &Path) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.temporary())?;
        fs::write(self.work().join(SCRIPT), &order.script)?;
        for (name, bytes) in order.spec.uploads()? {
            fs::write(self.work().join(name), bytes)?;
        }
        match (&order.spec, &order.earlier) {
            (Spec::Script(_), _) => {
                for entry in visible_entries(data)? {
                    symlink(entry.path(), self.work().join(entry.file_name()))?;
                }
            }
            (Spec::Variant(variant), Some(earlier)) => {
                symlink(earlier, self.work().join(variant.directory()))?
            }
            _ => {}
        }
        Ok(())
    }

    /// The bytes written so far. Fails if there are too many files.
    pub fn bytes(&self) -> Result<u64> {
        let (mut bytes, mut count) = (0, 0);
        walk(&self.work(), &mut |_, metadata| {
            bytes += if metadata.is_file() { metadata.len() } else { 0 };
            count += usize::from(!metadata.is_symlink());
            ensure!(count <= RESULT_FILES, "the job passed its limit of {RESULT_FILES} files");
            Ok(())
        })?;
        let length = |path: PathBuf| path.metadata().map_or(0, |file| file.len());
        Ok(bytes + length(self.stdout()) + length(self.stderr()))
    }

    /// The results of a run that has ended, safe on disk. If they pass the limits there are none.
    pub fn keep(&self, most_bytes: u64) -> Result<Vec<ResultFile>> {
        let mut results = self.collect()?;
        if !self.bytes().is_ok_and(|bytes| bytes <= most_bytes) {
            results.clear();
            self.discard()?;
        }
        self.sync().map(|()| results)
    }

    /// Lists the results, and removes all links and unfinished files, which are none.
    fn collect(&self) -> Result<Vec<ResultFile>> {
        let (work, mut results) = (self.work(), Vec::new());
        walk(&work, &mut |path, metadata| {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            let is_unfinished = UNFINISHED.iter().any(|start| name.starts_with(start.as_bytes()));
            if is_unfinished && metadata.is_dir() {
                remove_tree(path)?;
            } else if is_unfinished || metadata.is_symlink() {
                fs::remove_file(path)?;
            } else if metadata.is_file() {
                let name = path.strip_prefix(&work)?.to_string_lossy().into_owned();
                results.push(ResultFile { name, bytes: metadata.len() });
            }
            Ok(())
        })?;
        results.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(results)
    }

    /// Waits until the run's files, and the directories down to them, would survive a power cut.
    fn sync(&self) -> Result<()> {
        let store = |path: &Path| {
            let stored = File::open(path).and_then(|file| sync(&file));
            stored.with_context(|| {
                format!("cannot store {}", path.file_name().unwrap_or_default().display())
            })
        };
        walk(&self.0, &mut |path, _| store(path))?;
        // Four directories up: the attempt, the job, all jobs and the store.
        self.0.ancestors().take(4).try_for_each(store)
    }

    /// Frees the space of a run, but for the ends of its streams.
    fn discard(&self) -> Result<()> {
        remove_tree(&self.work())?;
        for (path, text) in [(self.stdout(), self.printed()), (self.stderr(), self.log())] {
            if path.exists() {
                fs::write(path, text)?;
            }
        }
        Ok(())
    }

    /// The real path of a result.
    pub fn result(&self, name: &str) -> Result<PathBuf> {
        let real = self.work().join(name).canonicalize().ok();
        let inside = real.filter(|real| real.starts_with(self.work()) && real.is_file());
        Ok(inside.ok_or_else(|| ApiRefusal::NotFound(format!("result {name}")))?)
    }

    /// The end of standard output.
    pub fn printed(&self) -> String {
        tail(&self.stdout(), SHOWN_BYTES)
    }

    /// The end of standard error, without the lines of progress.
    pub fn log(&self) -> String {
        let text = tail(&self.stderr(), SEARCHED_BYTES);
        let lines = text.split_inclusive('\n').filter(|line| progress_in(line).is_none());
        let log = lines.collect::<String>().replace(SCRIPT, "script.sh");
        log[log.ceil_char_boundary(log.len().saturating_sub(SHOWN_BYTES))..].to_owned()
    }

    pub fn progress(&self) -> Option<f64> {
        tail(&self.stderr(), 256).split_inclusive('\n').rev().find_map(progress_in)
    }

    /// All of standard error, without the lines of progress.
    pub fn copy_log(&self, out: &mut dyn Write) -> Result<()> {
        let mut log =
            BufReader::new(File::open(self.stderr()).context("the job left no such file")?);
        let mut line = Vec::new();
        while (&mut log).take(SHOWN_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
            if str::from_utf8(&line).ok().and_then(progress_in).is_none() {
                out.write_all(&line)?;
            }
            line.clear();
        }
        Ok(())
    }

    pub fn account(&self) -> RunAccount {
        RunAccount::read(&self.0.join(RECORD.trim_start_matches("../")))
    }

    /// Why a run ended with `status` before `ncrun` could record a cause.
    pub fn last_words(&self, status: i32) -> String {
        // A launcher may end its message with a rule of dashes.
        match self.log().lines().rfind(|line| line.contains(char::is_alphabetic)) {
            Some(line) => line.chars().take(1000).collect(),
            None => format!("the job ended with status {status}"),
        }
    }
}

/// The entries of a directory of data whose names do not begin with a dot.
pub fn visible_entries(directory: &Path) -> Result<Vec<fs::DirEntry>> {
    let entries = directory.read_dir()?.take(DIRECTORY_ENTRIES + 1);
    let mut entries: Vec<_> = entries.collect::<Result<_, _>>()?;
    ensure!(
        entries.len() <= DIRECTORY_ENTRIES,
        "the directory has more than the limit of {DIRECTORY_ENTRIES} entries"
    );
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(entries)
}

fn attempts(config: &Config, id: JobId) -> PathBuf {
    config.store.join("jobs").join(id.to_string())
}

fn progress_in(line: &str) -> Option<f64> {
    let share = line.strip_prefix("progress ")?.strip_suffix('\n')?.parse().ok()?;
    (0.0..=1.0).contains(&share).then_some(share)
}

/// The last `most` bytes of a file that need not exist.
fn tail(path: &Path, most: usize) -> String {
    let read = || {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most as u64)))?;
        file.take(most as u64).read_to_end(&mut bytes).map(|_| bytes)
    };
    String::from_utf8_lossy(&read().unwrap_or_default()).into_owned()
}

/// Follows no link, and passes over what a running job removes meanwhile.
fn walk(root: &Path, visit: &mut dyn FnMut(&Path, fs::Metadata) -> Result<()>) -> Result<()> {
    let mut directories = vec![root.to_owned()];
    while let Some(directory) = directories.pop() {
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            directories.extend(metadata.is_dir().then(|| entry.path()));
            visit(&entry.path(), metadata)?;
        }
    }
    Ok(())
}

pub fn remove_tree(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}
