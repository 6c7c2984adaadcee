//! Faults on the way out: signals, a full disk and missing permissions.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Instant;

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};

use crate::{Case, EDITORS, WRITERS};

fn interrupt(commands: &[&str]) {
    let (mut rng, mut interrupted) = (Rng::with_seed(9), 0);
    for case in Case::all() {
        let old = case.contents();
        for command in commands {
            case.reset();
            let start = Instant::now();
            case.dir.ok(command);
            let (duration, new) = (start.elapsed(), case.contents());
            for signal in [Signal::TERM, Signal::INT, Signal::KILL] {
                case.reset();
                let mut child = case
                    .dir
                    .command(&format!("exec {command}"))
                    .stdin(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap();
                std::thread::sleep(duration.mul_f64(0.2 + 0.8 * rng.f64()));
                kill_process(Pid::from_child(&child), signal).unwrap();
                let status = child.wait().unwrap();
                assert!(
                    status.success() || status.signal() == Some(signal.as_raw()),
                    "{command}: {status}"
                );
                interrupted += usize::from(!status.success());
                let left = case.contents();
                assert!(
                    left == new || left == old && !status.success(),
                    "{command} after {signal:?}"
                );
                if signal == Signal::KILL {
                    case.dir.ok("rm -f .ncops-*");
                }
                case.assert_tidy(command);
            }
        }
    }
    assert!(interrupted > 0);
}

#[test]
fn a_signal_leaves_the_old_output_or_the_whole_new_one() {
    interrupt(&WRITERS);
}

#[test]
fn a_signal_leaves_an_edit_undone_or_done() {
    interrupt(&EDITORS);
}

#[test]
fn a_write_that_fails_names_its_cause_and_changes_nothing() {
    for case in Case::all() {
        for command in WRITERS
            .iter()
            .chain(&EDITORS[1..])
            .filter(|command| !case.classic || !command.starts_with("ncrename"))
        {
            // Writes past this many KiB fail, as they do on a full disk.
            case.dir.refuses(&format!("ulimit -f 2; {command}"), &["out.nc", "too large"]);
            case.assert_untouched(command);
        }
        // Late failures: among the data, and as the file is closed. One thread stores chunks in one
        // order, and so gives a file of one size.
        case.dir.ok("ncrcat -O -h -t 1 a.nc b.nc out.nc");
        let full = case.dir.path("out.nc").metadata().unwrap().len() / 1024;
        case.reset();
        for limit in [20, full / 2, full - 1] {
            case.dir.refuses(
                &format!("ulimit -f {limit}; ncrcat -O -h -t 1 a.nc b.nc out.nc"),
                &["out.nc", "too large"],
            );
            case.assert_untouched("ncrcat");
        }
    }
}

#[test]
fn missing_permissions_are_named() {
    // Root is bound by permissions once it gives up the right to override them.
    let user = if rustix::process::geteuid().is_root() {
        "setpriv --bounding-set -dac_override,-dac_read_search"
    } else {
        ""
    };
    // ncap2 replaces the file, as `-O` does.
    let in_place = &EDITORS[..5];
    for case in Case::all() {
        for (locked, mode, commands) in
            [(".", 555, &WRITERS[..]), ("out.nc", 444, in_place), ("a.nc", 0, &WRITERS[..2])]
        {
            for command in commands {
                let script = format!(
                    "chmod {mode} {locked}; trap 'chmod 700 {locked}' EXIT; {user} {command}"
                );
                case.dir.refuses(
                    &script,
                    &[if mode == 0 { "a.nc" } else { "out.nc" }, "Permission denied"],
                );
                case.assert_untouched(command);
            }
        }
    }
}
