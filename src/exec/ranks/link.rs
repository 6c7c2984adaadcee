//! The calls into the MPI library. Each takes `&mut self`, so one thread calls at a time.

use std::ffi::{CString, c_int};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mpi::environment::Universe;
use mpi::traits::{AsRaw, Communicator, Equivalence, Root, Source};
use mpi::{Threading, ffi};

/// MPI counts in `int`. A longer message goes in parts, of which only the last is shorter than this.
const MAX_CALL_BYTES: usize = 1 << 30;

pub struct Link {
    /// Messages on their way, which MPI reads until their request completes.
    unsent: Vec<(ffi::MPI_Request, Arc<Vec<u8>>)>,
    universe: Universe,
}

/// A file open for MPI-IO.
pub struct SharedFile(ffi::MPI_File);

// SAFETY: MPI was started in serialised mode, in which any thread may use its handles so long as
// one calls at a time, and every use goes through `&mut Link`.
unsafe impl Send for Link {}
// SAFETY: as for `Link`.
unsafe impl Send for SharedFile {}
// SAFETY: a shared reference allows nothing without `&mut Link`.
unsafe impl Sync for SharedFile {}

impl Link {
    pub fn start() -> Result<Self> {
        let (universe, threading) = mpi::initialize_with_threading(Threading::Serialized)
            .context("MPI is already running")?;
        ensure!(threading >= Threading::Serialized, "this MPI library does not allow threads");
        Ok(Self { unsent: Vec::new(), universe })
    }

    /// This process's rank, and the number of ranks.
    pub fn place(&self) -> (usize, usize) {
        let world = self.universe.world();
        (world.rank() as usize, world.size() as usize)
    }

    /// Returns at once. Messages between two ranks arrive in order.
    pub fn send(&mut self, to: usize, message: Vec<u8>) {
        let (world, bytes) = (self.universe.world().as_raw(), u8::equivalent_datatype().as_raw());
        let message = Arc::new(message);
        for start in (0..=message.len()).step_by(MAX_CALL_BYTES) {
            let part = &message[start..message.len().min(start + MAX_CALL_BYTES)];
            let (len, mut request) = (part.len() as c_int, MaybeUninit::uninit());
            // SAFETY: `unsent` keeps the buffer alive and in place until the request completes. The
            // call sets `request`, or else ends the job, as errors on the world communicator do.
            let request = unsafe {
                let part = part.as_ptr().cast();
                ffi::MPI_Isend(part, len, bytes, to as c_int, 0, world, request.as_mut_ptr());
                request.assume_init()
            };
            self.unsent.push((request, message.clone()));
        }
    }

    /// Moves messages along, and says how much is still on its way.
    pub fn unsent_bytes(&mut self) -> usize {
        self.unsent.retain_mut(|(request, _)| {
            let mut complete = 0;
            // SAFETY: the request is live, as it is dropped once complete.
            unsafe { ffi::MPI_Test(request, &mut complete, ffi::RSMPI_STATUS_IGNORE) };
            complete == 0
        });
        self.unsent.iter().map(|(_, message)| message.len().max(1)).sum()
    }

    pub fn try_receive(&mut self, from: Option<usize>) -> Option<(usize, Vec<u8>)> {
        let world = self.universe.world();
        let found = match from {
            Some(rank) => world.process_at_rank(rank as c_int).immediate_matched_probe(),
            None => world.any_process().immediate_matched_probe(),
        };
        let (mut part, mut status) = found?;
        let (from, mut message) = (status.source_rank(), Vec::new());
        loop {
            let mut bytes = vec![0_u8; status.count(u8::equivalent_datatype()) as usize];
            part.matched_receive_into(&mut bytes[..]);
            let is_last = bytes.len() < MAX_CALL_BYTES;
            if message.is_empty() {
                message = bytes
            } else {
                message.append(&mut bytes)
            }
            if is_last {
                return Some((from as usize, message));
            }
            (part, status) = world.process_at_rank(from).matched_probe();
        }
    }

    /// Gives every rank the first rank's `message`.
    pub fn broadcast(&mut self, message: &mut Vec<u8>) {
        let world = self.universe.world();
        let mut len = message.len() as u64;
        world.process_at_rank(0).broadcast_into(&mut len);
        message.resize(len as usize, 0);
        for part in message.chunks_mut(MAX_CALL_BYTES) {
            world.process_at_rank(0).broadcast_into(part);
        }
    }

    /// Opens an existing file for this rank alone, so that a rank that cannot does not hang the rest.
    pub fn open(&mut self, path: &Path) -> Result<SharedFile> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        let (mut file, mode) = (MaybeUninit::uninit(), ffi::MPI_MODE_WRONLY as c_int);
        // SAFETY: the name is a C string that outlives the call, and `file` is set on success.
        unsafe {
            check(ffi::MPI_File_open(
                ffi::RSMPI_COMM_SELF,
                name.as_ptr(),
                mode,
                ffi::RSMPI_INFO_NULL,
                file.as_mut_ptr(),
            ))?;
            Ok(SharedFile(file.assume_init()))
        }
    }

    pub fn write_at(&mut self, file: &SharedFile, mut offset: u64, bytes: &[u8]) -> Result<()> {
        let byte = u8::equivalent_datatype().as_raw();
        for part in bytes.chunks(MAX_CALL_BYTES) {
            let (mut status, mut written, len) = (MaybeUninit::zeroed(), 0, part.len() as c_int);
            // SAFETY: the file is open until `close` consumes it, and `part` has `len` bytes.
            unsafe {
                check(ffi::MPI_File_write_at(
                    file.0,
                    offset as ffi::MPI_Offset,
                    part.as_ptr().cast(),
                    len,
                    byte,
                    status.as_mut_ptr(),
                ))?;
                check(ffi::MPI_Get_count(status.as_ptr(), byte, &mut written))?;
            }
            // Open MPI reports a failed write only as a short count.
            ensure!(written == len, "MPI-IO wrote {written} of {len} bytes; is the disk full?");
            offset += part.len() as u64;
        }
        Ok(())
    }

    pub fn close(&mut self, mut file: SharedFile) -> Result<()> {
        // SAFETY: the file is open, and is not used again.
        check(unsafe { ffi::MPI_File_close(&mut file.0) })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // Finalising would wait for ranks that are waiting for this one.
        if std::thread::panicking() {
            self.universe.world().abort(101);
        }
        while self.unsent_bytes() > 0 {
            std::thread::yield_now();
        }
    }
}

fn check(code: c_int) -> Result<()> {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let (mut text, mut len) = ([0u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
    // SAFETY: the buffer has the size that the standard asks for.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
    anyhow::bail!("MPI-IO: {}", String::from_utf8_lossy(&text[..len as usize]))
}
