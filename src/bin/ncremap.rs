//! The `ncremap` command.

fn main() -> std::process::ExitCode {
    ncops::cli::main(&ncops::cli::commands::ncremap::COMMAND, "ncremap")
}
