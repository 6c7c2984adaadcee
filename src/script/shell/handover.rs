//! Hands a running shell over to bash, at a command that cannot be followed and has not begun.
//!
//! The interpreter unwinds with a [`Rest`]. Each loop, function and redirection on the way
//! surrounds it with what remained of itself, up to the nearest subshell or the script. That adds
//! its variables, functions and options. So bash does just what was left, and nothing twice.

use std::io::Write;
use std::rc::Rc;

use anyhow::{Result, anyhow};

use super::functions::ShellFunction;
use super::unfollowed::{Effects, Unfollowed, UnfollowedOrigin};
use super::{Shell, ShellResult, Stop, Streams, refusal};
use crate::script::bash::{self, Bash, Inherited};
use crate::script::schedule::StepStatus;
use crate::script::syntax::is_name;
use crate::script::syntax::writing::{self, quoted, quoted_words};
use crate::script::variables::{ShellValue, ShellVariable};

/// Variables that bash keeps for itself.
const OWN: &[&str] = &[
    "_",
    "BASHOPTS",
    "BASH_SOURCE",
    "BASH_VERSINFO",
    "BASH_VERSION",
    "EUID",
    "FUNCNAME",
    "PPID",
    "SHELLOPTS",
    "UID",
];

/// What is left for bash to do.
pub(super) struct Rest {
    /// A list of commands.
    pub text: String,
    /// The values of the variables that the text needs for itself.
    values: Vec<String>,
    pub inherited: Inherited,
}

impl Rest {
    fn variable(&mut self, value: String) -> String {
        self.values.push(value);
        format!("__ncrun_{}", self.values.len())
    }

    /// The text as an `eval`. It waits in a variable, since quotes within quotes would multiply.
    pub fn evaluation(&mut self) -> String {
        let text = std::mem::take(&mut self.text);
        format!("eval \"${}\"", self.variable(text))
    }

    /// For a loop that is in the middle of a pass: a variable that is 1 until that pass goes on,
    /// and a list that is the text on that pass and `later` on the others. `case` keeps `$?`.
    pub fn resumed(&mut self, later: &str) -> (String, String) {
        let flag = self.variable("1".to_owned());
        let list = format!("case ${flag} in 1) {flag}=0\n{};; *) {later};; esac\n", self.text);
        (flag, list)
    }
}

