//! The same binaries under a real mpirun.

#[path = "../support/mod.rs"]
mod support;

use support::{Dir, faulty};

const MPIRUN: &str = "mpirun --oversubscribe";

/// `a.nc` and `b.nc` are classic and `z.nc` is compressed; `big` takes several tasks.
fn inputs() -> Dir {
    let dir = Dir::new();
    dir.python(
        r#"
import netCDF4, numpy as np
for seed, (name, kind) in enumerate([("a", "NETCDF3_64BIT_OFFSET"), ("b", "NETCDF3_64BIT_OFFSET"), ("z", "NETCDF4")]):
    with netCDF4.Dataset(f"{name}.nc", "w", format=kind) as nc:
        for dim, size in [("time", None), ("lat", 160), ("lon", 400)]:
            nc.createDimension(dim, size)
        nc.createVariable("time", "f8", "time")[:] = np.arange(18) + 18 * seed
        nc.createVariable("gw", "f8", "lat")[:] = np.linspace(0.1, 1, 160)
        nc.createVariable("count", "i2", "time")[:] = 30000
        storage = dict(zlib=True, complevel=1, chunksizes=(2, 80, 400)) if name == "z" else {}
        big = nc.createVariable("big", "f8", ("time", "lat", "lon"), **storage)
        big[:] = np.random.default_rng(seed).normal(280, 10, (18, 160, 400))
        big[17, 159, 399] = np.nan
        if name == "z":
            nc.createVariable("site", str, "lat")[:] = np.array([f"s{i}" for i in range(160)], object)
"#,
    );
    dir
}

fn assert_same_bits(dir: &Dir, ranks: usize, command: &str) {
    assert_same_bits_under(dir, &format!("{MPIRUN} -n {ranks}"), command);
}

/// Compares through libnetcdf, since HDF5 places chunks in the order in which they come.
fn assert_same_bits_under(dir: &Dir, launcher: &str, command: &str) {
    let serial = dir.ok(&format!("{command} -O -h -t 1 -o serial.nc"));
    let parallel = dir.ok(&format!("{launcher} {command} -O -h -o ranks.nc"));
    assert_eq!(parallel.stderr, serial.stderr, "{command}");
    assert_eq!(dir.dump("-hs", "ranks.nc"), dir.dump("-hs", "serial.nc"), "{command}");
    let bits = |file, variable: &str| {
        dir.values(file, variable).into_iter().map(f64::to_bits).collect::<Vec<_>>()
    };
    for variable in dir.open("serial.nc").variables().map(|variable| variable.name()) {
        assert!(
            variable == "site" || bits("ranks.nc", &variable) == bits("serial.nc", &variable),
            "{command}: {variable}"
        );
    }
}

#[test]
fn ranks_give_the_bits_of_a_serial_run() {
    let dir = inputs();
    for (ranks, command) in [
        (3, "ncwa -w gw -v big a.nc"),
        (2, "ncwa -y var -a time,lat z.nc"),
        (2, "ncbo a.nc b.nc"),
        (3, "ncra -y ttl a.nc b.nc"),
        (2, "ncks -4 -L 1 -d time,0,3 a.nc"),
        (2, "ncrcat z.nc"),
        (2, "ncpdq -d time,0,3 a.nc"),
        (2, "ncap2 -v -s 'm=big(0:3,:,:).avg($time);d=big(0,:,:)-m' a.nc"),
        (6, "ncwa -v gw a.nc"),
    ] {
        assert_same_bits(&dir, ranks, command);
    }
    dir.ok(&format!("{MPIRUN} -n 3 ncks -h --no_abc z.nc copy.nc"));
    assert_eq!(dir.dump("-v site", "copy.nc"), dir.dump("-v site", "z.nc"));
}

