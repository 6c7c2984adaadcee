//! The calls into the MPI library. Each takes `&mut self`, so one thread calls at a time.
//!
//! An error on the world communicator ends the job, so only the calls on files return one.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::library::{
    MODE_WRITE_ONLY, MpiHandle, MpiLibrary, MpiStatus, TEXT_BYTES, THREAD_SERIALIZED,
};

/// MPI counts in `int`. A longer message goes in parts, of which only the last is shorter than this.
const MAX_CALL_BYTES: usize = 1 << 30;

pub struct Link {
    /// Messages on their way, which MPI reads until their request completes.
    unsent: Vec<(MpiHandle, Arc<Vec<u8>>)>,
    mpi: MpiLibrary,
}

/// A file open for MPI-IO.
pub struct SharedFile(MpiHandle);

impl Link {
    pub fn start(mpi: MpiLibrary) -> Result<Self> {
        let mut threading = 0;
        // SAFETY: the standard allows null for the program's arguments.
        let code =
            unsafe { (mpi.calls.start)(null_mut(), null_mut(), THREAD_SERIALIZED, &mut threading) };
        ensure!(code == 0, "{} does not start", mpi.path.display());
        ensure!(threading >= THREAD_SERIALIZED, "{} does not allow threads", mpi.path.display());
        Ok(Self { unsent: Vec::new(), mpi })
    }

    /// This process's rank, and the number of ranks.
    pub fn place(&mut self) -> (usize, usize) {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: each call fills in one number.
        unsafe {
            (self.mpi.calls.rank)(self.mpi.world, &mut rank);
            (self.mpi.calls.size)(self.mpi.world, &mut size);
        }
        (rank as usize, size as usize)
    }

    /// Returns at once. Messages between two ranks arrive in order.
    pub fn send(&mut self, to: usize, message: Vec<u8>) {
        let (MpiLibrary { calls, world, byte, .. }, message) = (&self.mpi, Arc::new(message));
        for start in (0..=message.len()).step_by(MAX_CALL_BYTES) {
            let part = &message[start..message.len().min(start + MAX_CALL_BYTES)];
            let (len, mut request) = (part.len() as c_int, 0);
            // SAFETY: `unsent` keeps the buffer alive and in place until the request completes.
            unsafe {
                (calls.send)(part.as_ptr(), len, *byte, to as c_int, 0, *world, &mut request)
            };
            self.unsent.push((request, message.clone()));
        }
    }

    /// Moves messages along, and says how much is still on its way.
    pub fn unsent_bytes(&mut self) -> usize {
        self.unsent.retain_mut(|(request, _)| {
            let mut complete = 0;
            // SAFETY: the request is live, as it is dropped once complete.
            unsafe { (self.mpi.calls.test)(request, &mut complete, &mut MpiStatus::default()) };
            complete == 0
        });
        self.unsent.iter().map(|(_, message)| message.len().max(1)).sum()
    }

    pub fn try_receive(&mut self, from: Option<usize>) -> Option<(usize, Vec<u8>)> {
        let (from, mut len) = self.probe(from.map_or(self.mpi.any_source, |rank| rank as c_int))?;
        let mut message = Vec::new();
        loop {
            let MpiLibrary { calls, world, byte, .. } = &self.mpi;
            let start = message.len();
            message.resize(start + len as usize, 0);
            let part = message[start..].as_mut_ptr();
            // SAFETY: `part` has room for the message that was probed, which is the sender's next.
            unsafe {
                (calls.receive)(part, len, *byte, from, 0, *world, &mut MpiStatus::default())
            };
            if (len as usize) < MAX_CALL_BYTES {
                return Some((from as usize, message));
            }
            (_, len) = std::iter::repeat_with(|| self.probe(from)).flatten().next()?;
        }
    }

    /// The sender and the length of a message that has come.
    fn probe(&mut self, from: c_int) -> Option<(c_int, c_int)> {
        let (mut found, mut status) = (0, MpiStatus::default());
        // SAFETY: the call fills in a number and a status.
        unsafe { (self.mpi.calls.probe)(from, 0, self.mpi.world, &mut found, &mut status) };
        (found != 0).then(|| (self.mpi.sender(&status), self.count(&status)))
    }

    fn count(&mut self, status: &MpiStatus) -> c_int {
        let mut bytes = 0;
        // SAFETY: the call reads a status that the library has filled in.
        unsafe { (self.mpi.calls.count)(status, self.mpi.byte, &mut bytes) };
        bytes
    }

    /// Gives every rank the first rank's `message`.
    pub fn broadcast(&mut self, message: &mut Vec<u8>) {
        let MpiLibrary { calls, world, byte, .. } = &self.mpi;
        // SAFETY: the buffer has the stated length.
        let share = |part: &mut [u8]| unsafe {
            (calls.broadcast)(part.as_mut_ptr(), part.len() as c_int, *byte, 0, *world);
        };
        let mut len = (message.len() as u64).to_le_bytes();
        share(&mut len);
        message.resize(u64::from_le_bytes(len) as usize, 0);
        message.chunks_mut(MAX_CALL_BYTES).for_each(share);
    }

    /// Opens an existing file for this rank alone, so that a rank that cannot does not hang the rest.
    pub fn open(&mut self, path: &Path) -> Result<SharedFile> {
        let (name, mut file) = (CString::new(path.as_os_str().as_bytes())?, 0);
        let MpiLibrary { calls, alone, no_info, .. } = &self.mpi;
        // SAFETY: the name is a C string that outlives the call.
        self.check(unsafe {
            (calls.open)(*alone, name.as_ptr(), MODE_WRITE_ONLY, *no_info, &mut file)
        })?;
        Ok(SharedFile(file))
    }

    pub fn write_at(&mut self, file: &SharedFile, mut offset: u64, bytes: &[u8]) -> Result<()> {
        for part in bytes.chunks(MAX_CALL_BYTES) {
            let (mut status, len) = (MpiStatus::default(), part.len() as c_int);
            let MpiLibrary { calls, byte, .. } = &self.mpi;
            // SAFETY: the file is open until `close` consumes it, and `part` has `len` bytes.
            self.check(unsafe {
                (calls.write_at)(file.0, offset as i64, part.as_ptr(), len, *byte, &mut status)
            })?;
            // Open MPI reports a failed write only as a short count.
            let written = self.count(&status);
            ensure!(written == len, "MPI-IO wrote {written} of {len} bytes; is the disk full?");
            offset += part.len() as u64;
        }
        Ok(())
    }

    pub fn close(&mut self, mut file: SharedFile) -> Result<()> {
        // SAFETY: the file is open, and is not used again.
        self.check(unsafe { (self.mpi.calls.close)(&mut file.0) })
    }

    fn check(&self, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        let (mut text, mut len) = (vec![0; TEXT_BYTES], 0);
        // SAFETY: the buffer has more than the size that the library asks for.
        unsafe { (self.mpi.calls.explain)(code, text.as_mut_ptr(), &mut len) };
        anyhow::bail!("MPI-IO: {}", String::from_utf8_lossy(&text[..len as usize]))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // Finalising would wait for ranks that are waiting for this one.
        if std::thread::panicking() {
            // SAFETY: the call ends the process.
            unsafe { (self.mpi.calls.abort)(self.mpi.world, 101) };
        }
        while self.unsent_bytes() > 0 {
            std::thread::yield_now();
        }
        // SAFETY: nothing calls the library after its only link is gone.
        unsafe { (self.mpi.calls.finish)() };
    }
}
