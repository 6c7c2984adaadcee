//! The `ncge` command.

fn main() -> std::process::ExitCode {
    ncops::cli::main(&ncops::cli::commands::nces::COMMAND, "ncge")
}
