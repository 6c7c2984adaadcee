//! How the owner of the process hears of needs that only it should meet.

use std::sync::OnceLock;

#[derive(Clone, Copy)]
pub struct ProcessHooks {
    /// Called once, before there is anything for [`interrupt`](super::interrupt()) to clear up.
    pub before_first_output: fn(),
    /// Called once, when a server is first asked for something.
    pub before_first_request: fn(),
    /// Called with the number of open files that would spare a long series from reopening them.
    pub want_descriptors: fn(u64),
}

static HOOKS: OnceLock<ProcessHooks> = OnceLock::new();

impl ProcessHooks {
    /// Only the first call counts.
    pub fn install(self) {
        HOOKS.get_or_init(|| self);
    }
}

pub fn hooks() -> ProcessHooks {
    *HOOKS.get().unwrap_or(&ProcessHooks {
        before_first_output: || (),
        before_first_request: || (),
        want_descriptors: drop,
    })
}
