//! What `--resume` knows of earlier runs: the commands that succeeded and the files that they left.
//!
//! It lives in the user's cache, so that a run leaves only the files that bash would. Whatever is
//! missing from it is simply done again, so failing to read or write it is never an error.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Journals that no run has touched for this long are removed.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// A digest of everything that went into a command or a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub const ABSENT: Self = Self(0);

    pub fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Changes whenever a file does: its size, time and inode.
#[derive(Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
pub struct FileStamp(u64, i64, i64, u64);

impl From<&Metadata> for FileStamp {
    fn from(file: &Metadata) -> Self {
        Self(file.len(), file.mtime(), file.mtime_nsec(), file.ino())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Product {
    pub path: PathBuf,
    pub stamp: FileStamp,
    pub key: Fingerprint,
    /// What the script had read at this path before it wrote there.
    pub origin: Option<Fingerprint>,
    #[serde(skip)]
    pub of_this_run: bool,
}

#[derive(Serialize, Deserialize)]
enum JournalEntry {
    /// A command that succeeded, and what it printed.
    Done(Fingerprint, String),
    Left(Product),
}

#[derive(Default)]
pub struct ResumeJournal {
    file: Option<BufWriter<File>>,
    done: HashMap<Fingerprint, String>,
    by_key: HashMap<Fingerprint, Product>,
    by_path: HashMap<PathBuf, Product>,
}

impl ResumeJournal {
    /// The journal of `script` run in the current directory. Without `resume` it starts afresh.
    pub fn open(script: &Path, resume: bool, record: bool) -> Self {
        let mut journal = Self::default();
        let Some(directory) = dirs::cache_dir().map(|cache| cache.join("ncops/ncrun")) else {
            return journal;
        };
        let identity = (
            env!("CARGO_PKG_VERSION"),
            fs::canonicalize(script).ok(),
            std::env::current_dir().ok(),
        );
        let path = directory.join(format!("{:016x}", Fingerprint::of(identity).0));
        if let Some(file) = File::open(&path).ok().filter(|_| resume) {
            for line in BufReader::new(file).lines().map_while(Result::ok) {
                match serde_json::from_str(&line) {
                    Ok(JournalEntry::Done(key, output)) => drop(journal.done.insert(key, output)),
                    Ok(JournalEntry::Left(product)) => {
                        journal.by_key.insert(product.key, product.clone());
                        journal.by_path.insert(product.path.clone(), product);
                    }
                    Err(_) => {}
                }
            }
        }
        if record && fs::create_dir_all(&directory).is_ok() {
            remove_old(&directory);
            let file = File::options().create(true).append(true).open(&path).ok();
            journal.file =
                file.filter(|file| resume || file.set_len(0).is_ok()).map(BufWriter::new);
        }
        journal
    }

    /// What the command printed, if an earlier run did it.
    pub fn precedent(&self, key: Fingerprint) -> Option<&str> {
        self.done.get(&key).map(String::as_str)
    }

    /// Where an earlier run left these contents.
    pub fn holder(&self, key: Fingerprint) -> Option<&Product> {
        self.by_key.get(&key)
    }

    /// The record of a file that the script made and nobody has changed.
    pub fn product(&self, path: &Path, stamp: FileStamp) -> Option<&Product> {
        self.by_path.get(path).filter(|product| product.stamp == stamp)
    }

    pub fn record_done(&mut self, key: Fingerprint, output: String) {
        self.write(&JournalEntry::Done(key, output));
    }

    pub fn record_file(&mut self, path: &Path, key: Fingerprint, origin: Option<Fingerprint>) {
        let Ok(metadata) = path.metadata() else { return };
        let product = Product {
            path: path.to_owned(),
            stamp: FileStamp::from(&metadata),
            key,
            origin,
            of_this_run: true,
        };
        self.write(&JournalEntry::Left(product.clone()));
        self.by_path.insert(path.to_owned(), product);
        self.flush();
    }

    pub fn flush(&mut self) {
        self.file = self.file.take().and_then(|mut file| file.flush().ok().map(|()| file));
    }

    fn write(&mut self, entry: &JournalEntry) {
        if let Some((file, line)) =
            self.file.as_mut().and_then(|file| Some((file, serde_json::to_string(entry).ok()?)))
            && writeln!(file, "{line}").is_err()
        {
            self.file = None;
        }
    }
}

fn remove_old(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let age = entry
            .metadata()
            .and_then(|file| file.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
