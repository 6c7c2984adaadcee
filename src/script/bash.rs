//! Starts bash for what the interpreter cannot follow, with ncops's operators first on its path.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Context, Result};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

use super::syntax::Text;
use super::syntax::writing::{self, quoted};
use super::{OperatorParser, ScriptRequest};

/// Above the descriptors that scripts open by number, but for 99, 100 and 200.
const MIN_DESCRIPTOR: RawFd = 40;

/// Whether bash may run what cannot be followed.
pub enum BashFallback {
    /// These flags, and the other ranks, then do nothing.
    Allowed { unheeded: Vec<&'static str> },
    /// This flag promises something that bash would not keep.
    Barred(&'static str),
}

impl BashFallback {
    /// The end of the line that says why bash runs `what`.
    pub(super) fn notice(&self, what: &str) -> String {
        match self {
            BashFallback::Allowed { unheeded } if unheeded.is_empty() => {
                format!("bash runs {what}, with ncops on the path")
            }
            BashFallback::Allowed { unheeded } => {
                format!(
                    "bash runs {what}, with ncops on the path but without {}",
                    unheeded.join(" or ")
                )
            }
            BashFallback::Barred(flag) => format!("without {flag}, bash would run {what}"),
        }
    }

    pub(super) fn is_allowed(&self) -> bool {
        matches!(self, BashFallback::Allowed { .. })
    }
}

/// A bash that is ready to start.
pub struct Bash {
    pub(super) command: Command,
    /// The open files that its commands name by number.
    inherited: Inherited,
}

#[derive(Default)]
pub(super) struct Inherited(Vec<OwnedFd>);

impl Inherited {
    pub fn add(&mut self, file: impl AsFd) -> Result<RawFd> {
        let copy =
            fcntl_dupfd_cloexec(file, MIN_DESCRIPTOR).context("cannot pass a file to bash")?;
        let number = copy.as_raw_fd();
        self.0.push(copy);
        Ok(number)
    }

    /// The name under which bash finds a file that holds `text`.
    pub fn add_text(&mut self, text: &[u8]) -> Result<String> {
        Ok(format!("/dev/fd/{}", self.add(spool(|file| Ok(file.write_all(text)?))?)?))
    }
}

impl Bash {
    /// For the whole of a script, of which nothing has run.
    pub(super) fn for_script(
        request: &ScriptRequest,
        parser: &dyn OperatorParser,
        text: &Text,
    ) -> Result<Self> {
        let name = request.script.to_string_lossy();
        let mut inherited = Inherited::default();
        let mut setup = prelude(parser)?;
        setup += if request.xtrace { "set -x\n" } else { "" };
        let mut command = program();
        command.args(request.errexit.then_some("-e"));
        if text.is_as_saved {
            // Bash reads the file that BASH_ENV names before the script.
            let own = std::env::var("BASH_ENV").map_or("unset BASH_ENV".to_owned(), |file| {
                format!(
                    "BASH_ENV={}; if [ -r \"$BASH_ENV\" ]; then . \"$BASH_ENV\"; fi",
                    quoted(&file)
                )
            });
            command.env("BASH_ENV", inherited.add_text(format!("{own}\n{setup}").as_bytes())?);
            command.arg("--");
        } else {
            let setup = format!("{}={}\n{setup}", writing::source_variable(0), quoted(&name));
            let body = writing::relocated(&text.bytes, 0);
            command.args(["-c", &run_text(&mut inherited, &setup, &body)?]);
        }
        command.arg(&request.script).args(&request.arguments);
        command.env("PATH", search_path(std::env::var_os("PATH").as_deref())?);
        Ok(Self { command, inherited })
    }

    /// For `body`, after `setup`. The caller adds `$0`, the arguments and the environment.
    pub(super) fn for_text(
        parser: &dyn OperatorParser,
        mut inherited: Inherited,
        setup: &str,
        body: &str,
    ) -> Result<Self> {
        let mut command = program();
        command
            .args(["-c", &run_text(&mut inherited, &(prelude(parser)? + setup), body.as_bytes())?]);
        Ok(Self { command, inherited })
    }

    fn share(&self) -> std::io::Result<()> {
        Ok(self.inherited.0.iter().try_for_each(|file| fcntl_setfd(file, FdFlags::empty()))?)
    }

    pub(super) fn spawn(mut self) -> Result<Child> {
        self.share().and_then(|()| self.command.spawn()).context("cannot start bash")
    }

    /// Makes this process bash, so that signals, `$$` and the exit status are the script's own.
    /// It returns only if that fails.
    pub fn replace_process(mut self) -> anyhow::Error {
        let error = self.share().err().unwrap_or_else(|| self.command.exec());
        anyhow::Error::new(error).context("cannot start bash")
    }
}

/// Found by `ncrun`'s own path, since the script may have changed its one.
pub(super) fn program() -> Command {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path)
        .map(|directory| directory.join("bash"))
        .find(|bash| bash.is_absolute() && bash.is_file());
    let mut command = Command::new(found.unwrap_or_else(|| "/bin/bash".into()));
    command.arg0("bash").arg("--norc");
    command
}

/// The argument of `-c`. Both texts go through files, since an argument may hold only 128 kB.
fn run_text(inherited: &mut Inherited, setup: &str, body: &[u8]) -> Result<String> {
    let (body, setup) = (inherited.add_text(body)?, inherited.add_text(setup.as_bytes())?);
    Ok(format!("__ncrun_text=$(< {body}) && . {setup} || exit; eval \"$__ncrun_text\""))
}

/// The directories of ncops's programs. A package keeps `toe` in one apart, since the `toe` beside
/// the others may be that of ncurses.
fn homes() -> Result<Vec<PathBuf>> {
    let own = std::env::current_exe().context("cannot find the directory of ncops")?;
    let home = own.parent().unwrap_or(&own);
    let apart = home.with_file_name("lib/ncops/bin");
    Ok(apart.is_dir().then_some(apart).into_iter().chain([home.to_owned()]).collect())
}

/// Where the program of one of ncops's commands is.
pub(super) fn installed(name: &str) -> Result<PathBuf> {
    let mut places = homes()?.into_iter().map(|home| home.join(name));
    places.find(|place| place.exists()).with_context(|| format!("{name} is not installed"))
}

/// `path` with ncops first.
pub(super) fn search_path(path: Option<&OsStr>) -> Result<OsString> {
    let mut joined = std::env::join_paths(homes()?)?;
    joined.push(":");
    joined.push(path.unwrap_or("/usr/bin:/bin".as_ref()));
    Ok(joined)
}

/// Functions keep the operators ncops's after `module load nco`. They are not exported, and
/// `command -v` and `type` see through them.
fn prelude(parser: &dyn OperatorParser) -> Result<String> {
    let mut programs = std::collections::BTreeMap::new();
    for home in homes()?.into_iter().rev() {
        let entries = home.read_dir().with_context(|| format!("cannot list {}", home.display()))?;
        let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        programs
            .extend(names.filter(|name| parser.knows(name)).map(|it| (it.clone(), home.join(it))));
    }
    let names: Vec<_> = programs.keys().map(String::as_str).collect();
    let operators = programs.iter().map(|(name, program)| {
        (name.as_str(), format!("{} \"$@\"", quoted(&program.to_string_lossy())))
    });
    let plain = |builtin| format!("(unset -f {}; builtin {builtin} \"$@\")", names.join(" "));
    let command =
        format!("case ${{1-}} in -[vV]) {};; *) builtin command \"$@\";; esac", plain("command"));
    let functions = (operators.chain([("type", plain("type")), ("command", command)]))
        .chain(module_functions());
    let define =
        |(name, body)| format!("declare -F {name} > /dev/null || {name}() {{ {body}; }}\n");
    Ok(functions.map(define).collect())
}

/// The bodies of `module` and `ml`, for where the environment names Lmod or Environment Modules
/// but has lost their functions. Each program prints the shell commands that it wants run.
pub(super) fn module_functions() -> Vec<(&'static str, String)> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let evaluate = |program: &str, shell| format!("eval \"$({} {shell} \"$@\")\"", quoted(program));
    if let Some(lmod) = variable("LMOD_CMD") {
        let ml = Path::new(&lmod).with_file_name("ml_cmd");
        return vec![
            ("module", evaluate(&lmod, "bash")),
            ("ml", evaluate(&ml.to_string_lossy(), "")),
        ];
    }
    let installed = variable("MODULESHOME").and_then(|home| {
        let places =
            ["libexec/modulecmd.tcl", "bin/modulecmd"].map(|place| format!("{home}/{place}"));
        places.into_iter().find(|program| Path::new(program).is_file())
    });
    let functions = |program: String| {
        vec![("module", evaluate(&program, "bash")), ("ml", "module ml \"$@\"".to_owned())]
    };
    variable("MODULES_CMD").or(installed).map(functions).unwrap_or_default()
}

/// A nameless file with what `fill` writes, ready to be read.
pub(super) fn spool(fill: impl FnOnce(&mut File) -> Result<()>) -> Result<File> {
    let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
    fill(&mut file)?;
    file.rewind()?;
    Ok(file)
}