#[test]
fn each_rank_reads_and_writes_only_its_share() {
    let dir = inputs();
    // A child's counts pass to the shell that waits for it.
    dir.write("counted", "\"$@\"\ncat /proc/$$/io > io$OMPI_COMM_WORLD_RANK\n");
    dir.ok(&format!("{MPIRUN} -n 2 bash -e counted ncbo --collective=on -v big a.nc b.nc out.nc"));
    let size = dir.path("a.nc").metadata().unwrap().len() as f64;
    for (name, whole) in [("rchar: ", 2.0 * size), ("wchar: ", size)] {
        let shares = [0, 1].map(|rank| {
            let counts = std::fs::read_to_string(dir.path(&format!("io{rank}"))).unwrap();
            let count = counts.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            count.parse::<f64>().unwrap() / whole
        });
        // A slow rank is relieved of up to half of its share.
        assert!(shares.iter().all(|&share| share > 0.2), "{name}{shares:?}");
        assert!((0.95..1.25).contains(&(shares[0] + shares[1])), "{name}{shares:?}");
    }
}

#[test]
fn each_rank_stores_the_chunks_that_it_compresses() {
    let dir = inputs();
    dir.write("counted", "\"$@\"\ngrep wchar /proc/$$/io > io$OMPI_COMM_WORLD_RANK\n");
    let command = "ncks --collective=on -t 2 -4 -L 1 --cnk_dmn lat,40 -v big a.nc out.nc";
    dir.ok(&format!("{MPIRUN} -n 2 bash -e counted {command}"));
    let size = dir.path("out.nc").metadata().unwrap().len() as f64;
    let shares = [0, 1].map(|rank| {
        let count = std::fs::read_to_string(dir.path(&format!("io{rank}"))).unwrap();
        count["wchar: ".len()..].trim().parse::<f64>().unwrap() / size
    });
    assert!(shares.iter().all(|share| (0.2..0.85).contains(share)), "{shares:?}");
    let bits = |file| dir.values(file, "big").into_iter().map(f64::to_bits).collect::<Vec<_>>();
    assert!(bits("out.nc") == bits("a.nc"));
}

#[test]
fn many_runs_of_tasks_change_no_bit() {
    let dir = inputs();
    let series = "a.nc b.nc ".repeat(10);
    dir.ok(&format!("ncra -O -h -t 1 -v big {series} serial.nc"));
    for (ranks, threads) in [(2, 1), (3, 2)] {
        dir.ok(&format!("{MPIRUN} -n {ranks} ncra -O -h -t {threads} -v big {series} ranks.nc"));
        dir.ok("cmp serial.nc ranks.nc");
    }
}

#[test]
fn lists_messages_and_printing_happen_once() {
    let dir = inputs();
    dir.ok("ncra -h -v gw,count a.nc b.nc serial.nc");
    dir.ok(&format!(
        "printf 'a.nc\\nb.nc\\n' | {MPIRUN} -n 3 ncra -h -H -v gw,count -o 'out:1.nc'"
    ));
    assert_eq!(dir.dump("", "./out:1.nc"), dir.dump("", "serial.nc"));
    let printed = dir.ok(&format!("{MPIRUN} -n 3 ncks -v time a.nc")).stdout;
    assert_eq!(printed, dir.ok("ncks -v time a.nc").stdout);
    let predicted = dir.ok(&format!("{MPIRUN} -n 3 ncwa --dry-run=json a.nc out.nc")).stdout;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&predicted).unwrap()["ranks"], 3);
    let failed = dir.run(&format!("{MPIRUN} -n 3 ncwa -v bgi a.nc out.nc"));
    assert_ne!(failed.status, Some(0));
    assert_eq!(failed.stderr.matches("did you mean big").count(), 1, "{}", failed.stderr);
}

#[test]
fn an_error_on_one_rank_ends_the_job_with_its_cause() {
    let dir = inputs();
    // A chunk in the last rank's first run no longer inflates.
    let mut bytes = std::fs::read(dir.path("z.nc")).unwrap();
    let damaged = bytes.len() * 3 / 4;
    bytes[damaged..damaged + 2000].fill(0xff);
    dir.write("z.nc", bytes);
    dir.write("out.nc", "old");
    let before = dir.listing();
    dir.refuses(
        &format!("timeout 120 {MPIRUN} -n 3 ncwa -O -v big z.nc out.nc"),
        &["rank 2", "z.nc", "big"],
    );
    assert_eq!(
        (dir.listing(), std::fs::read(dir.path("out.nc")).unwrap()),
        (before, b"old".to_vec())
    );
}

