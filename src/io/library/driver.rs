//! Comes between HDF5 and the files that ncops opens through it.
//!
//! Writes to a file that is being edited in place go to its [`Overlay`], and reads of a stand-in go
//! to its server. HDF5's own locks are left
//! out: `io` takes those that it needs, and also works where a file system has none. libnetcdf
//! gives no way to choose a driver, so this wraps the functions of the default one.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::io::Error;
use std::os::fd::BorrowedFd;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use anyhow::{Context, Result, ensure};
use hdf5_metno_sys::h5::{HADDR_UNDEF, haddr_t, herr_t};
use hdf5_metno_sys::h5f::{H5F_ACC_RDONLY, H5F_ACC_RDWR};
use hdf5_metno_sys::h5i::hid_t;
use hdf5_metno_sys::h5p::H5P_DEFAULT;

use super::{exclusive, is_inside, stand_in};
use crate::io::in_place::Overlay;
use crate::io::source::{FileId, InputFile};
use crate::resources::locked;

/// The start of `H5FD_t`.
#[repr(C)]
struct DriverFile {
    driver: hid_t,
    class: *mut DriverClass,
}

/// The start of `H5FD_class_t`, in its version 1. The bindings have an older one.
#[repr(C)]
#[derive(Clone, Copy)]
struct DriverClass {
    version: c_uint,
    value: c_int,
    name: usize,
    max_address: haddr_t,
    close_degree: c_int,
    before_open: [usize; 11],
    open: unsafe extern "C" fn(*const c_char, c_uint, hid_t, haddr_t) -> *mut DriverFile,
    close: unsafe extern "C" fn(*mut DriverFile) -> herr_t,
    compare: unsafe extern "C" fn(*mut DriverFile, *mut DriverFile) -> c_int,
    before_allocated: [usize; 4],
    allocated: unsafe extern "C" fn(*mut DriverFile, c_int) -> haddr_t,
    set_allocated: usize,
    length: unsafe extern "C" fn(*mut DriverFile, c_int) -> haddr_t,
    descriptor: unsafe extern "C" fn(*mut DriverFile, hid_t, *mut *mut c_void) -> herr_t,
    read: unsafe extern "C" fn(*mut DriverFile, c_int, hid_t, haddr_t, usize, *mut u8) -> herr_t,
    write: unsafe extern "C" fn(*mut DriverFile, c_int, hid_t, haddr_t, usize, *const u8) -> herr_t,
    before_truncate: [usize; 5],
    truncate: unsafe extern "C" fn(*mut DriverFile, hid_t, bool) -> herr_t,
    lock: unsafe extern "C" fn(*mut DriverFile, bool) -> herr_t,
}

unsafe extern "C" {
    fn H5FDopen(
        name: *const c_char,
        flags: c_uint,
        access: hid_t,
        most: haddr_t,
    ) -> *mut DriverFile;
    fn H5FDclose(file: *mut DriverFile) -> herr_t;
}

/// The default driver's own functions.
static PLAIN: OnceLock<DriverClass> = OnceLock::new();
/// The edits whose files may yet be opened.
static EDITS: Mutex<Vec<Weak<Overlay>>> = Mutex::new(Vec::new());
/// The files that are open for an edit, by the address of their `H5FD_t`.
static EDITED: Mutex<Vec<(usize, Arc<Overlay>)>> = Mutex::new(Vec::new());
/// The same for stand-ins.
static REMOTE: Mutex<Vec<(usize, InputFile)>> = Mutex::new(Vec::new());

thread_local! {
    static FAILED_WRITE: Cell<Option<anyhow::Error>> = const { Cell::new(None) };
    /// The bytes that are not to be written, and where HDF5 meant them to go.
    static SKIPPED: Cell<Option<(*const [u8], Option<u64>)>> = const { Cell::new(None) };
}

