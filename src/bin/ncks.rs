//! The `ncks` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncks, "ncks")
}
