//! Jobs run in order, and none is lost to a crowd or a crash.

use serde_json::{Value, json};

use crate::harness::{Server, assert_has, eventually, process_status, result_names, script};

#[test]
fn jobs_wait_their_turn_and_can_be_cancelled_rerun_and_deleted() {
    let server = Server::start("");
    let post = |path: &str| server.ask("POST", path, &Value::Null);
    server.occupy();
    for name in ["b", "c", "d"] {
        server.submit(&script(&format!("echo {name} > {name}")));
    }
    assert_eq!(server.get("jobs/4/status")["ahead"], 2);
    server.fetch("jobs/1/files/word.txt").refuses(409, "has not ended");
    server.ask("DELETE", "jobs/1", &Value::Null).refuses(409, "has not ended");
    assert_eq!(post("jobs/3/cancel").json()["state"], "cancelled");
    assert_eq!(post("jobs/1/cancel").json()["cancelling"], true);

    let jobs = [1, 2, 3, 4].map(|id| server.ended(id));
    assert_eq!(
        jobs.each_ref().map(|job| &job["state"]),
        ["cancelled", "done", "cancelled", "done"]
    );
    assert!(jobs[0]["finished"].as_str() <= jobs[1]["started"].as_str());
    assert!(jobs[1]["finished"].as_str() <= jobs[3]["started"].as_str());
    post("jobs/2/cancel").refuses(409, "already ended");

    assert_eq!(post("jobs/3/rerun").json()["id"], 5);
    assert_eq!(result_names(&server.ended(5)), ["c"]);
    assert_eq!(server.ask("DELETE", "jobs/5", &Value::Null).status, 204);
    server.fetch("jobs/5").refuses(404, "no job 5");
    assert!(!server.dir.path("store/jobs/5").exists());
    assert_eq!(server.submit(&script(":")), 6);
}

#[test]
fn progress_shows_within_one_long_command() {
    let server = Server::with_series();
    let id = server
        .submit(&script("nces $(for i in $(seq 2000); do echo tasmax_2006-2099.nc; done) mean.nc"));
    eventually("progress", || {
        let job = server.get(&format!("jobs/{id}/status"));
        assert!(job["finished"].is_null(), "{job}");
        job["progress"].as_f64().filter(|&share| share > 0.0 && share < 1.0)
    });
}

#[test]
fn the_queue_and_results_survive_kill_9() {
    let mut server = Server::start("");
    server.succeeds(&script("echo kept > kept"));
    let (interrupted, waiting) = (server.occupy(), server.submit(&script("echo later > later")));
    let (token, orphan) = (server.token().to_owned(), server.children()[0]);
    server.kill();
    eventually("the job to end with its server", || {
        process_status(orphan).is_empty().then_some(())
    });
    server.start_again();
    assert_eq!(server.token(), token);
    assert_eq!(server.fetch("jobs/1/files/kept").body, b"kept\n");
    server.begun(interrupted);
    server.open_gate();
    assert_eq!(server.ended(interrupted)["attempts"], 2);
    assert_eq!(server.fetch("jobs/2/files/word.txt").body, b"open\n");
    assert_eq!(result_names(&server.ended(waiting)), ["later"]);
}

#[test]
fn a_store_in_use_or_of_another_version_is_refused() {
    let mut server = Server::start("");
    let again = "timeout 20 ncserve --data data --store store --port 0";
    server.dir.refuses(again, &["another ncserve"]);
    server.kill();
    let store = rusqlite::Connection::open(server.dir.path("store/jobs.sqlite")).unwrap();
    store.pragma_update(None, "user_version", 2).unwrap();
    drop(store);
    server.dir.refuses(again, &["format version 2", "reads version 1"]);
}

#[test]
fn fifty_clients_at_once_lose_no_job() {
    let server = Server::start("--jobs 3");
    let together = std::sync::Barrier::new(50);
    let client = |day: usize| {
        together.wait();
        let id = server
            .submit(&script(&format!("ncks -H -C -v time -d time,{day} -s %g small.nc > day")));
        assert_eq!(server.ended(id)["attempts"], 1);
        let printed =
            String::from_utf8(server.fetch(&format!("jobs/{id}/files/day")).body).unwrap();
        assert_eq!(printed.trim(), format!("{}.5", 18_000 + day));
    };
    std::thread::scope(|scope| (0..50).for_each(|day| drop(scope.spawn(move || client(day)))));
    let jobs = server.get("jobs");
    assert_eq!(
        jobs.as_array().unwrap().iter().map(|job| &job["state"]).collect::<Vec<_>>(),
        ["done"; 50]
    );
}

#[test]
fn a_launcher_that_cannot_start_fails_the_job() {
    let server = Server::start("--launcher 'no-such-launcher -n 2'");
    let job = server.run(&json!({"kind": "script", "script": ":"}));
    assert_has(&job["error"], "cannot start no-such-launcher");
}

#[test]
fn a_launcher_that_refuses_is_quoted() {
    let server = Server::start(r#"--launcher "sh -c 'exec >&2; echo No slots; echo ---; false'""#);
    let job = server.run(&json!({"kind": "script", "script": ":"}));
    assert_eq!(job["error"], "No slots");
}

#[test]
fn jobs_run_confined_under_mpirun() {
    let server = Server::start("--launcher 'mpirun --oversubscribe -n 2'");
    let lines = "echo $OMPI_COMM_WORLD_SIZE; for i in 0 1 2 3; do ncks -d time,$i small.nc $i.nc; done; ncrcat ?.nc all.nc";
    let job = server.succeeds(&script(lines));
    assert_eq!((&job["stdout"], &job["stderr"]), (&json!("2\n"), &json!("")));
    assert_eq!(server.values(&job, "all.nc", "time"), [18_000.5, 18_001.5, 18_002.5, 18_003.5]);
    assert_has(&server.run(&script("ncks $DATA/../private/secret.nc x.nc"))["error"], "outside");
}

#[test]
fn a_store_needs_no_locks_or_shared_memory_of_its_file_system() {
    let mut server = Server::start("");
    server.succeeds(&script("echo kept > kept"));
    server.kill();
    server.dir.ok("touch -d '2 minutes ago' store/lock");
    server.start_again_with("nolocks");
    assert_eq!(server.fetch("jobs/1/files/kept").body, b"kept\n");
    server.succeeds(&script("ncks small.nc copy.nc"));
    assert!(!server.dir.path("store/jobs.sqlite-shm").exists());
    let again = format!(
        "{} timeout 20 ncserve --data data --store store --port 0",
        crate::support::faulty("nolocks")
    );
    server.dir.refuses(&again, &["another ncserve"]);
}

#[test]
fn a_job_whose_results_cannot_be_synced_is_not_done() {
    let mut server = Server::start("");
    server.kill();
    server.start_again_with("nosync");
    let job = server.run(&script("echo lost > result"));
    assert_eq!(job["state"], "failed");
    assert_has(&job["error"], "cannot store result");
}
