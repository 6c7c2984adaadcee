//! The `ncbo` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncbo, "ncbo")
}
