//! The `ncrcat` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncrcat, "ncrcat")
}
