//! The `ncrename` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncrename, "ncrename")
}