#[test]
fn a_death_on_any_rank_leaves_no_output_and_no_hang() {
    let dir = inputs();
    let before = dir.listing();
    for victim in 0..2 {
        // A thousand passes over one file: long enough to be killed in.
        let script = format!(
            r#"{MPIRUN} -n 2 ncea -v big $(yes a.nc | head -1000) out.nc & launcher=$!
            until compgen -G ".ncops-*" > /dev/null; do kill -0 $launcher; sleep 0.05; done
            sleep 0.5
            for rank in $(pgrep -P $launcher); do
                if grep -qz '^OMPI_COMM_WORLD_RANK={victim}$' /proc/$rank/environ; then kill -KILL $rank; fi
            done
            wait $launcher"#
        );
        let outcome = dir.run(&script);
        assert_eq!(outcome.status, Some(137), "{}", outcome.stderr);
        assert!(outcome.stderr.contains("signal 9"), "{}", outcome.stderr);
        assert_eq!(dir.listing(), before);
    }
}

#[test]
fn ranks_with_their_own_commands_stay_independent() {
    let dir = inputs();
    let command = "ncks -h -v time -d time,$OMPI_COMM_WORLD_RANK a.nc";
    dir.write("script", format!("{command} script$OMPI_COMM_WORLD_RANK.nc\ntrue\n"));
    dir.ok(&format!("{MPIRUN} -n 2 bash -e script"));
    dir.ok(&format!("{MPIRUN} -n 2 bash -c 'exec {command} exec$OMPI_COMM_WORLD_RANK.nc'"));
    for (file, time) in
        [("script0.nc", 0.0), ("script1.nc", 1.0), ("exec0.nc", 0.0), ("exec1.nc", 1.0)]
    {
        assert_eq!(dir.values(file, "time"), [time]);
    }
}

#[test]
fn ranks_hidden_by_a_wrapper_are_told_the_flag() {
    let dir = inputs();
    dir.write("wrapper", "\"$@\"\ntrue\n");
    dir.refuses(
        &format!("{MPIRUN} -n 2 bash -e wrapper ncwa -O -v gw a.nc out.nc"),
        &["--collective=on", "out.nc"],
    );
}

#[test]
fn a_launcher_without_a_usable_library_is_refused() {
    let (dir, command) = (inputs(), "ncwa -v gw a.nc out.nc");
    for (library, cause) in [("absent.so", "absent.so"), ("libm.so.6", "MPI_Get_library_version")] {
        for launcher in [&format!("{MPIRUN} -n 2"), "PALS_RANKID=1", "PMIX_RANK=1"] {
            dir.refuses(
                &format!("NCOPS_MPI_LIBRARY={library} {launcher} {command}; true"),
                &["no MPI library", cause, "--collective=off"],
            );
        }
    }
    dir.refuses(
        &format!("NCOPS_MPI_LIBRARY=libmpich.so.12 {MPIRUN} -n 2 {command}"),
        &["do not work together"],
    );
    assert!(!dir.path("out.nc").exists());
    dir.ok(&format!("NCOPS_MPI_LIBRARY=absent.so {MPIRUN} -n 1 {command}"));
}

#[test]
fn the_same_binaries_run_under_mpich() {
    let dir = inputs();
    for command in ["ncwa -w gw -v big a.nc", "ncbo a.nc b.nc", "ncks -4 -L 1 -d time,0,3 a.nc"] {
        assert_same_bits_under(&dir, "mpirun.mpich -n 3", command);
    }
    assert_eq!(
        dir.ok("mpirun.mpich -n 2 ncks -m -v gw a.nc").stdout.matches("double gw").count(),
        1
    );
    dir.write(
        "script",
        "for i in 0 1 2; do ncks -v time -d time,$i a.nc $i.nc; done; ncrcat [012].nc all.nc",
    );
    dir.ok("mpirun.mpich -n 2 ncrun script");
    assert_eq!(dir.values("all.nc", "time"), [0.0, 1.0, 2.0]);
}

