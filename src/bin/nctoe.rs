//! The `nctoe` command: `toe` under a name that ncurses does not have.

fn main() -> std::process::ExitCode {
    ncops::run_command!(toe, "nctoe")
}
