//! The `ncclimo` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncclimo, "ncclimo")
}
