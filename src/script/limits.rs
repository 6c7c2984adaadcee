//! How large a script may be and how much it may do. Each limit lies far above real use.

/// Bytes in the script's file.
pub const SCRIPT_BYTES: u64 = 16 << 20;
/// Compound commands inside one another, and expansions inside one another in a word.
pub const NESTING: usize = 16;
/// Brackets of any kind open at once, in the script or in an arithmetic expression.
pub const BRACKETS: usize = 200;
/// Characters in an arithmetic expression, and words in a test.
pub const EXPRESSION: usize = 4096;
/// Function calls, `eval`s and sourced files in progress.
pub const CALL_DEPTH: usize = 200;
/// Passes through loops and calls of functions, in all.
pub const ITERATIONS: u64 = 2_000_000;
/// Operators and other programs run, in all.
pub const COMMANDS: u64 = 1_000_000;
/// Words that the script's braces, one `seq` or one command line may expand to.
pub const WORDS: usize = 1_000_000;
/// Bytes in one variable, expansion or command substitution.
pub const TEXT_BYTES: usize = 64 << 20;
/// Steps that the interpreter may read ahead of the oldest unfinished one.
pub const LOOKAHEAD: usize = 20_000;
/// The stack of the thread that parses and interprets, which the limits above keep within.
pub const STACK_BYTES: usize = 256 << 20;
