//! `source`, `eval`, `getopts`, the directory stack and their kin, against bash.

use crate::harness::{Job, as_bash, assert_says, fails_as_bash};

#[test]
fn source() {
    as_bash(
        r#"mkdir lib bin
cat > lib/f.sh <<'E'
echo "$# $1 $0 ${BASH_SOURCE[0]} ${BASH_SOURCE[1]} $LINENO"; shift
mean() { echo "$BASH_SOURCE ${FUNCNAME[*]}"; ncwa -h "$@"; }
if [ "$1" = early ]; then return 4; fi
if false; then echo ${PIPESTATUS[0]}; alias x=y; fi
x=set
E
. lib/f.sh a early; echo "$? $x $#"
source lib/f.sh; echo "$? $x $# $1"
mean a.nc m.nc
g() { local x=local; . lib/f.sh 1; echo $x; }; x=outer; g; echo $x
echo 'echo here' > which.sh; . which.sh
echo 'echo on the path' > bin/which.sh; PATH=bin:$PATH; . which.sh
ncks -H -C -s 'w=%g;' -v w -d x,1 a.nc > made.sh; . ./made.sh; echo $w
echo 'continue' > next.sh; for i in 1 2; do . ./next.sh; echo no; done
echo 'E=1' > env.sh; set -a; . ./env.sh; set +a; F=2; bash -c 'echo "$E-$F"'
false; . /dev/null; echo $?; . /dev/stdin <<< 'echo fed'
echo 'exit 0' > end.sh; . ./end.sh; echo no"#,
    );
    fails_as_bash(
        ". missing.sh; echo $?; return; echo $?; set -e; . ./missing.sh; echo no",
        &["missing.sh"],
    );
    fails_as_bash(
        "printf '\\nncks no.nc x.nc\\necho no' > f.sh; set -e\n\n. ./f.sh; echo no",
        &["line 3: ./f.sh: line 2: ncks"],
    );
    let job = Job::new("echo 'f() { ncks -h a.nc $1; }' > f.sh; . ./f.sh; f x.nc");
    job.agrees_with_bash("ncrun --strict");
}

#[test]
fn eval() {
    as_bash(
        r#"for i in 1 2 3; do eval "v$i=\$((i * 2))"; eval "[ $i = 2 ] && continue"; eval echo \$v$i; done
cmd="ncks -h -O -v 'v' a.nc 'out 1.nc'"; eval $cmd; eval "$cmd" '&& echo made'
false; eval 'echo $?'; false; eval; echo $?; eval -- 'f() { eval return 3; }'; f; echo $?
eval set -- "'a b'" c; echo "$# $1"; x=1 eval 'echo $x'; echo "[$x]"
eval 'echo one
echo two' > out; eval "eval 'echo \$((1 + 1))'" | cat
declare -A t; eval "t[k]=\$(echo 5)"; echo ${t[k]}"#,
    );
    fails_as_bash("set -e; eval 'ncks no.nc x.nc; echo no'; echo no", &["no.nc"]);
    fails_as_bash("set -u; eval 'echo $nothing'; echo no", &["unbound"]);
    fails_as_bash("set -e; eval 'false && true'; echo no", &[]);
}

#[test]
fn getopts() {
    let script = r#"scan() {
  local OPTIND o letters=$1; shift
  while getopts "$letters" o; do echo "$o ${OPTARG-unset} $OPTIND"; done
  echo "end $o ${OPTARG-unset} $OPTIND"; shift $((OPTIND - 1)); echo "left $*"
}
for letters in ab:c :ab:c; do
  scan $letters -a -b x -c y -a; scan $letters -acbx -ab -c; scan $letters -a -- -c; scan $letters - -a
  scan $letters -azc -: -b; scan $letters -ab ''; scan $letters; scan $letters --long
done 2>&1 | sed 's/.*: //'
getopts ab o -ab; echo $o $OPTIND; OPTIND=1; getopts ab o -ab; echo $o; scan x -x; getopts ab o -ab; echo $o $OPTIND
OPTIND=1 OPTERR=0; getopts a o -z; echo "$? $o"; OPTIND=3; getopts 3 o; echo "$? $o $OPTIND""#;
    as_bash(script);
}

