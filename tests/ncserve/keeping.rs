//! In Chromium: no slip, and no end of a job or of a token, loses work.

use serde_json::{Value, json};

use crate::browser::{Browser, ENTER};
use crate::harness::{GATED, Server, eventually, result_names, script};

#[test]
fn nothing_is_lost() {
    let (mut server, browser) = (Server::start(""), Browser::start());
    asks_for_the_token(&browser, &server);
    submits_only_what_is_meant(&browser, &server);
    keeps_a_script(&browser, &server);
    shows_and_keeps_what_a_running_job_has_done(&browser, &server);
    predicts_the_wait(&browser, &server);
    shows_every_plot(&browser, &server);
    keeps_the_form_when_the_token_changes(&browser, &mut server);
}

fn count(server: &Server) -> usize {
    server.get("jobs").as_array().unwrap().len()
}

fn asks_for_the_token(browser: &Browser, server: &Server) {
    browser.open(&format!("{}/api/jobs/7/files/a.nc", server.address()));
    browser.shows("This server needs its token");
    browser.inspect("token");
    browser.fill("token", &format!("wrong{ENTER}"));
    browser.shows("does not accept that token");
    browser.fill("token", &format!("{}{ENTER}", server.url));
    browser.shows("there is no job 7");
    browser.open(&format!("{}/?token=wrong", server.address()));
    browser.shows("small.nc");
    assert_eq!(browser.cookies(), json!([]));
}

fn submits_only_what_is_meant(browser: &Browser, server: &Server) {
    server.dir.ok("cd data; for name in a b c d e f g h i; do cp small.nc $name.nc; done");
    browser.visit(server, "new/average?first=small.nc");
    browser.shows("Predicted time");
    browser.click("[type=search]");
    browser.press(&format!("sm{ENTER}"));
    // The prediction has yet to come when Enter is pressed.
    browser.fill("years-last", &format!("2050{ENTER}"));
    browser.shows("no data for 2001");
    browser.press(ENTER);
    browser.holds("years-last", "2050");
    assert_eq!(count(server), 0);
    browser.fill("years-last", &format!("2000{ENTER}{ENTER}"));
    browser.shows("Downloads");
    browser.double_click("[aria-label='Run again: job 1']");
    browser.shows("Job 2 ");
    assert_eq!((&server.ended(2)["state"], count(server)), (&json!("done"), 2));
}

fn keeps_a_script(browser: &Browser, server: &Server) {
    const TEXT: &str = "ncra absent.nc out.nc\necho $1 > word";
    browser.visit(server, "new/script");
    browser.fill("script", TEXT);
    browser.fill("arguments", "two words");
    browser.click("[name=errexit]");
    browser.open("about:blank");
    browser.visit(server, "new/script");
    browser.holds("script", TEXT);
    browser.shows("cannot read absent.nc");
    browser.inspect("draft");
    browser.press_button("Run it anyway");
    browser.shows("done, with errors");
    assert_eq!(server.fetch("jobs/3/files/word").body, b"two words\n");
    browser.press_button("Edit and run again");
    browser.holds("script", TEXT);
    browser.holds("arguments", "two words\n");
    browser.until("!document.querySelector('[name=errexit]').checked");
    browser.visit(server, "new/script");
    browser.holds("script", "");
}

fn shows_and_keeps_what_a_running_job_has_done(browser: &Browser, server: &Server) {
    let id = server
        .submit(&script(&format!("ncra small.nc first.nc\nseq 30000; seq 30000 >&2\n{GATED}")));
    browser.visit(server, &format!("jobs/{id}"));
    browser.until("/Provenance[^]*Input[^]*small.nc[^]*ncra small.nc first.nc\\s+[\\d.]+ m?s/.test(document.body.innerText)");
    browser.shows("begun");
    assert_eq!(browser.texts(".state"), ["running"]);
    browser.inspect("running");

    browser.press_button("Cancel");
    browser.shows("files that it had finished");
    let job = server.ended(id);
    assert_eq!((&job["state"], result_names(&job)), (&json!("cancelled"), vec!["first.nc"]));
    let numbers: String = (1..=30_000).map(|number| format!("{number}\n")).collect();
    assert_eq!(browser.fetch("a[href*='/stdout']"), numbers.clone() + "begun\n");
    assert_eq!(browser.fetch("a[href*='/stderr']"), numbers);
}

