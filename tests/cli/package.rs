//! The wheel, made of the library under test and installed by pip.

use crate::support::{Dir, binaries};

#[test]
fn the_wheel_runs_with_nothing_else_on_the_path_and_spares_the_toe_of_ncurses() {
    let (dir, root) = (Dir::new(), env!("CARGO_MANIFEST_DIR"));
    let core = binaries().join("deps/libncops.so");
    // These need the compiler, which the tests' own environment hides.
    let pack = r#""$0/scripts/lay-out" "$1" tree; "$0/scripts/wheel" tree "linux_$(uname -m)" ."#;
    let mut packing = std::process::Command::new("bash");
    let packed =
        packing.args(["-ec", pack, root]).arg(core).current_dir(dir.path("")).output().unwrap();
    assert!(packed.status.success(), "{}", String::from_utf8_lossy(&packed.stderr));
    dir.ok("rm -r tree; python3 -m venv env; printf '#!/bin/sh\necho ncurses' > env/bin/toe
            chmod +x env/bin/toe; env/bin/pip install -q --no-index ncops-*.whl");
    for source in std::fs::read_dir(format!("{root}/src/bin")).unwrap() {
        let name = source.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        if name != "toe" {
            let version = dir.ok(&format!("env/bin/{name} --version")).stdout;
            assert!(version.starts_with(&format!("{name} (ncops)")), "{version}");
            assert!(dir.path(&format!("env/share/man/man1/{name}.1")).is_file());
            assert!(dir.path(&format!("env/bin/{name}")).metadata().unwrap().len() < 100_000);
        }
    }
    let cdl = "dimensions: x = 2; variables: float v(x); data: v = 1, 2;";
    dir.ncgen("in.nc", "nc4", cdl);
    dir.write("s.sh", "alias a=b; toe --version; env toe --version");
    let run = |script: &str| dir.run(&format!("PATH=$PWD/env/bin; {script}"));
    assert_eq!(run("ncwa in.nc out.nc; ncks -H -C -v v -s %g out.nc").stdout.trim(), "1.5");
    assert_eq!(run("ncks absent.nc").status, Some(1));
    // The output must not take the place of a closed standard stream.
    assert_eq!(
        run("ncks -3 -h --cost in.nc closed.nc 2>&- <&-; ncks -3 -h in.nc open.nc").status,
        Some(0)
    );
    dir.ok("cmp closed.nc open.nc");
    assert_eq!(run("toe").stdout, "ncurses\n");
    assert_eq!(run("PATH=$PATH:/usr/bin ncrun s.sh").stdout.matches("toe (ncops)").count(), 2);
}
