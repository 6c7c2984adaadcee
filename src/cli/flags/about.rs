//! The flags with which every command describes itself.

use anyhow::{Result, anyhow};

use crate::cli::commands::{NCO, ncap2};
use crate::cli::{Args, Command, Flag, Invocation, Section, grammar, manual};
use crate::expression;

/// The release of NCO whose behaviour ncops follows.
const NCO_VERSION: &str = "5.3.6";

const HELP: Flag = Flag::nco("--help --hlp", "Print this help");
const TOOL_HELP: Flag = Flag::ours("-h --help", "Print this help");
const VERSION: Flag = Flag::nco("-r --version --vrs --revision", "Print the version");
const TOOL_VERSION: Flag = Flag::ours("--version", "Print the version");
const GENERATE: Flag = Flag::ours(
    "--generate",
    "Print the man page (`man`) or completions for `bash`, `zsh` or `fish`",
)
.value("WHAT");

pub const OPERATOR: Section = Section { heading: "About", flags: &[HELP, VERSION, GENERATE] };
pub const TOOL: Section = Section { heading: "About", flags: &[TOOL_HELP, TOOL_VERSION, GENERATE] };

/// The text that one of these flags asks for.
pub fn answer(command: &Command, args: &Args) -> Result<Option<Invocation>> {
    let name = args.name;
    let text = match args.text(&GENERATE)? {
        _ if args.has(&HELP) || args.has(&TOOL_HELP) => grammar::help(command, name),
        _ if args.has(&VERSION) || args.has(&TOOL_VERSION) => {
            return Ok(Some(version(command, name)));
        }
        _ if args.has(&ncap2::FUNCTIONS) => expression::function_list(),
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
