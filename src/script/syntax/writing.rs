//! Writes the tree, or what is left of it, as text for bash. The text of a list ends with a line end.

use super::{
    Arm, AssignedValue, Assignment, CaseItemPostAction, Chain, List, ListOperator, Pipeline,
    Redirect, ShellCommand, ShellCommandKind, Stream, Test, Word,
};

/// Ends every here-document.
const DELIMITER: &str = "__ncrun_end";
/// The variable that holds the script's `$$`, which another bash would not share.
pub const PROCESS_VARIABLE: &str = "__ncrun_process";

/// The variable that holds the name of the script (0) or of a file that it sources.
pub fn source_variable(source: usize) -> String {
    format!("__ncrun_source{source}")
}

/// `text` for a bash that has not read it from that file, and so cannot know `$BASH_SOURCE`.
pub fn relocated(text: &[u8], source: usize) -> Vec<u8> {
    static USE: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
        regex::bytes::Regex::new(r"(\$\{?)BASH_SOURCE(?-u:\b)").expect("the pattern is valid")
    });
    USE.replace_all(text, format!("${{1}}{}", source_variable(source)).as_bytes()).into_owned()
}

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn quoted_words(words: &[String]) -> String {
    words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
}

/// For a reader, so with quotes only where they are needed.
pub fn shown_words(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

pub fn list(chains: &[Chain]) -> String {
    let line = |item: &Chain| chain(item) + if item.background { " &\n" } else { "\n" };
    chains.iter().map(line).collect()
}

/// Without its `&`.
pub fn chain(chain: &Chain) -> String {
    pipeline(&chain.first) + &links(&chain.rest)
}

pub fn links(links: &[(ListOperator, Pipeline)]) -> String {
    let link = |(link, next): &(ListOperator, Pipeline)| {
        format!(" {} {}", if *link == ListOperator::And { "&&" } else { "||" }, pipeline(next))
    };
    links.iter().map(link).collect()
}

fn pipeline(pipeline: &Pipeline) -> String {
    let stages: Vec<_> = pipeline.stages.iter().map(command).collect();
    format!("{}{}", modifiers(pipeline), stages.join(" | "))
}

pub fn modifiers(pipeline: &Pipeline) -> &'static str {
    match (pipeline.timed, pipeline.negated) {
        (true, true) => "time ! ",
        (true, false) => "time ",
        (false, true) => "! ",
        (false, false) => "",
    }
}

pub fn command(command: &ShellCommand) -> String {
    let mut text = kind(&command.kind);
    let mut documents = String::new();
    let descriptor = |stream: &Stream| if *stream == Stream::Output { 1 } else { 2 };
    for redirect in &command.redirects {
        text += &match redirect {
            Redirect::Read(word) => format!(" < {}", word.written),
            Redirect::Line(word) => format!(" <<< {}", word.written),
            Redirect::Document { body, expands } => {
                documents += &format!("{}{DELIMITER}\n", body.written);
                format!(" <<{}{DELIMITER}", if *expands { "" } else { "\\" })
            }
            Redirect::Write { stream, target, append } => {
                let operator = if *append { ">>" } else { ">" };
                format!(" {}{operator} {}", descriptor(stream), target.written)
            }
            Redirect::Duplicate { stream, onto } => {
                format!(" {}>&{}", descriptor(stream), descriptor(onto))
            }
        };
    }
    // The braces keep the documents with their command, whatever follows it on the line.
    if documents.is_empty() { text } else { format!("{{ {text}\n{documents}}}") }
}

fn kind(kind: &ShellCommandKind) -> String {
    match kind {
        ShellCommandKind::Simple(simple) => (simple.assignments.iter().map(assignment))
            .chain(simple.words.iter().map(|word| word.written.clone()))
            .chain(simple.declarations.iter().map(assignment))
            .collect::<Vec<_>>()
            .join(" "),
        ShellCommandKind::Group(body) => format!("{{ {}}}", list(body)),
        ShellCommandKind::Subshell(body) => format!("( {})", list(body)),
        ShellCommandKind::If(branches) => conditional(&list(&branches[0].0), branches),
        ShellCommandKind::For { name, values, body } => {
            format!("for {name} in {}\ndo {}done", words(values, " "), list(body))
        }
        ShellCommandKind::CountedFor { start, condition, step, body } => {
            let condition = condition.as_ref().map_or("", |word| &word.written);
            format!(
                "for (({}; {condition}; {}))\ndo {}done",
                start.written,
                step.written,
                list(body)
            )
        }
        ShellCommandKind::While { until, condition, body } => {
            open_loop(*until, &list(condition), &list(body))
        }
        ShellCommandKind::Case { value, arms: all } => {
            format!("case {} in\n{}esac", value.written, arms(all))
        }
        ShellCommandKind::Arithmetic(expression) => format!("(( {} ))", expression.written),
        ShellCommandKind::Test(inner) => format!("[[ {} ]]", test(inner)),
        ShellCommandKind::Function { name, body } => function(name, body),
    }
}

pub fn function(name: &str, body: &ShellCommand) -> String {
    format!("{name}() {{ {}\n}}", command(body))
}

/// An `if` of these branches, with `first` in place of the first one's condition.
pub fn conditional(first: &str, branches: &[(List, List)]) -> String {
    let branch = |(index, (condition, body)): (usize, &(List, List))| match index {
        0 => format!("if {first}then {}", list(body)),
        _ if condition.is_empty() => format!("else {}", list(body)),
        _ => format!("elif {}then {}", list(condition), list(body)),
    };
    branches.iter().enumerate().map(branch).collect::<String>() + "fi"
}

pub fn open_loop(until: bool, condition: &str, body: &str) -> String {
    format!("{} {condition}do {body}done", if until { "until" } else { "while" })
}

pub fn arms(arms: &[Arm]) -> String {
    let arm = |arm: &Arm| {
        format!("({}) {}{}\n", words(&arm.patterns, "|"), list(&arm.body), arm_end(arm))
    };
    arms.iter().map(arm).collect()
}

pub fn arm_end(arm: &Arm) -> &'static str {
    match arm.then {
        CaseItemPostAction::ExitCase => ";;",
        CaseItemPostAction::ContinueEvaluatingCases => ";;&",
        CaseItemPostAction::UnconditionallyExecuteNextCaseItem => ";&",
    }
}

fn words(words: &[Word], separator: &str) -> String {
    words.iter().map(|word| word.written.as_str()).collect::<Vec<_>>().join(separator)
}

pub fn assignment(assignment: &Assignment) -> String {
    let subscript = |index: &Word| format!("[{}]", index.written);
    let element = |(key, word): &(Option<Word>, Word)| {
        key.as_ref().map(|key| subscript(key) + "=").unwrap_or_default() + &word.written
    };
    let value = match &assignment.value {
        AssignedValue::Scalar(word) => word.written.clone(),
        AssignedValue::Array(elements) => {
            format!("({})", elements.iter().map(element).collect::<Vec<_>>().join(" "))
        }
    };
    let index = assignment.index.as_ref().map(subscript).unwrap_or_default();
    format!("{}{index}{}={value}", assignment.name, if assignment.append { "+" } else { "" })
}

fn test(inner: &Test) -> String {
    match inner {
        Test::And(left, right) => format!("( {} && {} )", test(left), test(right)),
        Test::Or(left, right) => format!("( {} || {} )", test(left), test(right)),
        Test::Not(inner) => format!("! ( {} )", test(inner)),
        Test::Unary(predicate, word) => format!("{predicate} {}", word.written),
        Test::Binary(predicate, left, right) => {
            format!("{} {predicate} {}", left.written, right.written)
        }
    }
}
