//! The `ncflint` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncflint, "ncflint")
}
