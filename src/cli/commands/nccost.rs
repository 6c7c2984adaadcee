//! nccost: measure this machine for the cost model.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use crate::calibrate::calibrate;
use crate::cli::{Args, Command, CommandKind};
use crate::cost::Profile;
use crate::io::Files;

pub const COMMAND: Command = Command {
    names: &["nccost"],
    about: "Measure this machine for the cost model",
    description: "`nccost calibrate` times the kernels, the codecs, opening files and the disk that \
        holds DIR (by default the current directory), and saves the speeds in the user's \
        configuration directory, where --dry-run and --cost find them. It takes under 20 seconds, \
        needs 1 GB free in DIR, and should have the machine to itself. `nccost show` prints the \
        speeds in use, in nanoseconds.",
    usage: "calibrate [DIR] | show",
    common: "--version",
    examples: &[
        ("Measure, with the disk that holds the data", "nccost calibrate /scratch/run42"),
        ("See the speeds that predictions use", "nccost show"),
    ],
    flags: &[],
    kind: CommandKind::Tool { run, passes_arguments_on: false },
};

fn run(args: &Args) -> Result<ExitCode> {
    let text = match &args.operands()[..] {
        [action] if action == "show" => describe(&Profile::load()?)?,
        [action] if action == "calibrate" => measure(Path::new("."))?,
        [action, directory] if action == "calibrate" => measure(Path::new(directory))?,
        _ => bail!("expected `nccost calibrate [DIR]` or `nccost show`"),
    };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn describe(profile: &Profile) -> Result<String> {
    Ok(serde_json::to_string_pretty(profile)? + "\n")
}

fn measure(directory: &Path) -> Result<String> {
    let path = Profile::path()?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    Files::default().write_whole(&path, describe(&calibrate(directory)?)?.as_bytes())?;
    Ok(format!("saved {}\n", path.display()))
}
