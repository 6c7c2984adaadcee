//! The `ncwa` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncwa, "ncwa")
}
