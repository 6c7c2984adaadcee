//! The `ncecat` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncecat, "ncecat")
}
