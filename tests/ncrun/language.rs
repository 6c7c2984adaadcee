//! Each feature of the shell prints what it prints under bash.

use crate::harness::{fails_as_bash, left_to_bash};

/// Also when bash is handed the script as `ncrun` writes it out again, which has other line numbers.
#[track_caller]
fn as_bash(script: &str) {
    crate::harness::as_bash(script);
    left_to_bash(&format!("eval jobs; {}", script.replace("$LINENO", "")), &[]);
}

#[test]
fn quoting_and_splitting() {
    as_bash(
        r#"
show() { printf '<%s>' "$@"; echo " $#"; }
x='a  b'; e=
show $x "$x" '$x' \$x "\$x \" \\ \a" a"$x"b a${x}b $e "$e" ""$e $'t\tq\x41\101\'' a\ b "a\
b" c\
d
show "$@"; show $@; show "$*"; show x"$@"y; show "${@:2}" "${@:2:1}" "${@: -1}" $# "$0"
set --; show "$@"; show "$@" ""; show "x$@"
IFS=,; l='a,,b, c,'; show $l; set -- p q; show "$*" $*; j=$*; show "$j"
IFS=' ,'; l=' a , b,,c '; show $l x$l; IFS=; show $x; unset IFS; show $x
show ~/x "~" a~ ~2 # a comment
show time=1 -d time,0,1 a=b=c [ ] { } {} $ a$ "$"
"#,
    );
}

