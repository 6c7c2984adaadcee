//! The `ncclimo` command.

fn main() -> std::process::ExitCode {
    ncops::cli::main(&ncops::cli::commands::ncclimo::COMMAND, "ncclimo")
}
