//! ncks's copying half, and through it the options that all operators share.

#[path = "../support/mod.rs"]
mod support;

mod appending;
mod archives;
mod extraction;
mod hyperslabs;
mod inputs;
mod split;
mod storage;

use support::Dir;

impl Dir {
    /// Both programs write the same header and values with each line of arguments, and ours is silent.
    #[track_caller]
    fn agrees_with_nco(&self, input: &str, lines: &[&str]) {
        for line in lines {
            let command = |output| format!("set -f; ncks -O -h {line} {input} {output}");
            assert_eq!(self.ok(&command("ours.nc")).stderr, "", "{line}");
            self.peer(&command("theirs.nc"));
            assert_eq!(
                self.dump("-p 9,17", "ours.nc"),
                self.dump("-p 9,17", "theirs.nc"),
                "{line}"
            );
        }
    }

    /// The values that `ncks ARGUMENTS` leaves in a variable.
    #[track_caller]
    fn after(&self, arguments: &str, variable: &str) -> Vec<f64> {
        self.ok(&format!("ncks -O {arguments} out.nc"));
        self.values("out.nc", variable)
    }
}
