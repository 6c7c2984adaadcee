//! The `toe` command.

fn main() -> std::process::ExitCode {
    ncops::run_command!(toe, "toe")
}