#[test]
fn launchers_that_give_no_size_still_make_a_team() {
    let dir = inputs();
    let unnamed = "env -u OMPI_COMM_WORLD_RANK -u OMPI_COMM_WORLD_SIZE";
    dir.write("wrapper", "\"$@\"\ntrue\n");
    dir.write("pals", format!("exec {unnamed} PALS_RANKID=$PMIX_RANK \"$@\""));
    let wrapped = format!("{unnamed} bash wrapper");
    for (ranks, between, flag) in
        [(2, unnamed, ""), (1, unnamed, ""), (2, "bash pals", ""), (2, &wrapped, "--collective=on")]
    {
        let command = format!("{MPIRUN} -n {ranks} {between} ncks {flag} -m -v gw a.nc");
        assert_eq!(dir.ok(&command).stdout.matches("double gw").count(), 1, "{command}");
    }
    assert_eq!(dir.ok("ncks --collective=on -m -v gw a.nc").stdout.matches("double gw").count(), 1);
}

#[test]
fn a_quota_on_any_rank_keeps_the_old_output() {
    let dir = inputs();
    dir.write("out.nc", "old");
    let (command, quota) = ("ncbo -O a.nc b.nc out.nc", faulty("quota"));
    for (first, second) in [(&*quota, ""), ("", &quota)] {
        let ranks = format!("-n 1 {first} {command} : -n 1 {second} {command}");
        dir.refuses(&format!("{MPIRUN} {ranks}"), &["quota"]);
        assert_eq!(std::fs::read(dir.path("out.nc")).unwrap(), b"old");
    }
}

#[test]
fn ranks_append_to_one_file_in_place() {
    let dir = inputs();
    dir.ok("ncks -4 --fix_rec_dmn time --cnk_plc uck -v gw z.nc t.nc; ln t.nc link.nc");
    dir.ok(&format!("{MPIRUN} -n 2 ncks -A -C --fix_rec_dmn time -v big a.nc t.nc"));
    dir.ok(&format!("{MPIRUN} -n 2 ncrcat --rec_apn -v big b.nc z.nc"));
    let bits = |file| dir.values(file, "big").into_iter().map(f64::to_bits);
    assert!(bits("link.nc").eq(bits("a.nc")));
    assert!(bits("z.nc").skip(18 * 160 * 400).eq(bits("b.nc")));
}

/// Starts itself again as two ranks.
#[test]
fn a_message_of_more_than_two_gibibytes_arrives_whole() {
    const LENGTHS: [usize; 3] = [(2 << 30) + 5, 1 << 30, 0];
    if ncops::exec::Launch::detect().is_none() {
        let test = std::env::current_exe().unwrap();
        let outcome = Dir::new().ok(&format!("{MPIRUN} -n 2 {} two_gibibytes", test.display()));
        return assert_eq!(outcome.stdout.matches("1 passed").count(), 2);
    }
    let team = ncops::exec::Team::join(ncops::exec::MpiLibrary::find().unwrap()).unwrap();
    for len in LENGTHS {
        let marks = (0..len).step_by(1_000_003).chain(len.checked_sub(1));
        if team.leads() {
            let message = team.receive().1;
            assert!(
                message.len() == len && marks.into_iter().all(|at| message[at] == at as u8 | 1)
            );
        } else {
            let mut message = vec![0; len];
            marks.for_each(|at| message[at] = at as u8 | 1);
            team.send(0, message);
        }
    }
}

#[test]
fn tables_and_pieces_are_those_of_one_process() {
    let dir = inputs();
    for (launcher, name) in [(String::new(), "serial"), (format!("{MPIRUN} -n 2"), "ranks")] {
        dir.ok(&format!(
            "{launcher} ncks -h -3 -v big -d time,0,2 --split time z.nc {name}{{}}.nc
             {launcher} ncks --csv -v big,site -d lon,399 z.nc > {name}.csv"
        ));
    }
    dir.ok("for end in 36.nc 37.nc 38.nc .csv; do cmp serial$end ranks$end; done");
    assert_eq!(dir.ok("tail -n 1 ranks.csv").stdout, "53.0,s159,399,\n");
}