fn predicts_the_wait(browser: &Browser, server: &Server) {
    // With no steps it reports no progress, from which its end could be predicted.
    let held = server.submit(&script("read word < gate"));
    let is_running = |job: &Value| job["state"] == "running";
    eventually("its start", || Some(server.get(&format!("jobs/{held}"))).filter(is_running));
    let waiting = server.submit(&script("ncra small.nc mean.nc"));
    let spec = &server.get(&format!("jobs/{waiting}"))["spec"];
    let predict = || Some(server.ask("POST", "estimate", spec).json());
    let next = eventually("a wait", || predict().filter(|it| it["unpredicted"] == 1));
    assert_eq!([&next["running"], &next["waiting"]], [1, 1]);
    assert!(next["wait_seconds"].as_f64() > Some(0.0), "{next}");
    browser.visit(server, "new/average?first=a.nc");
    browser.shows("Predicted wait: at least");
    browser.shows("for 2 jobs ahead");
    server.ask("POST", &format!("jobs/{waiting}/cancel"), &Value::Null);
    server.ask("POST", &format!("jobs/{held}/cancel"), &Value::Null);
    server.ended(held);
}

fn shows_every_plot(browser: &Browser, server: &Server) {
    let plots = "ncplot -d time,0 small.nc 0.png; for i in $(seq 14); do cp 0.png $i.png; done";
    browser.visit(server, &format!("jobs/{}", server.succeeds(&script(plots))["id"]));
    browser.shows("All 15 files as a zip");
    browser.evaluate("[...document.querySelectorAll('figure img')].at(14).scrollIntoView()");
    browser.until("[...document.querySelectorAll('figure img')].at(14).naturalWidth > 0");
    assert!(browser.fetch("a[href*='/archive']").starts_with("PK"));
}

fn keeps_the_form_when_the_token_changes(browser: &Browser, server: &mut Server) {
    browser.visit(server, "new/script");
    browser.fill("script", "echo one");
    browser.shows("Predicted time");
    server.change_token("another-token-of-some-length");
    browser.press(" two");
    browser.fill("token", &format!("{}{ENTER}", server.token()));
    browser.shows("Predicted time");
    browser.holds("script", "echo one two");
}

#[test]
fn a_cancelled_job_keeps_its_files_though_the_server_is_killed() {
    let mut server = Server::start("");
    let id = server.submit(&script(&format!("ncra small.nc first.nc; {GATED}")));
    server.begun(id);
    server.kill();
    let store = rusqlite::Connection::open(server.dir.path("store/jobs.sqlite")).unwrap();
    store.execute("UPDATE jobs SET cancelling = 1", []).unwrap();
    drop(store);
    server.start_again();
    let job = server.ended(id);
    assert_eq!((&job["state"], result_names(&job)), (&json!("cancelled"), vec!["first.nc"]));
}

#[test]
fn a_result_stays_while_a_job_has_yet_to_read_it() {
    let server = Server::with_series();
    server.succeeds(&script("toe --index mean tasmax_* out.nc"));
    server.occupy();
    let variant = server.submit(
        &json!({"kind": "variant", "job": 1, "file": "out.nc", "settings": {"method": "snr"}}),
    );
    server.ask("DELETE", "jobs/1", &Value::Null).refuses(409, "job 3 has yet to read");
    server.open_gate();
    assert_eq!(server.ended(variant)["state"], "done");
    assert_eq!(server.ask("DELETE", "jobs/1", &Value::Null).status, 204);
    assert_eq!(server.get("jobs/3/maps/toe.nc")["parameters"]["method"], "snr");
    let outside = json!({"kind": "variant", "job": 3, "file": "../../../../jobs.sqlite"});
    server.ask("POST", "jobs", &outside).refuses(404, "no result");
}
