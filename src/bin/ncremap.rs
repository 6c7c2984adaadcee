//! The `ncremap` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncremap, "ncremap")
}
