//! The `ncserve` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncserve, "ncserve")
}