#[test]
fn parameter_expansion() {
    as_bash(
        r#"
f=dir/sub/tas_Amon_x.tar.nc; e=; star='*'
echo ${f%.*} ${f%%.*} ${f#*/} ${f##*/} ${f%.nc} ${f#nothing} ${#f} ${f%_[a-z].*} ${f#???} "${f%"$star"}" ${f%%$star}.
echo ${f/a/A} ${f//a/A} ${f/#dir/D} ${f/%nc/N} ${f//[_.]/-} ${f/_*_/} ${f//\//:} ${f/tas/&&} ${f/#/p} ${f//}
echo ${f:4} ${f:4:3} ${f: -2} ${f:(-6):3} ${f:2:-3} ${f:99}. ${f^} ${f^^} ${f,,} ${f:0:1+1}
echo ${u-d} ${e-d}. ${e:-d} ${f:+set} ${e:+set}. ${e+set} ${u:=new} $u "${n:-a  b}" ${n:-a  b} "${n:-"q  r"}" "${n:-'s'}"
name=f; echo ${!name} ${n:-${f##*.}} ${1} ${10:-none} ${#1} $LINENO
s=é.ü; echo ${s%.*} ${s#*.}
"#,
    );
}

#[test]
fn arrays() {
    as_bash(
        r#"
a=(x "y z" {1..3} *.nc); a+=(last); a[10]=ten; i=1
printf '<%s>' "${a[@]}" ${a[@]} "${a[*]}" ${#a[@]} ${#a[1]} "${a[i]}" "${a[$i+1]}" ${a[-1]} $a "${!a[@]}"; echo
printf '<%s>' "${a[@]:1:2}" "${a[@]%.nc}" "${a[@]/#/-}"; echo
unset 'a[1]'; a[0]+=x; echo "${a[@]}" ${#a[@]}; none=(); echo ${#none[@]} "${none[@]:-empty}"
b=([2]=c d
   e); echo ${!b[@]} ${b[@]}
declare -A m=([CESM2]=1 [MIROC6]=2 [rcp85]=3 ["two words"]=4); k=GFDL-ESM4; m[$k]=5; m[rcp85]+=0
for key in "${!m[@]}"; do echo "$key ${m[$key]}"; done; echo ${#m[@]} ${m[none]:-no} $((m[CESM2] + 1))
for n in {1..300}; do m[model$n]=$n; done; echo ${m[@]}
"#,
    );
}

#[test]
fn braces_and_arithmetic() {
    as_bash(
        r#"
x=v; echo {01..12} {1..10..3} {5..1} {-2..2} {a..e} {008..011} f{a,b{1,2},}.nc {a,b}{c,d} ${x}{1,2} "{a,b}" {a} {1..x} \{a,b} {"a b",c}
i=7; echo $((i*2+1)) $((i/2)) $((-i%3)) $((2**10)) $((i>3?1:0)) $((10#08)) $((010)) $((0x1f)) $((i<<2|1)) $((~i)) $((!i)) $[i+1]
echo $((i++)) $((++i)) $((i+=5)) $i $(( $i - (1 + 2) * 3 )) $((0 && i++)) $i $((unset_one + 1)) $(( 1 - -1 ))
e=1+2; echo $((e*2)) $(($e*2)); let "j = i * 2" k=j+1; echo $j $k; ((i -= 14)); echo $?; ((i == 0)) && echo zero
declare -i n=2+3; n+=4; echo $n; m=12; echo $((m % 12 + 1)) $((m >= 12 || m < 0))
"#,
    );
}

#[test]
fn control_flow() {
    as_bash(
        r#"
for i in 1 2 3; do for j in a b c; do
    [ $j = b ] && continue; [ $i = 2 ] && continue 2; [ $i$j = 3c ] && break 2; echo $i$j
done; done
for word; do echo "$word"; done; for word in; do echo no; done
for ((i = 0; i < 3; i++)); do echo $i; done
for ((;;)); do ((++i > 5)) && break; done; echo $i
while [ $i -gt 4 ]; do i=$((i - 1)); done; until ((i == 2)); do ((i--)); done; echo $i
for v in tas pr x.nc 7 '*'; do
    case $v in tas|ts) echo T;; p?) echo P;& never) echo fell;; *.nc) echo file;;& [0-9]) echo digit;; "*") echo star;; *) echo other; esac
    if [ "$v" = tas ]; then echo a; elif [ "$v" = pr ]; then echo b; else echo c; fi
done
true && false || echo or; ! false && echo not; false; echo $?; (exit 3); echo $?
x=1; (x=2; cd /; echo $x); { x=3; }; echo $x; x=4 true; echo $x
"#,
    );
}

#[test]
fn functions() {
    as_bash(
        r#"
x=outer
inner() { echo "$x $y $# $1"; y=changed; }
function outer { local x=$x-local y; inner "$@"; shift; echo "$y $*"; return 4; }
outer p q; echo "$? $x ${y-unset} $1"
factorial() { if (($1 < 2)); then echo 1; else echo $(($1 * $(factorial $(($1 - 1))))); fi; }
factorial 6; y=prefix inner; echo ${y-unset}
ncks() { echo wrapped; }; ncks; unset -f ncks; command -v ncks >/dev/null && echo installed
export E=1; F=2 sh -c 'echo $E $F $x.'; readonly R=1; echo $R
"#,
    );
}

#[test]
fn conditions() {
    as_bash(
        r#"
t() { "$@" && printf y || printf n; }
t [ a = a ]; t [ a != a ]; t [ -z "" ]; t [ -n "" ]; t [ "" ]; t [ x ]; t [ 2 -lt 10 ]; t [ 08 -eq 8 ]; t test 3 -ge 4; t [ ! a = b ]
t [ a = a -o a = b -a b = c ]; t [ \( a = a -o a = b \) -a b = c ]; t [ -f a.nc ]; t [ -d a.nc ]; t [ -e c.nc ]; t [ -d . ]
t [ -s a.nc ]; t [ -r a.nc ]; t [ -x a.nc ]; t [ -L a.nc ]; t [ a.nc -nt c.nc ]; t [ a.nc -ef ./a.nc ]; t [ -f "" ]; t [ -f a.nc/ ]; echo
f=tas_1999.nc; p='*.nc'
[[ $f == *.nc && $f != pr* ]] && echo 1; [[ $f == $p ]] && echo 2; [[ $f == "$p" ]] || echo 3; [[ ! -f $f || 1+1 -eq 2 ]] && echo 4
[[ $f =~ ^([a-z]+)_([0-9]{4})\.nc$ ]] && echo ${BASH_REMATCH[@]}; [[ a < b ]] && [[ -v f ]] && echo 5; [[ $f =~ "s.1" ]] || echo 6
"#,
    );
}

#[test]
fn text_built_ins() {
    as_bash(
        r#"
echo -n a; echo -e 'b\tc\0101\n'; echo -E 'd\n' -n; echo -ne 'e\cf'; echo -- -x; echo
printf '%02d %5s|%-5s|%.2s %x %o %c %% %6.2f %e %g\n' 7 a b xyz 255 8 hello 3.14159 1234.5 0.00001
printf '%s-%s\n' a b c; printf '%*d %b %+d %d %d\n' 4 2 'x\ty' 3 010 "'A"; printf -v padded %03d 5; echo $padded; printf -- '-%d\n' ''
seq 3; seq -s, 2 2 9; seq -w 8 10; seq -w 01 03; seq 5 1; seq 3 -1 1; seq 0 0.25 1; seq -f 'y%04g' 9 10; seq -2 0; seq -w -1 1; seq 1 2.5
basename /a/b.nc; basename a/b.nc .nc; basename a/b/; basename /; basename .nc .nc; basename -s .nc a.nc d/b.nc
dirname a/b/c; dirname a; dirname /a; dirname a/b/; dirname /
echo "$(echo "a  $(echo b)"; echo; echo)|`echo c \`echo d\``" $(seq 2)
"#,
    );
}

#[test]
fn redirections_pipes_and_other_programs() {
    as_bash(
        r#"
echo one > t.txt; echo two >> t.txt; { echo three; sh -c 'echo four; echo five >&2'; echo six; } >> t.txt 2>&1
while read -r line; do echo "[$line]"; done < t.txt; echo "$(< t.txt)"; [ -s t.txt ] && wc -l < t.txt
printf 'a b  c d \n1,2,\nlast' | { read x y; echo "$x|$y"; IFS=, read -r -a f; echo ${#f[@]}; read z || echo "$z"; }
v=1; cat <<END > doc.txt
$v $((v + 1)) \$v "q" $(echo s)
END
cat doc.txt - <<'END'
$v
END
read p q <<< "x y z"; echo $q
yes | head -2 | tr y n; echo b a | tr ' ' '\n' | sort | while read w; do v=2; echo $w; done; echo $v
false | true; echo $?; set -o pipefail; false | true; echo $?
echo "$(echo a; sh -c 'echo b'; echo c)"; echo gone > /dev/null; sh -c 'exit 7' &
wait $!; echo $?
exec > rest.txt; echo hidden; ls
"#,
    );
}

#[test]
fn errors_end_what_they_end_under_bash() {
    fails_as_bash("set -u\necho a\necho $missing\necho b", &["line 3", "missing: unbound"]);
    fails_as_bash(
        "x=$(echo ${u:?is needed}; echo no)\necho $? $x\n: ${4:?usage}\necho no",
        &["is needed", "line 3", "usage"],
    );
    fails_as_bash(
        "nosuchprogram\necho $?\ncd nowhere\necho $?\n[ a -lt 1 ]\necho $?\necho x > no/f\necho $?",
        &["not found", "line 3", "line 7"],
    );
    fails_as_bash("printf '%02d\\n' 08; echo $?", &["invalid number"]);
    fails_as_bash(
        "set -e\nf() { false; echo in; }\nf || echo no\nif f; then :; fi\nfalse && true\n! true\nx=$(false; echo a)\n\
         { false && true; }\nlocal_() { local y=$(false); }; local_\n(false; echo no) || echo caught\nx=$(false)\necho no",
        &[],
    );
    fails_as_bash("trap 'echo bye $? $x' EXIT\nx=1\n(trap 'echo sub' EXIT; echo in)\nexit 5", &[]);
}
