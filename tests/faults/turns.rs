//! Commands that change one file at once.

use crate::support::{Dir, faulty};

const COMMANDS: usize = 16;

/// `0.nc` to `15.nc`, each with one record of `v` and a variable of its own.
fn inputs() -> Dir {
    let dir = Dir::new();
    dir.python(
        "
import netCDF4, numpy as np
for i in range(16):
    with netCDF4.Dataset(f'{i}.nc', 'w', format='NETCDF3_CLASSIC') as nc:
        nc.createDimension('time', None), nc.createDimension('x', 500)
        nc.createVariable('time', 'f8', 'time')[:] = [i]
        nc.createVariable('v', 'f8', ('time', 'x'))[:] = [np.full(500, i)]
        nc.createVariable(f'w{i}', 'f8', 'x')[:] = np.full(500, i)
",
    );
    dir
}

/// Starts `command` for each `$i` at once, and waits for all to succeed.
fn at_once(dir: &Dir, command: &str) {
    dir.ok(&format!(
        "for i in $(seq 0 {}); do {command} & all+=\" $!\"; done; for one in $all; do wait $one; done",
        COMMANDS - 1
    ));
    assert!(
        dir.listing().iter().all(|name| name == ".cache" || !name.starts_with('.')),
        "{:?}",
        dir.listing()
    );
}

/// Ways to make `t.nc`, and what goes before and after each operator's name.
fn settings() -> Vec<(&'static str, String, &'static str)> {
    let in_place = "ncks -O -4 -v v 0.nc t.nc; ln -f t.nc link.nc";
    vec![
        ("ncks -O --hdr_pad 9999 -v v 0.nc t.nc", String::new(), ""),
        ("ncks -O -4 -v v 0.nc t.nc", String::new(), ""),
        (in_place, String::new(), ""),
        (in_place, faulty("nolocks"), ""),
        ("ncks -O -v v 0.nc t.nc", String::new(), "--atomic"),
    ]
}

#[test]
fn variables_that_are_appended_at_once_are_all_kept() {
    let dir = inputs();
    for (make, before, flag) in settings().into_iter().chain([("rm t.nc", String::new(), "")]) {
        dir.ok(make);
        at_once(&dir, &format!("{before} ncks -A -h {flag} -v w$i $i.nc t.nc"));
        for index in 0..COMMANDS {
            assert_eq!(dir.values("t.nc", &format!("w{index}")), [index as f64; 500], "{make}");
        }
    }
}

#[test]
fn records_that_are_appended_at_once_lie_under_their_times() {
    let dir = inputs();
    for (make, before, flag) in settings() {
        dir.ok(make);
        at_once(&dir, &format!("{before} ncrcat --rec_apn {flag} -v v $i.nc t.nc"));
        let mut times = dir.values("t.nc", "time");
        assert!(dir.values("t.nc", "v").into_iter().eq(times.iter().flat_map(|&time| [time; 500])));
        times.sort_by(f64::total_cmp);
        assert!(times.into_iter().eq([0].into_iter().chain(0..COMMANDS).map(|time| time as f64)));
    }
}

#[test]
fn every_command_that_reads_a_file_to_change_it_takes_its_turn() {
    let dir = inputs();
    dir.ok("ln -s t.nc alias.nc");
    for command in [
        "ncap2 -O -s v+=1 t.nc t.nc",
        "ncap2 -s v+=1 t.nc",
        "ncap2 -O -s v+=1 alias.nc ./t.nc",
        "ncbo -O -y add -v v t.nc 1.nc t.nc",
    ] {
        dir.ok("cp 0.nc t.nc");
        at_once(&dir, command);
        assert_eq!(dir.values("t.nc", "v"), [COMMANDS as f64; 500], "{command}");
    }
    at_once(&dir, "ncatted -h -a a$i,v,c,i,$i t.nc");
    at_once(&dir, "ncrename -h -a v@a$i,b$i t.nc");
    assert_eq!(dir.dump("-h", "t.nc").matches("v:b").count(), COMMANDS);
}

#[test]
fn scripts_take_turns_too() {
    let dir = inputs();
    dir.write("script", "ncks -v v $1.nc own$1.nc; ncrcat --rec_apn own$1.nc t.nc; ncks -A -v w$1 $1.nc t.nc; ncap2 -O -s v+=1 t.nc t.nc; rm own$1.nc");
    dir.write("first", "ncks -A -v w$1 $1.nc new.nc");
    dir.ok("ncks -v v 0.nc t.nc");
    at_once(&dir, "ncrun --strict -e script $i");
    assert_eq!(dir.values("t.nc", "v")[0], COMMANDS as f64);
    assert_eq!(dir.values("t.nc", "time").len(), 1 + COMMANDS);
    at_once(&dir, "ncrun --strict -e first $i");
    for file in ["t.nc", "new.nc"] {
        assert_eq!(dir.dump("-h", file).matches("double w").count(), COMMANDS);
    }
}

/// Leaves the lock of a killed edit, and returns its name.
fn kill_an_edit(dir: &Dir) -> String {
    dir.ok("cp 0.nc t.nc");
    dir.run(&format!("{} ncatted -a note,v,c,c,text t.nc", faulty("kill:2")));
    dir.listing().into_iter().find(|name| name.ends_with(".lock")).unwrap()
}

#[test]
fn the_lock_of_another_machine_holds_until_it_falls_silent() {
    let dir = inputs();
    let lock = kill_an_edit(&dir);
    // Where each machine keeps its `flock`s to itself, only the file tells of the holder.
    dir.write(&lock, "process 1 on another\nflock\n");
    assert_eq!(dir.run("timeout 2 ncks -A -v w1 1.nc t.nc").status, Some(124));
    dir.ok(&format!("cmp 0.nc t.nc; touch -d '2 minutes ago' {lock}; rm -f .ncops-*.tmp"));
    at_once(&dir, "ncks -A -v w$i $i.nc t.nc");
    assert_eq!(dir.dump("-h", "t.nc").matches("double w").count(), COMMANDS);
}

#[test]
fn readers_see_whole_records_while_others_are_appended() {
    let dir = inputs();
    dir.ok("ncks -4 -v v 0.nc t.nc; ln t.nc link.nc
        for i in $(seq 15); do ncrcat --rec_apn -v v $i.nc t.nc; done & appends=$!
        for i in $(seq 15); do ncwa -O -a x -v v t.nc mean$i.nc; done; wait $appends");
    for file in (1..16).map(|index| format!("mean{index}.nc")) {
        assert_eq!(dir.values(&file, "v"), dir.values(&file, "time"));
    }
}
