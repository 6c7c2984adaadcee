//! Finds and loads the launcher's MPI library, so that one build serves every site.
//!
//! Libraries follow one of two binary interfaces, Open MPI's or MPICH's. The functions are alike, and
//! a handle fits a register in both: it is a pointer in the first and an `int` in the second.

use std::env;
use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

/// Names the library, where the search finds none or the wrong one.
const VARIABLE: &str = "NCOPS_MPI_LIBRARY";
const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// Intel MPI and MVAPICH have the first name too.
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"];

pub const THREAD_SERIALIZED: c_int = 2;
pub const MODE_WRITE_ONLY: c_int = 4;
/// Room for any text that either interface gives.
pub const TEXT_BYTES: usize = 8192;

/// One that the library fills in must start as zero, since MPICH sets only its lower half.
pub type MpiHandle = usize;
const _: () = assert!(cfg!(target_endian = "little"));

/// Room for either interface's `MPI_Status`.
#[derive(Default)]
#[repr(C, align(8))]
pub struct MpiStatus([c_int; 8]);

macro_rules! functions {
    ($($field:ident = $symbol:literal ($($argument:ty),*);)*) => {
        pub struct MpiCalls { $(pub $field: unsafe extern "C" fn($($argument),*) -> c_int,)* }

        impl MpiCalls {
            fn of(library: &Library) -> Result<Self> {
                // SAFETY: each has the signature that the standard gives it.
                Ok(unsafe { Self { $($field: *library.get(concat!($symbol, "\0").as_bytes())?,)* } })
            }
        }
    };
}

functions! {
    version = "MPI_Get_library_version"(*mut u8, *mut c_int);
    start = "MPI_Init_thread"(*mut c_int, *mut c_void, c_int, *mut c_int);
    finish = "MPI_Finalize"();
    abort = "MPI_Abort"(MpiHandle, c_int);
    rank = "MPI_Comm_rank"(MpiHandle, *mut c_int);
    size = "MPI_Comm_size"(MpiHandle, *mut c_int);
    send = "MPI_Isend"(*const u8, c_int, MpiHandle, c_int, c_int, MpiHandle, *mut MpiHandle);
    test = "MPI_Test"(*mut MpiHandle, *mut c_int, *mut MpiStatus);
    probe = "MPI_Iprobe"(c_int, c_int, MpiHandle, *mut c_int, *mut MpiStatus);
    receive = "MPI_Recv"(*mut u8, c_int, MpiHandle, c_int, c_int, MpiHandle, *mut MpiStatus);
    count = "MPI_Get_count"(*const MpiStatus, MpiHandle, *mut c_int);
    broadcast = "MPI_Bcast"(*mut u8, c_int, MpiHandle, c_int, MpiHandle);
    open = "MPI_File_open"(MpiHandle, *const c_char, c_int, MpiHandle, *mut MpiHandle);
    write_at = "MPI_File_write_at"(MpiHandle, i64, *const u8, c_int, MpiHandle, *mut MpiStatus);
    close = "MPI_File_close"(*mut MpiHandle);
    explain = "MPI_Error_string"(c_int, *mut u8, *mut c_int);
}

/// Stays loaded until the process ends.
pub struct MpiLibrary {
    pub calls: MpiCalls,
    pub path: PathBuf,
    pub world: MpiHandle,
    pub alone: MpiHandle,
    pub byte: MpiHandle,
    pub no_info: MpiHandle,
    pub any_source: c_int,
    /// Where a status has the sender.
    source_field: usize,
}

impl MpiLibrary {
    pub fn find() -> Result<Self> {
        let mut failures = Vec::new();
        for path in candidates() {
            match Self::load(&path) {
                Ok(library) => return Ok(library),
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        Err(anyhow!(
            "started as one of several ranks, but no MPI library can be used ({}); load the launcher's module, \
             name its library in {VARIABLE}, or pass --collective=off if each rank has its own output",
            failures.join("; ")
        ))
    }

    fn load(path: &Path) -> Result<Self> {
        // SAFETY: the library is the user's own MPI. Open MPI's plugins need its symbols to be global.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) }?;
        let calls = MpiCalls::of(&library)?;
        let address = |name: &str| {
            // SAFETY: only the symbol's address is taken.
            let symbol =
                unsafe { library.get::<*mut c_void>(format!("ompi_mpi_{name}\0").as_bytes()) };
            symbol.ok().map(|symbol| symbol.into_raw().expose_provenance())
        };
        let (handles, any_source, source_field) =
            match ["comm_world", "comm_self", "byte", "info_null"].map(address) {
                [Some(world), Some(alone), Some(byte), Some(no_info)] => {
                    ([world, alone, byte, no_info], -1, 0)
                }
                _ => {
                    ensure_like_mpich(&calls).with_context(|| path.display().to_string())?;
                    ([0x4400_0000, 0x4400_0001, 0x4c00_010d, 0x1c00_0000], -2, 2)
                }
            };
        std::mem::forget(library);
        let [world, alone, byte, no_info] = handles;
        Ok(Self {
            calls,
            path: path.to_owned(),
            world,
            alone,
            byte,
            no_info,
            any_source,
            source_field,
        })
    }

    pub fn sender(&self, status: &MpiStatus) -> c_int {
        status.0[self.source_field]
    }
}

fn ensure_like_mpich(calls: &MpiCalls) -> Result<()> {
    let (mut text, mut len) = (vec![0; TEXT_BYTES], 0);
    // SAFETY: the buffer has room, and the standard allows this call before MPI has started.
    unsafe { (calls.version)(text.as_mut_ptr(), &mut len) };
    let version = String::from_utf8_lossy(&text);
    ensure!(
        ["MPICH", "MVAPICH", "Intel(R) MPI"].iter().any(|name| version.contains(name)),
        "it is neither Open MPI nor of MPICH's family"
    );
    Ok(())
}

/// Those of the loaded modules, those installed with the launcher, and then the system's.
fn candidates() -> Vec<PathBuf> {
    if let Some(named) = env::var_os(VARIABLE).filter(|name| !name.is_empty()) {
        return vec![named.into()];
    }
    let is_set = |name| env::var_os(name).is_some();
    let names = match (is_set("OMPI_COMM_WORLD_RANK"), is_set("PMIX_RANK")) {
        (true, _) => OPEN_MPI.to_vec(),
        (_, true) => [OPEN_MPI, MPICH].concat(),
        _ => [MPICH, OPEN_MPI].concat(),
    };
    let mut directories: Vec<_> =
        env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths).collect();
    let launcher = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id()));
    if let Some(prefix) = launcher.as_deref().ok().and_then(|it| it.ancestors().nth(2)) {
        directories.extend(["lib", "lib64", "lib/release"].map(|name| prefix.join(name)));
    }
    let present =
        directories.iter().flat_map(|directory| names.iter().map(|name| directory.join(name)));
    present.filter(|path| path.exists()).chain(names.iter().map(PathBuf::from)).collect()
}
