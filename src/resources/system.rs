//! What Linux says of this process's memory.

use std::fs::{File, read_to_string};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Stays open, so that it can still be read inside a sandbox.
pub struct ResidentMemory(File);

impl ResidentMemory {
    pub fn open() -> Option<Self> {
        File::open("/proc/self/status").ok().map(Self)
    }

    /// The bytes now, and the most so far.
    pub fn bytes(&self) -> Option<(usize, usize)> {
        // A user's groups come first, and there may be thousands. One read gives one snapshot.
        let mut status = vec![0; 4096];
        let len = loop {
            match self.0.read_at(&mut status, 0).ok()? {
                len if len < status.len() => break len,
                len => status.resize(4 * len, 0),
            }
        };
        let status = String::from_utf8_lossy(&status[..len]);
        let entry = |name: &str| {
            let kilobytes = status.split_once(name)?.1.split_whitespace().next()?;
            Some(kilobytes.parse::<usize>().ok()? << 10)
        };
        entry("VmRSS:").zip(entry("VmHWM:"))
    }
}

/// The limit that a container or a batch job puts on this process.
pub fn cgroup_limit() -> Option<usize> {
    least_limit(&read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
}

/// `groups` has lines of `number:controllers:path`. A limit holds for every group below its own.
fn least_limit(groups: &str, root: &Path) -> Option<usize> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("", "memory.max"),
            _ if controllers.split(',').any(|it| it == "memory") => {
                (controllers, "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let read = |group: &Path| {
            read_to_string(root.join(mount).join(group).join(file)).ok()?.trim().parse().ok()
        };
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_on_the_way_to_the_root_holds_in_either_version() {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("job/memory.max", "500\n"),
            ("job/step/memory.max", "900\n"),
            ("job/step/task/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/old/memory.limit_in_bytes", "700\n"),
        ] {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(least_limit("0::/job/step/task\n", root.path()), Some(500));
        assert_eq!(least_limit("5:cpu:/job\n4:memory:/old\n0::/\n", root.path()), Some(700));
        assert_eq!(least_limit("0::/other\n", root.path()), None);
    }
}
