//! The `ncatted` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncatted, "ncatted")
}
