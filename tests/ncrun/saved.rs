//! A script as people save it gives the clean file's result, or a message that names the cause.

use crate::harness::{Job, assert_says};

const SCRIPT: &str =
    "#!/bin/bash\n# 20 @C\nncks -h \\\n  a.nc x.nc\ncat <<E\n$1\nE\necho ${BASH_SOURCE##*/}\n";

#[test]
fn line_ends_marks_and_comments_in_another_encoding() {
    for (start, end) in
        [("", "\r"), ("", "\r\n"), ("", "\r\r\n"), ("\u{feff}", "\n"), ("\u{feff}", "\r")]
    {
        for last in ["", "alias x=y\n"] {
            let text = format!("{start}{SCRIPT}{last}").replace('\n', end);
            let bytes: Vec<_> =
                text.bytes().map(|byte| if byte == b'@' { 0xb0 } else { byte }).collect();
            let job = Job::new(". ../saved.sh");
            job.0.write("saved.sh", bytes);
            for script in ["saved.sh", "s.sh"] {
                job.reset();
                assert_eq!(
                    job.ok(&format!("ncrun ../{script} one")).stdout,
                    "one\nsaved.sh\n",
                    "{text:?}"
                );
                assert_eq!(job.names(), "a.nc b.nc x.nc");
            }
        }
    }
}

#[test]
fn a_carriage_return_that_is_meant_stays() {
    Job::new("echo 'a\rb'\n# tr -d '\r'\n").agrees_with_bash("ncrun");
    assert_eq!(Job::new("#!/bin/bash\recho run\n").ok("ncrun ../s.sh").stdout, "run\n");
}

#[test]
fn other_encodings() {
    let job = Job::new("");
    job.0.write("s.sh", b"echo 20 \xb0C | od -An -tx1\n");
    assert_eq!(job.ok("ncrun ../s.sh").stdout, job.ok("bash ../s.sh").stdout);
    assert_says(&job.run("ncrun --strict ../s.sh"), &["line 1", "not UTF-8"]);
    job.0.write(
        "s.sh",
        "\u{feff}echo\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    job.0.refuses("ncrun s.sh", &["UTF-16"]);
}
