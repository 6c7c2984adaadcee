//! The generated pages are current. `NCOPS_UPDATE=1 cargo test --test cli pages` rewrites them.

use std::path::Path;

use ncops::cli::commands::ALL;
use ncops::cli::{FlagOrigin, FlagStatus, manual, options_table};

use crate::support::Dir;

fn read(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap_or_default()
}

fn keep_current(name: &str, text: &str) {
    if std::env::var_os("NCOPS_UPDATE").is_some() {
        std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(name), text).unwrap();
    }
    assert!(
        read(name) == text,
        "{name} is out of date: run NCOPS_UPDATE=1 cargo test --test cli pages"
    );
}

#[test]
fn man_pages_are_current() {
    for command in ALL {
        keep_current(
            &format!("man/{}.1", command.name()),
            &manual::man_page(command, command.name()).unwrap(),
        );
        for alias in &command.names[1..] {
            keep_current(&format!("man/{alias}.1"), &format!(".so man1/{}.1\n", command.name()));
        }
    }
}

#[test]
fn the_table_of_options_is_current() {
    let heading = "## Options that ncops adds\n";
    let page = read("docs/options.md");
    let prose = page.split_once(heading).unwrap().0;
    let [added, inherited] = [FlagOrigin::Ncops, FlagOrigin::Nco].map(options_table);
    keep_current(
        "docs/options.md",
        &format!("{prose}{heading}\n{added}\n## NCO's options\n\n{inherited}"),
    );
}

#[test]
fn help_shows_the_common_flags_and_two_examples_on_one_screen() {
    let dir = Dir::new();
    for command in ALL {
        let name = command.name();
        let help = dir.ok(&format!("{name} --help")).stdout;
        assert!(help.lines().count() <= 24, "{help}");
        assert!(help.lines().all(|line| line.chars().count() <= 100), "{help}");
        let listed: Vec<&str> = (help.lines().filter(|line| line.starts_with("  -")))
            .filter_map(|line| line.trim_start().split([' ', '[']).next())
            .collect();
        assert_eq!(listed.join(" "), command.common, "{name} lacks one of its common flags");
        for spelling in listed {
            assert_eq!(command.flag_spelt(spelling).unwrap().status, FlagStatus::Supported);
        }
        assert!(command.examples[..2].iter().all(|(_, line)| help.contains(line)), "{help}");
        assert!(help.contains(&format!("{name} --help=all")), "{help}");
    }
    assert_eq!(dir.ok("ncrun -h").stdout, dir.ok("ncrun --help script.sh").stdout);
    dir.refuses("ncks --help=most", &["--help most", "all"]);
}

#[test]
fn the_full_help_shows_every_flag_and_example() {
    let help = Dir::new().ok("ncks --help=all").stdout;
    for part in [
        "Usage: ncks [OPTIONS] in.nc [out.nc]",
        "-d, --dimension",
        "--dry-run",
        "ncks -A -v pr pr.nc all.nc",
        "--ram_all",
    ] {
        assert!(help.contains(part), "{part} is not in {help}");
    }
}

#[test]
fn bash_completes_a_flag() {
    let script = r#"source <(ncks --generate bash); COMP_WORDS=(ncks --overw); COMP_CWORD=1
        _ncks ncks --overw ncks; echo "${COMPREPLY[@]}""#;
    assert_eq!(Dir::new().ok(script).stdout, "--overwrite\n");
}

#[test]
fn other_shells_get_completions_too() {
    let dir = Dir::new();
    assert!(dir.ok("ncks --generate zsh").stdout.starts_with("#compdef ncks"));
    assert!(dir.ok("ncks --generate fish").stdout.contains("complete -c ncks -s O -l overwrite"));
    dir.refuses("ncks --generate tcsh", &["tcsh", "bash"]);
}
