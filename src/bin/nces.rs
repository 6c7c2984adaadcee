//! The `nces` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(nces, "nces")
}
