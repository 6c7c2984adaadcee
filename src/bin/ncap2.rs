//! The `ncap2` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncap2, "ncap2")
}
