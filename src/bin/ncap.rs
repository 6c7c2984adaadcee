//! The `ncap` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncap2, "ncap")
}
