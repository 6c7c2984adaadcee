//! Seeded random scripts, dense in re-used names, leave the files and the output that bash does.

use crate::harness::Job;

const NAMES: [&str; 7] = ["a.nc", "b.nc", "t.nc", "u.nc", "./t.nc", "d/t.nc", "d/../u.nc"];

/// With `set -e` a failure ends the script. Otherwise every status is examined, so that a failure
/// leaves later commands the old file, as under bash.
pub fn script(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let fatal = !seed.is_multiple_of(3);
    let mut text = String::from(if fatal { "set -e\n" } else { "" });
    text += "mkdir d; cp a.nc t.nc; ncks -h b.nc u.nc; ncks -h a.nc d/t.nc\n";
    for line in 0..12 {
        let [x, y, z] = [(); 3].map(|()| NAMES[random.usize(..NAMES.len())]);
        let command = match random.u8(..16) {
            0 | 1 => format!("ncks -h -O -d x,0,2 {x} {y}"),
            2 | 3 => format!("ncbo -h -O --op_typ=add {x} {y} {z}"),
            4 => format!("nces -h -O {x} *.nc {z}"),
            5 | 6 => format!("ncatted -h -a line{line},global,o,i,$i {x}"),
            7 => format!("ncks -h -A -v v {x} {y}"),
            8 => format!("cp {x} kept{line}_$i.nc"),
            9 => format!("mv {x} moved; ncpdq -h -a -x moved {x}; rm moved"),
            10 => format!("rm {x}; ncks -h -O {y} {x}"),
            11 => format!("ncks -H -C -s '%g ' -v v {x} >> log"),
            12 => format!("echo *.nc d/* $(ncks -H -C -s '%g ' -v w {x})"),
            13 => format!("if [ -f {x} ]; then ncks -H -C -s '%g ' -v v {x}; fi"),
            14 => format!("mv {x} {y}; cp {y} {x}"),
            _ => format!("cksum {x}"),
        };
        let examined = |command: &str| format!("{command}; echo $?");
        let command = match (fatal, command.starts_with("if")) {
            (true, _) if random.u8(..8) == 0 => format!("{{ {command}; }} || echo failed"),
            (false, false) => command.split("; ").map(examined).collect::<Vec<_>>().join("; "),
            _ => command,
        };
        // Within `||` only the last command's status is examined.
        let command = if command.starts_with('{') {
            command
                .replace("; ", " && ")
                .replace(" && }", "; }")
                .replace(" && then", "; then")
                .replace(" && fi", "; fi")
        } else {
            command
        };
        text += &format!("for i in {{1..{}}}; do {command}; done\n", random.u8(1..3));
    }
    text
}

#[test]
fn random_scripts_do_what_bash_does() {
    let seeds = std::env::var("NCRUN_SEEDS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let flags = ["-t 4", "-t 1", "-t 3", "-t 8 --memory 48M"][seed as usize % 4];
        // Under a limit on files, every intermediate goes to disk.
        let limit = if seed % 4 == 2 { "ulimit -f 9000\n" } else { "" };
        Job::new(&format!("{limit}{}", script(seed))).agrees_with_bash(&format!("ncrun {flags}"));
    }
}
