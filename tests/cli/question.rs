//! An output that exists, with neither `-O` nor `-A`.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use crate::support::{Dir, binaries};

const COPY: &str = "ncks -C -v new in.nc out.nc";

/// `out.nc` holds the variable `old`.
fn with_output() -> Dir {
    let dir = Dir::new();
    dir.ncgen("in.nc", "nc3", "variables: int new;");
    dir.ncgen("out.nc", "nc3", "variables: int old;");
    dir
}

fn variables(dir: &Dir) -> String {
    dir.open("out.nc").variables().map(|it| it.name()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_piped_answer_is_taken_as_by_nco() {
    for (script, left) in [
        (format!("echo o | {COPY}"), "new"),
        (format!("printf O | {COPY}"), "new"),
        (format!("yes a | {COPY}"), "old new"),
        (format!("{COPY} <<< e"), "old"),
        (format!("printf a > answer; {COPY} < answer"), "old new"),
    ] {
        let (ours, theirs) = (with_output(), with_output());
        ours.ok(&script);
        theirs.peer(&script);
        assert_eq!([variables(&ours), variables(&theirs)], [left; 2], "{script}");
    }
}

#[test]
fn each_command_takes_one_answer() {
    let dir = with_output();
    let script = format!("{{ {COPY}; ncks in.nc fresh.nc; ncks out.nc fresh.nc; cat; }}");
    assert_eq!(dir.ok(&format!(r"printf 'a\no\nrest' | {script}")).stdout, "rest");
    assert_eq!(dir.dump("-h", "fresh.nc").matches("int ").count(), 2);
}

#[test]
fn anything_else_is_refused_and_left_to_be_read() {
    let dir = with_output();
    dir.write("list", "a.nc\no\n");
    for script in
        [format!("cat list | {{ ! {COPY}; cat; }}"), format!("{{ ! {COPY}; cat; }} < list")]
    {
        let outcome = dir.ok(&script);
        assert_eq!(outcome.stdout, "a.nc\no\n");
        assert!(outcome.stderr.contains("out.nc exists; give -O"), "{}", outcome.stderr);
    }
    for script in [
        COPY.to_owned(),
        format!("{COPY} <&-"),
        format!("yes | {COPY}"),
        "echo in.nc | ncks -o out.nc".to_owned(),
        "echo a | ncrename -v new,newer in.nc out.nc".to_owned(),
    ] {
        dir.refuses(&script, &["out.nc exists", "-O"]);
    }
    assert_eq!(variables(&dir), "old");
}

#[test]
fn a_standard_input_that_stays_open_is_not_waited_for() {
    let dir = with_output();
    // The letter may be the start of any word.
    let started = [&b""[..], b"o"].map(|sent| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(sent).unwrap();
        (dir.command(&format!("{COPY} 2> /dev/null")).stdin(reader).spawn().unwrap(), writer)
    });
    for (mut child, _writer) in started {
        assert_eq!(child.wait().unwrap().code(), Some(1));
    }
    assert_eq!(variables(&dir), "old");
}

#[test]
fn an_answer_may_come_through_a_socket() {
    let dir = with_output();
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    ours.write_all(b"o\n").unwrap();
    assert!(dir.command(COPY).stdin(OwnedFd::from(theirs)).status().unwrap().success());
    assert_eq!(variables(&dir), "new");
}

#[test]
fn every_rank_gets_the_answer() {
    for (answer, left) in [("o", "new"), ("e", "old")] {
        let dir = with_output();
        dir.ok(&format!("echo {answer} | mpirun --oversubscribe -n 2 {COPY}"));
        assert_eq!(variables(&dir), left);
    }
}

#[test]
fn a_terminal_is_asked_until_it_answers() {
    let ncks = binaries().join("ncks");
    for (answer, left) in [("e", "old"), ("what\\na", "old new"), ("overwrite", "new")] {
        let dir = with_output();
        dir.python(&format!(
            "import os, pty, subprocess\nours, theirs = pty.openpty()\nos.write(ours, b'{answer}\\n')\n\
             subprocess.run([{ncks:?}, 'in.nc', 'out.nc'], stdin=theirs, check=True)"
        ));
        assert_eq!(variables(&dir), left);
    }
}