#[test]
fn directory_stack() {
    as_bash(
        r#"mkdir -p x/y z; HOME=$PWD/x
pushd x; ncks -h ../a.nc in.nc; pushd y; pushd ../../z; dirs -l; dirs -v; dirs -p; dirs +1; dirs -0
pushd; pushd +2; pushd -1; (popd; pwd); popd +1; cd ..; popd > /dev/null; pwd; echo $OLDPWD
pushd -; dirs -c; dirs"#,
    );
    fails_as_bash(
        "popd; echo $?; pushd; echo $?; pushd no; echo $?; pushd .; pushd +2; echo $?; popd x; dirs",
        &["empty", "no other directory", "+2"],
    );
}

#[test]
fn looking_commands_up() {
    as_bash(
        r#"f() { :; }; type ncks cd; type -t f cd ncks; type -p ncks cd; type -P true; type -t no || echo $?
hash -r; hash ncks && echo known; hash no 2> /dev/null || type no 2> /dev/null || echo unknown
command -v f eval ncks; cd() { builtin cd "$@" && echo moved; }; cd .; unset cd; cd .
g() { echo "exported $1"; }; export -f g; bash -c 'g 1'; g() { echo again; }; bash -c g
echo 'echo no interpreter $1' > plain; chmod +x plain; ./plain 1; unalias ml 2> /dev/null || echo none"#,
    );
}

#[test]
fn traps_arrays_and_exec() {
    as_bash(
        r#"t=tmp.nc; trap "rm $t; echo \$? gone" EXIT; t=other; ncks -h a.nc tmp.nc
printf 'a b\n\nc' > list; mapfile -t lines < list; readarray < list; echo "${#lines[@]} ${lines[2]} ${MAPFILE[0]}"
read -p 'name? ' name < list; echo $name; declare -A pairs=(k 1 l 2); echo ${pairs[l]}
SECONDS=100; echo $((SECONDS / 50)); set -eu; echo $-; (exec > inner; echo in); echo out
(trap 'echo no' EXIT; exec ncks -h a.nc last.nc; echo no)"#,
    );
    fails_as_bash("trap 'echo no' EXIT; exec sh -c 'exit 5'; echo no", &[]);
}

#[test]
fn other_programs_run_in_the_background() {
    // Each job ends only once the script has gone past it.
    let script = r#"mkfifo p; cat p > got & reader=$!
ncks -h a.nc x.nc; echo sent > p; wait $reader; echo $?; rm p; ncks -h x.nc y.nc
sh -c 'exit 3' & wait $!; echo $?
sleep 60 & kill $!; wait $! 2> /dev/null; echo $?
true & sh -c 'exit 4' & job=$!; while kill -0 $job 2> /dev/null; do :; done; wait $job; echo $?"#;
    assert_eq!(Job::new(script).agrees_with_bash("timeout 50 ncrun").stderr, "");
    let job = Job::new(
        "mkfifo p; f() { cat p; ncks -h -d x,$i a.nc $1.$$; mv $1.$$ $1; }; ncks -h a.nc early.nc
         [ -e x.nc ]; i=1; f x.nc & echo sent > p; wait; rm p; ncks -h x.nc y.nc",
    );
    assert_says(&job.agrees_with_bash("timeout 50 ncrun"), &["line 2", "bash runs such jobs"]);
}

#[test]
fn an_operator_gets_the_variables_and_the_answers_of_the_script() {
    let script = r#"for i in 1 2; do
  mkdir $i; echo "k=$i;" > $i/k.nco; NCO_PATH=$i ncap2 -h -s '#include "k.nco"' a.nc $i.nc
done"#;
    as_bash(script);
    assert_says(&Job::new(script).run("ncrun --strict ../s.sh"), &["change of NCO_PATH"]);
    let job = Job::new(
        "echo o | ncks -h -v w a.nc b.nc; echo $?; yes a | ncks -h -v v a.nc b.nc; echo $?",
    );
    job.agrees_with_bash("ncrun");
}
