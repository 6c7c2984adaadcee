//! Answers the flags with which a command describes itself.

use anyhow::{Result, anyhow};

use super::about_flags::{FUNCTIONS, GENERATE, HELP, TOOL_HELP, TOOL_VERSION, VERSION};
use crate::cli::{Args, Command, Invocation, grammar, manual, short_help};
use crate::expression;
use crate::ops::request::NCO_VERSION;

/// The commands that stand in for NCO's.
pub const NCO: &[&str] = &[
    "ncap2", "ncatted", "ncbo", "ncecat", "nces", "ncflint", "ncks", "ncpdq", "ncra", "ncrcat",
    "ncrename", "ncwa",
];

/// The text that one of these flags asks for.
pub fn answer(command: &Command, args: &Args) -> Result<Option<Invocation>> {
    let name = args.name;
    let help = if args.has(&HELP) { &HELP } else { &TOOL_HELP };
    let wants_all = args.choice(help, &[("", false), ("all", true)])?;
    let text = match args.text(&GENERATE)? {
        _ if wants_all == Some(true) => grammar::help(command, name),
        _ if wants_all == Some(false) => short_help::page(command, name),
        _ if args.has(&VERSION) || args.has(&TOOL_VERSION) => {
            return Ok(Some(version(command, name)));
        }
        _ if args.has(&FUNCTIONS) => expression::function_list(),
        Some("man") => manual::man_page(command, name)?,
        Some(shell) => {
            let shell = shell
                .parse()
                .map_err(|_| anyhow!("--generate {shell}: expected man, bash, zsh or fish"))?;
            manual::completions(command, name, shell)?
        }
        None => return Ok(None),
    };
    Ok(Some(Invocation::Message { stderr: String::new(), stdout: text }))
}

/// Programs that drive NCO, such as pynco, look for its version on standard error.
fn version(command: &Command, name: &str) -> Invocation {
    let own = env!("CARGO_PKG_VERSION");
    let stdout = format!("{name} (ncops) version {own}\n");
    if !NCO.contains(&command.name()) {
        return Invocation::Message { stderr: String::new(), stdout };
    }
    let stderr = format!(
        "NCO netCDF Operators version {NCO_VERSION} is followed by this program, which is ncops\n"
    );
    Invocation::Message { stderr, stdout }
}
