//! `module` and `ml`, with a mock of the program behind them.

use crate::harness::{Job, assert_says};

/// Prints shell commands, as Lmod and Environment Modules do. Its `nco` has an `ncks` that fails.
const PROGRAM: &str = r#"#!/bin/sh
case "$2 $3" in
  'load nco' | 'ml nco') echo "export PATH='$(dirname "$0")/nco':\$PATH; LOADED=nco; export LOADED; greet() { echo hello; };" ;;
  'load odd') echo "shopt -s expand_aliases; export LOADED=odd" ;;
  'purge ') echo 'unset LOADED;' ;;
  *) echo 'no such module' >&2; echo false ;;
esac
"#;

const SCRIPT: &str =
    "module load nco; echo $? $LOADED; printenv LOADED; greet; tool; ncks -h a.nc x.nc
    module load no 2> /dev/null; echo $?; module purge; echo \"[$LOADED]\"; ml nco; echo $LOADED";
const PRINTED: &str = "0 nco\nnco\nhello\ntool\n1\n[]\nnco\n";

const FUNCTIONS: &str = r#"module() { local set=$-; eval "$("$M/bin/modulecmd" bash "$@")"; }
    ml() { module load "$@"; }; export -f module ml"#;

fn job(script: &str) -> Job {
    let job = Job::new(script);
    job.ok("mkdir -p ../m/bin/nco");
    job.0.write("m/bin/modulecmd", PROGRAM);
    job.0.write("m/bin/ml_cmd", "#!/bin/sh\necho module load \"$@\"\n");
    job.0.write("m/bin/nco/tool", "#!/bin/sh\necho tool\n");
    job.0.write("m/bin/nco/ncks", "#!/bin/sh\necho the wrong ncks; exit 1\n");
    job.ok("chmod -R +x ../m");
    job
}

#[test]
fn a_module_changes_the_environment_but_not_the_operators() {
    for setting in [
        FUNCTIONS,
        "export LMOD_CMD=$M/bin/modulecmd",
        "export MODULES_CMD=$M/bin/modulecmd",
        "export MODULESHOME=$M",
    ] {
        // Followed; left to bash from the start; and left to it in the middle of a `module`.
        for (start, notices) in [("", 0), ("alias x=y;", 1), ("module load odd;", 1)] {
            let job = job(&format!("{start}{SCRIPT}"));
            let outcome = job.ok(&format!("export M=$PWD/../m; {setting}; ncrun ../s.sh"));
            assert_eq!(outcome.stdout, PRINTED, "{setting} {start}\n{}", outcome.stderr);
            assert_eq!(outcome.stderr.lines().count(), notices, "{}", outcome.stderr);
            assert_eq!(job.values("x.nc"), job.values("a.nc"));
        }
    }
}

#[test]
fn a_function_that_cannot_be_followed_matters_only_when_called() {
    let job = Job::new("ncks -h a.nc x.nc; echo before; [ $1 = one ] && odd; echo after");
    let define = "odd() { cat <(echo odd); }; export -f odd";
    let outcome = job.ok(&format!("{define}; ncrun ../s.sh one"));
    assert_eq!(outcome.stdout, "before\nodd\nafter\n");
    assert_says(&outcome, &["odd: process substitution"]);
    job.reset();
    assert_eq!(job.ok(&format!("{define}; ncrun ../s.sh other")).stderr, "");
}

#[test]
fn without_a_module_system_there_is_no_such_command() {
    let job = Job::new("module load nco; echo $?; ncks -h a.nc x.nc");
    assert_says(&job.agrees_with_bash("ncrun"), &["module: command not found"]);
}
