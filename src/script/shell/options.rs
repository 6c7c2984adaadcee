//! What `set` and `shopt` switch on and off.

#[derive(Clone, Copy, Default)]
pub struct ShellOptions {
    pub errexit: bool,
    pub nounset: bool,
    pub xtrace: bool,
    pub pipefail: bool,
    pub noglob: bool,
    pub nullglob: bool,
    pub dotglob: bool,
    pub allexport: bool,
}

impl ShellOptions {
    /// Each option of `set`, with its letter in `$-`. Tracing comes last, so as not to trace the others.
    pub fn of_set(&mut self) -> [(&'static str, &'static str, &mut bool); 6] {
        [
            ("allexport", "a", &mut self.allexport),
            ("errexit", "e", &mut self.errexit),
            ("noglob", "f", &mut self.noglob),
            ("pipefail", "", &mut self.pipefail),
            ("nounset", "u", &mut self.nounset),
            ("xtrace", "x", &mut self.xtrace),
        ]
    }

    /// `$-`.
    pub fn letters(mut self) -> String {
        let set = self.of_set().into_iter().filter(|option| *option.2).map(|option| option.1);
        let mut letters: Vec<_> = set.chain(["h"]).collect();
        letters.sort_unstable();
        letters.concat() + "B"
    }

    /// The commands that set these options.
    pub fn commands(mut self) -> Vec<String> {
        let shopt = [("nullglob", self.nullglob), ("dotglob", self.dotglob)];
        let shopt =
            shopt.into_iter().filter(|option| option.1).map(|(name, _)| format!("shopt -s {name}"));
        let set = self.of_set().into_iter().filter(|option| *option.2);
        shopt.chain(set.map(|(name, ..)| format!("set -o {name}"))).collect()
    }
}
