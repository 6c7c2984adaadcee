//! Edits that are killed, or whose file system fails, at every one of their writes.

use crate::support::{Dir, faulty};
use crate::{Case, EDITORS, WRITERS};

/// Each format, and netCDF-4 once more with a second link, so that it is edited in place.
fn cases() -> impl Iterator<Item = (Case, Option<Dir>)> {
    let linked = Case::all().filter(|case| !case.classic).map(|case| {
        let elsewhere = Dir::new();
        std::fs::hard_link(case.dir.path("out.nc"), elsewhere.path("link.nc")).unwrap();
        (case, Some(elsewhere))
    });
    Case::all().map(|case| (case, None)).chain(linked)
}

/// Runs `command` with the `fault` at its first write, its second and so on. `check` gets whether
/// it succeeded, and whether the edit is there; if not, the file has its old contents.
fn at_writes(case: &Case, command: &str, fault: &str, mut check: impl FnMut(bool, bool)) {
    case.reset();
    let old = case.contents();
    case.dir.ok(command);
    let new = case.contents();
    let mut write = 0;
    loop {
        write += 1;
        case.reset();
        let outcome = case.dir.run(&format!("{} {command}", faulty(&format!("{fault}:{write}"))));
        if !outcome.stderr.contains("FAULT") {
            assert!(write > 2 && case.contents() == new, "{command}: {}", outcome.stderr);
            return;
        }
        // Any command undoes an edit that is half made.
        case.dir.ok("ncks -m out.nc");
        let left = case.contents();
        assert!(left == old || left == new, "{command} at write {write}");
        check(outcome.status == Some(0), left == new);
    }
}

/// Five records are enough, and each is a write.
fn short(command: &str) -> String {
    command.replace("--rec_apn", "--rec_apn -d time,0,4").replace("-A", "-A --cnk_dmn time,50")
}

#[test]
fn a_kill_at_any_write_leaves_an_edit_undone_or_done() {
    // One run after another would leave all cores but one idle.
    std::thread::scope(|scope| {
        for index in [0, 2, 3, 4] {
            for (case, link) in cases() {
                scope.spawn(move || {
                    let (command, _link) = (short(EDITORS[index]), link);
                    at_writes(&case, &command, "kill", |succeeded, _| assert!(!succeeded));
                    case.dir.ok("rm -f .ncops-*.tmp");
                    case.assert_tidy(&command);
                });
            }
        }
    });
}

#[test]
fn a_failure_at_any_write_sync_or_close_is_reported_and_changes_nothing() {
    for (case, _link) in cases() {
        for command in [0, 2, 3, 4].map(|index| short(EDITORS[index])) {
            at_writes(&case, &command, "fail", |succeeded, is_edited| {
                assert_eq!(succeeded, is_edited, "{command}");
                case.assert_tidy(&command);
            });
        }
    }
}

#[test]
fn a_quota_that_shows_only_on_closing_keeps_the_old_output() {
    for (case, _link) in cases() {
        let old = case.contents();
        for command in WRITERS.iter().chain(&EDITORS).chain(&["ncks -O -b out.nc a.nc new.nc"]) {
            case.dir.refuses(&format!("{} {command}", faulty("quota")), &["quota"]);
            assert!(case.contents() == old, "{command}");
            case.assert_tidy(command);
        }
    }
}

/// A file whose header has several pages, with room to grow, and a second link.
fn long_header(dir: &Dir, kind: &str) {
    let text = "0123456789".repeat(2000);
    dir.ncgen(
        "raw.nc",
        kind,
        &format!(r#"variables: int v; v:a = "{text}"; :b = "old"; data: v = 7;"#),
    );
    dir.ok("ncks -O -h --hdr_pad 1000 raw.nc whole.nc; cp whole.nc a.nc; ln -f a.nc link.nc");
}

/// Kills an edit at each write until one leaves the old bytes changed and the new not all there.
fn tear(dir: &Dir) {
    let edit = "ncatted -h -a b,global,o,c,longer -a a,v,a,c,more a.nc";
    let start = || std::fs::read(dir.path("a.nc")).unwrap();
    let old = start();
    for write in 1.. {
        dir.write("a.nc", &old);
        assert_ne!(
            dir.run(&format!("{} {edit}", faulty(&format!("kill:{write}")))).status,
            Some(0)
        );
        if start()[..old.len()] != old {
            return;
        }
    }
}

#[test]
fn a_torn_file_is_put_back_byte_for_byte_even_after_a_copy() {
    let dir = Dir::new();
    for kind in ["nc3", "nc4"] {
        long_header(&dir, kind);
        tear(&dir);
        dir.ok("cp a.nc copy.nc; ncks -m copy.nc; cmp copy.nc whole.nc");
        dir.ok("ncatted -h -a c,global,c,c,new a.nc");
        let dump = dir.dump("", "link.nc");
        assert!(dump.contains(r#":b = "old""#) && dump.contains(r#":c = "new""#), "{dump}");
    }
}

#[test]
fn a_torn_file_that_may_not_be_written_is_refused() {
    let dir = Dir::new();
    long_header(&dir, "nc3");
    tear(&dir);
    dir.write("script", "ncks ../a.nc b.nc");
    dir.refuses("mkdir job; cd job; ncrun --confine .. ../script", &["a.nc", "interrupted"]);
}

#[test]
fn overwriting_more_than_fits_in_memory_is_safe_too() {
    let dir = Dir::new();
    dir.python(
        "
import netCDF4, numpy as np
for name, start in [('a', 0), ('b', 2)]:
    with netCDF4.Dataset(f'{name}.nc', 'w') as nc:
        nc.createDimension('time', None), nc.createDimension('x', 1_200_000)
        v = nc.createVariable('v', 'f8', ('time', 'x'), chunksizes=(4, 100_000))
        v[:] = np.arange(start * 1_200_000, (start + 2) * 1_200_000).reshape(2, -1)
",
    );
    dir.ok("ln a.nc link.nc; ncrcat -h --rec_apn b.nc a.nc");
    assert!(dir.values("link.nc", "v").into_iter().eq((0..4_800_000).map(f64::from)));
}

#[test]
fn a_file_that_is_edited_as_a_copy_keeps_its_extended_attributes() {
    let dir = Dir::new();
    dir.ncgen("a.nc", "nc4", "variables: int v;");
    dir.python("import os; os.setxattr('a.nc', 'user.origin', b'run 7')");
    dir.ok("ncatted -a note,v,c,c,text a.nc");
    assert_eq!(
        dir.python("import os; print(os.getxattr('a.nc', 'user.origin').decode())"),
        "run 7\n"
    );
}
