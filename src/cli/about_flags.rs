//! The flags with which every command describes itself.

use crate::cli::{Flag, Section};

const ABOUT_HELP: &str = "Print the common options; `=all` prints every one";

pub const HELP: Flag = Flag::nco("--help --hlp", ABOUT_HELP).optional_value("all");

pub const TOOL_HELP: Flag = Flag::ours("-h --help", ABOUT_HELP).optional_value("all");

pub const VERSION: Flag = Flag::nco("-r --version --vrs --revision", "Print the version");

pub const TOOL_VERSION: Flag = Flag::ours("--version", "Print the version");

pub const GENERATE: Flag = Flag::ours(
    "--generate",
    "Print the man page (`man`) or completions for `bash`, `zsh` or `fish`",
)
.value("WHAT");

pub const OPERATOR: Section = Section { heading: "About", flags: &[HELP, VERSION, GENERATE] };

/// For ncremap and ncclimo, in which `-r` means something else.
pub const WORKFLOW: Section = Section {
    heading: "About",
    flags: &[HELP, VERSION.spelt("--version --vrs --config --configuration --cnf"), GENERATE],
};

pub const TOOL: Section = Section { heading: "About", flags: &[TOOL_HELP, TOOL_VERSION, GENERATE] };

pub const FUNCTIONS: Flag = Flag::nco("-f --fnc_tbl --prn_fnc_tbl", "List the functions");
