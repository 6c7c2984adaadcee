//! A job reads only the data and writes only its own directory, whatever the route.

use std::ffi::CString;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hdf5_metno_sys::h5p::H5P_DEFAULT;
use hdf5_metno_sys::{h5f, h5l};
use serde_json::json;

use crate::harness::{Server, assert_has, process_status, result_names, script};
use crate::support::Dir;

fn add_external_link(file: &Path, target: &Path) {
    let [file, target] =
        [file, target].map(|path| CString::new(path.as_os_str().as_bytes()).unwrap());
    let _library = hdf5_metno_sys::LOCK.lock();
    // SAFETY: the strings end in NUL and outlive the calls, and the library's lock is held.
    unsafe {
        let id = h5f::H5Fopen(file.as_ptr(), h5f::H5F_ACC_RDWR, H5P_DEFAULT);
        let (object, name) = (c"/tasmax".as_ptr(), c"linked".as_ptr());
        assert!(
            h5l::H5Lcreate_external(target.as_ptr(), object, id, name, H5P_DEFAULT, H5P_DEFAULT)
                >= 0
        );
        assert!(h5f::H5Fclose(id) >= 0);
    }
}

#[test]
fn every_route_out_is_refused() {
    let server = Server::start("--jobs 2");
    let dir = &server.dir;
    dir.ok("ln -s ../private data/out; ln -s ../private/secret.nc data/link.nc; echo 'x=1;' > private/code.nco
        ncks -4 data/small.nc private/four.nc; ncks -4 -v lat data/small.nc data/external.nc");
    add_external_link(&dir.path("data/external.nc"), &dir.path("private/four.nc"));
    server.succeeds(&script("cp small.nc earlier.nc"));
    let state = || dir.ok("find data private -printf '%p %s %T@\n' | sort").stdout;
    let before = state();
    let private = dir.path("private").display().to_string();
    let lines = [
        "ncks $DATA/../private/secret.nc x.nc",
        "ncks ../../../../../private/secret.nc x.nc",
        &format!("ncks {private}/secret.nc x.nc"),
        "ncks link.nc x.nc",
        "ncks out/secret.nc x.nc",
        &format!("ncks -p {private} secret.nc x.nc"),
        "ncap2 -S out/code.nco small.nc x.nc",
        &format!("ncap2 -s '#include \"{private}/code.nco\"' small.nc x.nc"),
        "ncks external.nc x.nc",
        "ncks ../../../1/1/work/earlier.nc x.nc",
        "cp ../../../../jobs.sqlite x",
        "read x < out/code.nco",
        "ncks small.nc $DATA/x.nc",
        "ncks -O -v lat small.nc small.nc",
        "ncatted -a k,global,o,c,v small.nc",
        "ncplot -v lat small.nc out/x.png",
        "echo > small.nc",
        "echo > ../script.sh",
        "rm $DATA/small.nc",
    ];
    for (line, id) in lines.map(|line| (line, server.submit(&script(line)))) {
        let job = server.ended(id);
        assert_eq!((&job["state"], result_names(&job)), (&json!("failed"), vec![]), "{line}");
        assert_has(&job["error"], "outside");
    }
    assert_eq!(state(), before);

    // The server's own reading is held in too.
    for path in ["data?path=..", "data?path=out", "header?path=link.nc", "header?path=external.nc"]
    {
        server.fetch(path).refuses(400, "outside");
    }
    for name in ["..%2Fscript.sh", "small.nc", &format!("{private}/secret.nc").replace('/', "%2F")]
    {
        server.fetch(&format!("jobs/1/files/{name}")).refuses(404, "no result");
    }
    let form = |input, settings| json!({"kind": "toe", "inputs": [input], "settings": settings});
    server.ask("POST", "jobs", &form("out/secret.nc", json!({}))).refuses(400, "outside");
    server
        .ask("POST", "jobs", &form("small.nc", json!({"plot": "x"})))
        .refuses(400, "no such parameter");
    server.ask("POST", "estimate", &script("ncks link.nc x.nc")).refuses(400, "outside");
}

#[test]
fn a_job_has_no_programs_urls_or_settings_of_the_server() {
    let server = Server::start("");
    let job = server.run(&script("echo first > a; /bin/cat small.nc"));
    assert_eq!((&job["status"], result_names(&job)), (&json!(2), vec![]));

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/in.nc", listener.local_addr().unwrap());
    let store = format!("file://{}#mode=nczarr,file", server.dir.path("private/z").display());
    for line in [format!("ncks {url} x.nc"), format!("ncks small.nc '{store}'")] {
        assert_eq!(server.run(&script(&line))["state"], "failed", "{line}");
    }
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(!server.dir.path("private/z").exists());
    assert_eq!(server.succeeds(&script("echo \"[$PRIVATE_SETTING]\""))["stdout"], "[]\n");
}

#[test]
fn every_thread_of_a_job_is_restricted() {
    let server = Server::start("");
    assert_eq!(server.get("server")["landlock"], kernel_has_landlock());
    server.occupy();
    let [job] = server.children()[..] else { panic!("not one process") };
    assert_restricted(job);
}

#[test]
fn the_threads_that_mpi_started_are_restricted_too() {
    let server = Server::start("--launcher 'mpirun --oversubscribe -n 2'");
    server.occupy();
    let [launcher] = server.children()[..] else { panic!("not one process") };
    let ranks = server.dir.ok(&format!("pgrep -P {launcher}")).stdout;
    assert_eq!(ranks.lines().count(), 2);
    // Without Landlock nothing is asked of those threads.
    for rank in ranks.lines().filter(|_| kernel_has_landlock()) {
        assert_restricted(rank.parse().unwrap());
    }
}

fn assert_restricted(job: u32) {
    for task in std::fs::read_dir(format!("/proc/{job}/task")).unwrap() {
        let thread = task.unwrap().file_name().to_str().unwrap().parse().unwrap();
        // Landlock's precondition, which is all of it that the kernel shows.
        assert!(process_status(thread).contains("NoNewPrivs:\t1"));
    }
}

fn kernel_has_landlock() -> bool {
    // SAFETY: with no attributes and this flag, the call only returns a version.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1_usize) > 0 }
}

/// Plain system calls, which none of the checks in `io` see.
#[test]
fn the_kernel_alone_holds_a_job_in() {
    let dir = Dir::new();
    dir.ok(
        "mkdir data job private; echo 1 > data/a; echo 2 > private/b; ln -s ../private/b data/link",
    );
    let attempts = || {
        let enforced =
            ncops::serve::sandbox::restrict(&[dir.path("data")], &dir.path("job"), false);
        assert_eq!(enforced.unwrap(), kernel_has_landlock());
        std::fs::copy(dir.path("data/a"), dir.path("job/a")).unwrap();
        [
            std::fs::read(dir.path("private/b")).map(drop),
            std::fs::read(dir.path("data/link")).map(drop),
            std::fs::write(dir.path("data/a"), ""),
            std::fs::write(dir.path("private/c"), ""),
            std::fs::remove_file(dir.path("data/a")),
        ]
    };
    for outcome in std::thread::scope(|scope| scope.spawn(attempts).join().unwrap()) {
        let refusal = outcome.err().map(|error| error.kind());
        assert_eq!(refusal, kernel_has_landlock().then_some(ErrorKind::PermissionDenied));
    }
}
