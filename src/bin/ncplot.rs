//! The `ncplot` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncplot, "ncplot")
}
