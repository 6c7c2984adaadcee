//! The `ncra` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncra, "ncra")
}
