//! Each stated limit ends in a refusal that names it, and the server goes on.

use serde_json::json;

use crate::harness::{GATED, Server, assert_has, result_names, script};

#[test]
fn requests_and_the_queue() {
    let server = Server::start("--max-queue 2");
    let submit = |spec| server.ask("POST", "jobs", &spec);
    submit(script(&"#".repeat(4 << 20))).refuses(413, "limit of 4 MiB");
    submit(json!({"kind": "script", "script": ":", "title": "x".repeat(201)}))
        .refuses(400, "limit of 200");
    submit(json!({"kind": "script", "script": ":", "errexti": true})).refuses(400, "errexti");
    submit(json!({"kind": "toe", "inputs": []})).refuses(400, "at least one");
    submit(json!({"kind": "toe", "inputs": ["absent.nc"]})).refuses(400, "no file absent.nc");
    server.occupy();
    let waiting = [(); 2].map(|()| server.submit(&script(":")));
    submit(script(":")).refuses(429, "limit of 2 waiting jobs");
    server.open_gate();
    assert_eq!(server.ended(waiting[1])["state"], "done");
    server.succeeds(&script(":"));
}

#[test]
fn time() {
    let server = Server::start("--max-time 1");
    let job = server.run(&script(&format!("echo > kept; {GATED}")));
    assert_has(&job["error"], "time limit of 1 s");
    assert_eq!(result_names(&job), ["kept"]);
    assert_eq!(server.children(), [0; 0]);
}

#[test]
fn memory_and_output() {
    let server = Server::start("--max-memory 128M --max-output 1M");
    let text = |doublings| format!("x=x; for i in $(seq {doublings}); do x=$x$x; done;");
    for (line, limit) in [
        (text(23) + "for i in $(seq 60); do a[i]=$x; done", "memory limit of 128 MiB"),
        (
            "ncrcat $(for i in $(seq 80); do echo small.nc; done) long.nc".into(),
            "output limit of 1 MiB",
        ),
        ("for i in $(seq 80); do cp small.nc $i.nc; done".into(), "output limit of 1 MiB"),
        (text(16) + "for i in $(seq 40); do echo \"$x\"; done", "output limit of 1 MiB"),
    ] {
        let job = server.run(&script(&line));
        assert_has(&job["error"], limit);
        assert_eq!(job["state"], "failed");
        let kept = server.dir.ok(&format!("du -sb store/jobs/{} | cut -f1", job["id"])).stdout;
        assert!(kept.trim().parse::<u64>().unwrap() < 1_100_000, "{line}: {kept}");
    }
    server.succeeds(&script("ncra small.nc mean.nc"));
}
