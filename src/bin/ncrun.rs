//! The `ncrun` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncrun, "ncrun")
}
