//! The `ncpdq` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(ncpdq, "ncpdq")
}