impl Shell<'_> {
    /// Runs `body`, which is the command `text`. If that cannot be followed, and has had no effect
    /// yet, bash goes on from it.
    pub(super) fn or_hand_over(
        &mut self,
        text: impl FnOnce() -> String,
        body: impl FnOnce(&mut Self) -> ShellResult<StepStatus>,
    ) -> ShellResult<StepStatus> {
        let before = self.effects();
        let error = match body(self) {
            Err(Stop::Abort(error)) => error,
            outcome => return outcome,
        };
        let Some(Unfollowed { cause, taken }) = error.downcast_ref() else {
            return Err(Stop::Abort(error));
        };
        let mut inherited = Inherited::default();
        let text = match taken {
            None if self.effects() == before => text(),
            Some((bytes, UnfollowedOrigin::Input)) if self.effects() == before => {
                format!("{} < {}", text(), inherited.add_text(bytes)?)
            }
            Some((bytes, UnfollowedOrigin::Substitution { written, status, before: then }))
                if *then == before =>
            {
                let text = text();
                if text.matches(written).count() != 1 {
                    return Err(Stop::Abort(error));
                }
                let file = inherited.add_text(bytes)?;
                text.replace(written, &format!("command -p cat {file}; exit {status}"))
            }
            _ => return Err(Stop::Abort(error)),
        };
        let what = if self.state.nested { "the rest of this subshell" } else { "the rest" };
        Err(Stop::HandOver(Box::new(Rest { inherited, ..self.rest(cause, what, text)? })))
    }

    pub(super) fn effects(&self) -> Effects {
        (self.effects, self.state.variables.changes())
    }

    /// Finishes everything so far, and says once why bash runs `what`, which starts with `command`.
    pub(super) fn rest(&mut self, cause: &str, what: &str, command: String) -> Result<Rest> {
        let message = format!("{cause}; {}", self.request.fallback.notice(what));
        if !self.request.fallback.is_allowed() {
            return Err(refusal(message));
        }
        self.schedule.barrier()?;
        if !std::mem::replace(&mut self.announced, true) {
            // Past the script's redirections, which might capture or hide it.
            let _ = writeln!(std::io::stderr(), "{}{message}", self.place());
        }
        let text = match self.schedule.examine(self.state.status)? {
            0 => format!("{command}\n"),
            status => format!("(exit {status}) && :\n{command}\n"),
        };
        Ok(Rest { text, values: Vec::new(), inherited: Inherited::default() })
    }

    /// If `outcome` is a hand-over, replaces its text with the commands that `outer` makes of it.
    pub(super) fn surround<T>(
        &mut self,
        outcome: ShellResult<T>,
        outer: impl FnOnce(&mut Self, &mut Rest) -> Result<String>,
    ) -> ShellResult<T> {
        let Err(Stop::HandOver(mut rest)) = outcome else { return outcome };
        rest.text = outer(self, &mut rest).map_err(Stop::Abort)?;
        if !rest.text.ends_with('\n') {
            rest.text.push('\n');
        }
        Err(Stop::HandOver(rest))
    }

    /// `rest`, with those of the current streams that differ from `outer`.
    pub(super) fn resumed_redirection(&self, outer: &Streams, rest: &mut Rest) -> Result<String> {
        let Streams { input, output, error } = &self.streams;
        let mut text = format!("{{ {}}}", rest.text);
        if !Rc::ptr_eq(input, &outer.input) {
            text += &format!(" <&{}", rest.inherited.add(&**input)?);
        }
        for (number, sink, outer) in [(1, output, &outer.output), (2, error, &outer.error)] {
            if !sink.is(outer) {
                text += &format!(" {number}>&{}", rest.inherited.add(sink.for_program()?)?);
            }
        }
        Ok(text)
    }

    /// A call that goes on with `text`, under the function's name and with its local variables.
    pub(super) fn resumed_call(&self, name: &str, text: &str) -> String {
        let restored = match self.state.functions.get(name) {
            Some(ShellFunction::Followed(body, _)) => writing::function(name, body),
            _ => format!("unset -f {name}"),
        };
        let locals = self.declarations("local", self.state.variables.locals());
        let arguments = quoted_words(&self.state.arguments);
        format!("{name}() {{ {restored}\n{locals}{text}}}\n{name} {arguments}")
    }

    /// `rest`, with the `name=value` that stood before its command.
    pub(super) fn resumed_assignments(&self, rest: &mut Rest) -> String {
        let variables = &self.state.variables;
        let assignment =
            |name| format!("{name}={} ", quoted(&variables.get(name).unwrap_or_default()));
        variables.locals().map(assignment).collect::<String>() + &rest.evaluation()
    }

    /// A bash in the state of this shell, to run `rest`.
    pub(super) fn bash(&mut self, mut rest: Rest) -> Result<Bash> {
        if self.state.nested && !self.frames.is_empty() {
            // For `return` and `local`.
            rest.text = format!("__ncrun() {{ {}}}\n__ncrun \"$@\"\n", rest.text);
        }
        if self.state.tested {
            rest.text = format!("{{ {}}} && :\n", rest.text);
        }
        let setup = self.jobs_setup()? + &self.setup(&rest);
        let mut bash = Bash::for_text(self.parser, rest.inherited, &setup, &rest.text)?;
        let path = self.state.variables.get("PATH").map(String::from);
        bash.command.arg(&self.sources[0]).args(self.state.arguments.iter());
        self.prepare(&mut bash.command, None)
            .map_err(|error| anyhow!("cannot start bash: {error}"))?;
        bash.command.env("PATH", bash::search_path(path.as_ref().map(AsRef::as_ref))?);
        Ok(bash)
    }

    fn setup(&self, rest: &Rest) -> String {
        let state = &self.state;
        let mut lines = vec![
            "unset IFS".to_owned(),
            format!("{}={}", writing::PROCESS_VARIABLE, std::process::id()),
            format!("SECONDS={}", state.variables.get("SECONDS").unwrap_or_default()),
        ];
        let values =
            rest.values.iter().zip(1..).map(|(value, at)| (format!("__ncrun_{at}"), value));
        let sources =
            self.sources.iter().zip(0..).map(|(name, at)| (writing::source_variable(at), name));
        lines
            .extend(values.chain(sources).map(|(name, value)| format!("{name}={}", quoted(value))));
        let earlier = state.earlier_directories.iter().rev();
        lines.extend(earlier.map(|name| format!("pushd -n {} > /dev/null", quoted(name))));
        lines.push(
            self.declarations("declare", state.variables.names().filter(|&name| name != "PATH")),
        );
        for (name, function) in state.functions.iter() {
            if let ShellFunction::Followed(body, _) = function {
                lines.push(writing::function(name, body));
            }
        }
        let trap = |body: &Rc<Vec<_>>| format!("trap {} EXIT", quoted(&writing::list(body)));
        lines.extend(state.trap.as_ref().map(trap));
        lines.extend(state.options.commands());
        lines.join("\n") + "\n"
    }

    /// The shell's jobs are no children of bash's. So they end first, and a `wait` that knows
    /// their statuses stands in for the real one.
    fn jobs_setup(&mut self) -> Result<String> {
        let (mut arms, mut last) = (String::new(), None);
        for job in self.state.first_job..self.jobs.len() {
            let status = self.wait_for(job)?;
            let status = last.insert(self.schedule.examine(status)?);
            arms += &format!("{}) __ncrun_status={status};; ", self.jobs[job].id);
        }
        let Some(last) = last else { return Ok(String::new()) };
        Ok(format!(
            "wait() {{
                case ${{1--}} in -*) builtin wait \"$@\"; return;; esac
                for __ncrun_job; do
                    case $__ncrun_job in {arms}*) builtin wait \"$__ncrun_job\" && :; __ncrun_status=$?;; esac
                done
                return $__ncrun_status
            }}
            (exit {last}) &\n"
        ))
    }

    fn declarations<'n>(&self, builtin: &str, names: impl Iterator<Item = &'n str>) -> String {
        let variables = &self.state.variables;
        let (mut text, mut replay) = (String::new(), String::new());
        for name in names.filter(|name| is_name(name) && !OWN.contains(name)) {
            let Some(ShellVariable { value, exported, readonly, integer, letters_read }) =
                variables.find(name)
            else {
                text += &format!("{builtin} {name}\n");
                continue;
            };
            // Backwards, since bash lists the later of two keys in one bucket first.
            let element =
                |(key, text): &(String, String)| format!("[{}]={} ", quoted(key), quoted(text));
            let elements = || {
                format!(
                    "=({})",
                    variables.entries(name).iter().rev().map(element).collect::<String>()
                )
            };
            let (kind, value) = match value {
                ShellValue::Unset => ("", String::new()),
                ShellValue::Scalar(text) => ("", format!("={}", quoted(text))),
                ShellValue::Indexed(_) => (" -a", elements()),
                ShellValue::Associative(_) => (" -A", elements()),
            };
            let flags = [(exported, " -x"), (readonly, " -r"), (integer, " -i")];
            let flags: String = flags.iter().filter(|flag| *flag.0).map(|flag| flag.1).collect();
            text += &format!("{builtin}{kind}{flags} {name}{value}\n");
            if *letters_read > 0 {
                replay = getopts_replay(&variables.get(name).unwrap_or_default(), *letters_read);
            }
        }
        text + &replay
    }
}

/// Only `getopts` itself can move bash into a bundle of options, so it reads as far into a dummy.
fn getopts_replay(index: &str, letters_read: usize) -> String {
    let before = "- ".repeat(index.parse::<usize>().unwrap_or(1).saturating_sub(1));
    let step = format!("getopts x __ncrun_letter {before}-x{}\n", "x".repeat(letters_read));
    step.repeat(letters_read)
}
