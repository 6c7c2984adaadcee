//! The `ncdiff` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncbo, "ncdiff")
}