/// The offset at which `work` has HDF5 write `bytes`, which do not in fact reach the file.
pub(super) fn skipping(bytes: &[u8], work: impl FnOnce() -> Result<()>) -> Result<u64> {
    SKIPPED.set(Some((bytes, None)));
    let (result, skipped) = (work(), SKIPPED.take());
    result.and(skipped.and_then(|it| it.1).context("HDF5 did not store the chunk in one piece"))
}

/// Does nothing if `HDF5_DRIVER` has chosen another driver.
///
/// # Safety
/// The libraries' lock must be held.
pub(super) unsafe fn install() {
    // SAFETY: an open file points to HDF5's copy of its driver's table, which is on the heap and
    // lives as long as the library. Its first fields say whether the rest are as declared here.
    unsafe {
        let file = H5FDopen(c"/dev/null".as_ptr(), H5F_ACC_RDONLY, H5P_DEFAULT, HADDR_UNDEF);
        let Some(&DriverFile { class, .. }) = file.as_ref() else { return };
        H5FDclose(file);
        if (*class).version == 1 && CStr::from_ptr((*class).name as *const c_char) == c"sec2" {
            let plain = *PLAIN.get_or_init(|| *class);
            *class =
                DriverClass { open, close, compare, length, read, write, truncate, lock, ..plain };
        }
    }
}

pub fn is_installed() -> bool {
    exclusive(|| PLAIN.get().is_some())
}

/// From now until the edit ends, HDF5 writes to its file through `overlay`.
pub fn divert_writes(overlay: &Arc<Overlay>) -> Result<()> {
    ensure!(
        is_installed(),
        "an edit in place needs HDF5's default driver; unset HDF5_DRIVER, or edit a copy with --atomic"
    );
    let mut edits = locked(&EDITS);
    edits.retain(|edit| edit.strong_count() > 0);
    edits.push(Arc::downgrade(overlay));
    Ok(())
}

fn plain() -> &'static DriverClass {
    PLAIN.get().expect("it is set before these functions are installed")
}

fn overlay(file: *mut DriverFile) -> Option<Arc<Overlay>> {
    let edited = locked(&EDITED);
    edited.iter().find(|(address, _)| *address == file.addr()).map(|(_, overlay)| overlay.clone())
}

fn remote(file: *mut DriverFile) -> Option<InputFile> {
    let remote = locked(&REMOTE);
    remote.iter().find(|(address, _)| *address == file.addr()).map(|(_, source)| source.clone())
}

/// Fails if a write or a request of this thread's has. HDF5 is not told of failed writes, since it
/// would bury the system's reason, and a failure while it closes a file crashes it.
pub(super) fn check_writes() -> Result<()> {
    FAILED_WRITE.take().map_or(Ok(()), Err)
}

fn deferred(result: Result<()>) -> herr_t {
    FAILED_WRITE.set(FAILED_WRITE.take().or(result.err()));
    0
}

/// [`deferred`] for the status of one of the default driver's functions.
fn deferred_plain(status: herr_t) -> herr_t {
    if status < 0 && is_inside() { deferred(Err(Error::last_os_error().into())) } else { status }
}

unsafe extern "C" fn open(
    name: *const c_char,
    flags: c_uint,
    access: hid_t,
    most: haddr_t,
) -> *mut DriverFile {
    // SAFETY: the arguments are HDF5's own. The driver's handle is its descriptor, which is open
    // while the file is.
    let (file, descriptor) = unsafe {
        let (file, mut handle) = ((plain().open)(name, flags, access, most), null_mut());
        if file.is_null() || !is_inside() || (plain().descriptor)(file, access, &raw mut handle) < 0
        {
            return file;
        }
        (file, BorrowedFd::borrow_raw(*handle.cast::<c_int>()))
    };
    let _ = rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC);
    if flags & H5F_ACC_RDWR != 0 {
        let Ok(identity) = FileId::behind(descriptor) else {
            // SAFETY: HDF5 has not seen the file yet.
            unsafe { (plain().close)(file) };
            return null_mut();
        };
        let edits = locked(&EDITS);
        let edit = edits.iter().filter_map(Weak::upgrade).find(|edit| edit.is_editing(identity));
        locked(&EDITED).extend(edit.map(|edit| (file.addr(), edit)));
    } else if let Some(source) = stand_in::source_behind(descriptor) {
        locked(&REMOTE).push((file.addr(), source));
    }
    file
}

