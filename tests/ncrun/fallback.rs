//! Bash runs what cannot be followed: all of a script, or just what was left of it.

use crate::harness::{Job, assert_says, left_to_bash};

#[test]
fn the_whole_script() {
    let script = "echo \"$0 $BASH_SOURCE $# $2\" >> log; read line; echo $line; ncks -h a.nc x.nc
        cat <(echo one) <(echo two); shopt -s extglob\necho @(a|x).nc; [ -x \"$(command -v ncks)\" ] && exit 9";
    assert_eq!(left_to_bash(script, &["line 3", "bash runs the script"]).status, Some(9));
    let job = Job::new(script);
    let outcome = job.run("n=$(command -v ncrun); echo typed | PATH=/usr/bin:/bin $n ../s.sh");
    assert_eq!(
        (outcome.status, outcome.stdout.as_str()),
        (Some(9), "typed\none\ntwo\na.nc x.nc\n")
    );
    assert_eq!(outcome.stderr.lines().count(), 1);
    left_to_bash("echo run; exit\nnotes (that are no commands", &["syntax error"]);
    assert_eq!(job.ok("ncrun <(echo 'jobs; echo piped')").stdout, "piped\n");
    job.script("jobs; echo $FROM $BASH_ENV");
    assert_eq!(job.ok("echo FROM=env > e; BASH_ENV=./e ncrun ../s.sh").stdout, "env ./e\n");
}

#[test]
fn flags_are_kept_or_named() {
    for unfollowed in ["jobs", "eval jobs"] {
        let job = Job::new(&format!("{unfollowed}; echo one; false; echo two"));
        let outcome = job.run("ncrun -e -x -t 2 --memory 1G ../s.sh");
        assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(1), "one\n"));
        assert_says(&outcome, &["without -t or --memory", "+ echo one"]);
    }
}

#[test]
fn never_where_a_flag_promises_more() {
    for unfollowed in ["jobs", "eval jobs", "x=$(eval jobs)"] {
        let job = Job::new(&format!("{unfollowed}; echo > made"));
        for flag in ["--strict", "--confine .", "--dry-run", "--graph", "--resume"] {
            let outcome = job.run(&format!("ncrun {flag} ../s.sh"));
            assert_eq!((outcome.status, job.names().as_str()), (Some(2), "a.nc b.nc"), "{flag}");
            assert_says(&outcome, &["jobs is not supported"]);
        }
    }
}

/// `¶` marks each place at which bash may have to take over. Nothing here may be done twice.
const PLACES: &str = r#"set -u; exec 2>&1; declare -A t=([a]=1 ['b c']="it's"); declare -i n=0; list=(p 'q r')
trap '¶; echo "trap $n"; ¶; echo end >> log' EXIT; readonly fixed=1; shopt -s nullglob
ncks -h a.nc x.nc; mkdir d; pushd d > /dev/null; umask 027; echo $$ > ../pid
f() { local i=$1 n=9; ¶; shift; echo "f $i $* $FUNCNAME"; [ $i = 2 ] && f 3 inner; ¶; return $i; }
for i in 1 2 3; do
  ncrcat -h --rec_apn ../b.nc ../x.nc; i=$i; ¶; n+=1; [ $i = 3 ] && break
  f $i 'x y' || { echo "failed $? $i"; ¶; continue; }; echo no
done >> ../log
for ((k = 0; k < 2; k++)); do ¶; echo k $k; done
while ¶; read word; do echo "$word"; ¶; done <<E
$n
two
E
until ¶; ((k++ > 2)); do ¶; echo until $k; done
if ¶; false; then echo no; elif ! ¶; then echo no; else ¶; echo else; fi
case ab in a*) ¶; echo a;;& x) echo no;; *b) ¶;& y) echo fell;; *) echo no;; esac
¶ && echo and || echo no; ! { ¶; false; } && V=1 eval '¶; printenv V'; echo ${V-unset}
echo '¶; echo "$# $1 ${BASH_SOURCE}"; shift; ¶; echo $#; return 5' > lib; . ./lib arg; echo $? $#
x=$(¶; echo "in $n"; ¶; echo $$; exit 3); echo $? ${x%$$}; { ¶; echo piped; } | { ¶; cat; }
g() ( local z=1; trap 'echo sub' EXIT; ¶; return 6 ); g; echo $?
ncks no.nc 2> /dev/null & job=$!; ¶; wait $job; echo job $?
OPTIND=1; while getopts abc o -abc -b; do ¶; echo $o $OPTIND; done
popd > /dev/null; [ $$ = $(< pid) ] && rm pid; echo ${!t[@]} "${t[@]}" "${list[1]}" no* $0 "$2" $BASH_SOURCE; umask
set -e; ¶; (¶; false; echo no) || echo no; ¶; (exit 4); echo no"#;

#[test]
fn from_any_place_nothing_is_done_twice_or_lost() {
    let parts: Vec<_> = PLACES.split('¶').collect();
    for place in 1..parts.len() {
        // A variable hides the command until it is reached.
        let script =
            format!("u=alias; {}$u x=y{}", parts[..place].join(":"), parts[place..].join(":"));
        left_to_bash(&script, &["alias is not supported; bash runs the rest"]);
    }
}

#[test]
fn causes_that_show_only_while_the_script_runs() {
    for (line, cause) in [
        ("eval 'cat <(echo a)'; echo $?", "process substitution"),
        ("eval 'if then' 2> /dev/null; echo $?", "syntax error"),
        ("false; eval 'echo $? ${PIPESTATUS[0]:+set}'", "PIPESTATUS"),
        (
            "echo 'exec 3> f; trap \"echo err\" ERR' > lib; . ./lib; eval 'echo x >&3'; false",
            "lib: line 1",
        ),
        ("printf '%q\\n' \"$(echo 'a b' | tee -a log)\"", "printf %q"),
        ("unset IFS; eval jobs; echo ${IFS-unset}", "jobs"),
        ("u=$(echo x >> log; printf '\\260C'; exit 3); echo $? $u >> log", "output is not UTF-8"),
        (
            "for u in `printf '\\260C K' | tee -a log`; do echo $u >> log; done",
            "output is not UTF-8",
        ),
        (
            "printf 'a\\n\\260 b\\nc' | cat | while read u v; do echo $u-$v; done >> log",
            "not UTF-8",
        ),
        ("printf 'a\\n\\260' > u; mapfile -t l < u; echo ${l[@]} >> log", "not UTF-8"),
        ("[ -O a.nc ]; echo $?", "-O"),
        ("p='[[]'; [[ 'a[' =~ $p ]]; echo $?", "regular expression"),
        ("e=INT; trap 'echo caught' $e; kill -INT $$; echo after", "trap"),
    ] {
        let script =
            format!("echo once >> log; ncrcat -h --rec_apn b.nc a.nc\n{line}\nncwa -h a.nc m.nc");
        left_to_bash(&script, &["line 2", cause]);
    }
}

#[test]
fn a_command_that_has_begun_is_not_begun_again() {
    for word in ["${!p}", "$(printf '\\260')"] {
        let job = Job::new(&format!("p='a[1]'; echo $(echo once >> log) {word}; echo no"));
        let outcome = job.run("ncrun ../s.sh");
        assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(2), ""));
        assert_eq!(job.tree()["log"], b"once\n");
    }
}

#[test]
fn an_earlier_failure_still_ends_the_script() {
    let job = Job::new("set -e; ncks no.nc x.nc; eval jobs; echo > made");
    assert!(!job.agrees_with_bash("ncrun").stderr.contains("bash"));
}
