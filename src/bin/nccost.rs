//! The `nccost` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(nccost, "nccost")
}