unsafe extern "C" fn close(file: *mut DriverFile) -> herr_t {
    locked(&EDITED).retain(|(address, _)| *address != file.addr());
    locked(&REMOTE).retain(|(address, _)| *address != file.addr());
    // SAFETY: the argument is HDF5's own.
    deferred_plain(unsafe { (plain().close)(file) })
}

/// HDF5 shares its state between files that compare equal, and a reader must see the old file.
unsafe extern "C" fn compare(a: *mut DriverFile, b: *mut DriverFile) -> c_int {
    let edit = |file| overlay(file).as_ref().map(Arc::as_ptr);
    match edit(a).cmp(&edit(b)) as c_int {
        // SAFETY: the arguments are HDF5's own.
        0 => unsafe { (plain().compare)(a, b) },
        order => order,
    }
}

unsafe extern "C" fn length(file: *mut DriverFile, kind: c_int) -> haddr_t {
    match overlay(file) {
        Some(overlay) => overlay.len().unwrap_or(HADDR_UNDEF),
        None if let Some(source) = remote(file) => source.len,
        // SAFETY: the arguments are HDF5's own.
        None => unsafe { (plain().length)(file, kind) },
    }
}

unsafe extern "C" fn read(
    file: *mut DriverFile,
    kind: c_int,
    transfer: hid_t,
    offset: haddr_t,
    len: usize,
    out: *mut u8,
) -> herr_t {
    // SAFETY: the arguments are HDF5's own, so `out` has room for `len` bytes, which are set first.
    unsafe {
        if let Some(source) = remote(file) {
            out.write_bytes(0, len);
            let held = source.len.saturating_sub(offset).min(len as u64) as usize;
            let read = source.bytes.read_range(offset, std::slice::from_raw_parts_mut(out, held));
            return if read.is_ok() { 0 } else { deferred(read) - 1 };
        }
        let Some(overlay) = overlay(file) else {
            return (plain().read)(file, kind, transfer, offset, len, out);
        };
        out.write_bytes(0, len);
        overlay.read(offset, std::slice::from_raw_parts_mut(out, len)).map_or(-1, |()| 0)
    }
}

unsafe extern "C" fn write(
    file: *mut DriverFile,
    kind: c_int,
    transfer: hid_t,
    offset: haddr_t,
    len: usize,
    bytes: *const u8,
) -> herr_t {
    if let Some((skipped, _)) = SKIPPED.get()
        && std::ptr::eq(skipped, std::ptr::slice_from_raw_parts(bytes, len))
    {
        SKIPPED.set(Some((skipped, Some(offset))));
        return 0;
    }
    // SAFETY: the arguments are HDF5's own, so there are `len` bytes.
    unsafe {
        match overlay(file) {
            Some(overlay) => {
                deferred(overlay.write(offset, std::slice::from_raw_parts(bytes, len)))
            }
            None => deferred_plain((plain().write)(file, kind, transfer, offset, len, bytes)),
        }
    }
}

unsafe extern "C" fn truncate(file: *mut DriverFile, transfer: hid_t, closing: bool) -> herr_t {
    // SAFETY: the arguments are HDF5's own, and 0 is the default kind of memory.
    unsafe {
        match overlay(file) {
            Some(overlay) => deferred(overlay.set_len((plain().allocated)(file, 0))),
            None => deferred_plain((plain().truncate)(file, transfer, closing)),
        }
    }
}

unsafe extern "C" fn lock(file: *mut DriverFile, write: bool) -> herr_t {
    // SAFETY: the arguments are HDF5's own.
    if is_inside() { 0 } else { unsafe { (plain().lock)(file, write) } }
}
