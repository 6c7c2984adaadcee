//! A store that version 0.1.0 wrote opens whole. `store-0.1.0.tar.gz` has it, with its data and, in
//! `answers.json`, what that version answered.

use serde_json::Value;

use crate::browser::Browser;
use crate::harness::{Server, result_names};

/// Every field that was there has the same value.
fn assert_extends(new: &Value, old: &Value, place: &str) {
    match old {
        Value::Object(fields) => fields.iter().for_each(|(key, old)| {
            assert!(new.get(key).is_some(), "{place} lacks {key}");
            assert_extends(&new[key], old, &format!("{place}.{key}"));
        }),
        Value::Array(items) => {
            assert_eq!(new.as_array().map(Vec::len), Some(items.len()), "{place}");
            items.iter().enumerate().for_each(|(at, old)| assert_extends(&new[at], old, place));
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn a_released_store_opens_and_its_requests_are_answered_alike() {
    let mut server = Server::start("");
    server.kill();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ncserve/store-0.1.0.tar.gz");
    server
        .dir
        .ok(&format!("rm -r data store; tar xzf '{archive}' --no-same-owner; cp -r store old"));
    server.start_again();
    let answers: Value =
        serde_json::from_slice(&std::fs::read(server.dir.path("answers.json")).unwrap()).unwrap();
    assert_eq!(server.token(), answers["token"]);
    for (path, old) in answers["gets"].as_object().unwrap() {
        assert_extends(&server.get(path), old, path);
    }
    for id in 1..=3 {
        let job = server.get(&format!("jobs/{id}"));
        assert!(!result_names(&job).is_empty());
        for name in result_names(&job) {
            let old = std::fs::read(server.dir.path(&format!("old/jobs/{id}/1/work/{name}")));
            assert_eq!(server.fetch(&format!("jobs/{id}/files/{name}")).body, old.unwrap());
        }
    }
    // These were running and waiting when that server was killed.
    assert_eq!([5, 6].map(|id| server.ended(id)["state"].clone()), ["done"; 2]);

    for (id, name, variable) in [(1, "toe.nc", "toe"), (2, "difference.nc", "tas")] {
        let old = server.get(&format!("jobs/{id}"));
        assert_eq!(server.ask("POST", "estimate", &old["spec"]).status, 200);
        let again = server.ask("POST", &format!("jobs/{id}/rerun"), &Value::Null).json();
        let new = server.ended(again["id"].as_u64().unwrap());
        assert_eq!(result_names(&new), result_names(&old));
        let [new, old] = [new, old].map(|job| server.values(&job, name, variable));
        crate::support::assert_close(&new, &old, 1e-4);
    }

    let browser = Browser::start();
    browser.open(&server.url);
    browser.visit(&server, "jobs/1");
    browser.shows("Year of emergence");
    browser.until("document.querySelector('figure img').complete");
    browser.press_button("Edit and run again");
    browser.shows("Predicted time");
    browser.inspect("released");
}
