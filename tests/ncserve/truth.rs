//! In Chromium: a page never makes a result look like more, or other, than it is.

use serde_json::json;

use crate::browser::Browser;
use crate::harness::{SERIES, Server, mean, result_names, script};
use crate::support::assert_close;

#[test]
fn the_pages_tell_what_happened() {
    let (server, browser) = (Server::with_series(), Browser::start());
    browser.open(&server.url);
    refuses_a_threshold_in_other_units(&browser, &server);
    saves_the_live_map(&browser, &server);
    follows_the_rules_of_meaning(&browser, &server);
    names_the_errors_of_scripts(&browser, &server);
}

fn refuses_a_threshold_in_other_units(browser: &Browser, server: &Server) {
    browser.click("a[href*='new/toe'][href*=tasmax]");
    browser.fill("threshold", "25");
    browser.until("document.querySelector('[name=threshold] + .unit').innerText === 'K'");
    browser.shows("“Threshold”: no value comes near 25 K, as a sample of tasmax runs from 290");
    browser.until("document.querySelector('[type=submit]').disabled");
    browser.inspect("threshold");
    browser.fill("threshold", "250degC");
    browser.shows("no value comes near 523.");
    browser.fill("history-first", "1900");
    browser.shows("not “History” 1900 to 1999");
    browser.until("document.querySelector('[name=history-first]').ariaInvalid === 'true'");
    browser.lacks("--");
    assert_eq!(server.get("jobs"), json!([]));
    browser.fill("history-first", "1950");
    browser.fill("threshold", "298");
    browser.submit();
}

fn saves_the_live_map(browser: &Browser, server: &Server) {
    browser.fill("tolerance", "0.2");
    browser.until("[...document.querySelectorAll('.card')].some((card) => /^Downloads[^]*own settings/.test(card.innerText))");
    browser.inspect("changed-map");
    let shown = browser.evaluate("document.querySelector('.map img').src");
    browser.press_button("Make the shown map a job");
    browser.shows("Emergence from job 1, tolerance 0.2");
    let job = server.ended(2);
    assert_eq!(result_names(&job), ["provenance.json", "toe.nc", "toe.png"]);
    assert_eq!(server.get("jobs/2/maps/toe.nc")["maps"][0]["image"], shown);
    server.dir.ok("toe -v tasmax --threshold 298 --tolerance 0.2 data/tasmax_* direct.nc");
    assert_eq!(server.values(&job, "toe.nc", "toe"), server.dir.values("direct.nc", "toe"));
    browser.shows("Downloads");
    browser.lacks("own settings");
    browser.press_button("Edit and run again");
    browser.holds("tolerance", "0.2");
    browser.fill("tolerance", "0.3");
    browser.submit();
    browser.shows("Emergence from job 1, tolerance 0.3");
}

fn follows_the_rules_of_meaning(browser: &Browser, server: &Server) {
    server.dir.ok(&format!(
        "cd data; mkdir mixed; ncks --years 2004,2005 {0} mixed/past.nc; ncks --years 2006,2007 {1} mixed/low.nc
        ncks --years 2006,2007 --to-units degC {1} mixed/celsius.nc; ncap2 -s tasmax+=1 mixed/low.nc mixed/high.nc
        ncks --years 2007,2008 {1} mixed/overlap.nc",
        SERIES[0], SERIES[1]
    ));
    let average = |names: [&str; 2]| {
        browser.visit(server, &format!("new/average?path=mixed&first=mixed/{}.nc", names[0]));
        browser.click(&format!("input[value='mixed/{}.nc']", names[1]));
    };
    let check = |id, years, note| {
        browser.submit();
        browser.shows("mean.png");
        browser.until(&format!(
            "[...document.querySelectorAll('.note')].some((note) => /{note}/.test(note.innerText))"
        ));
        let wanted: Vec<_> = (0..12).map(|cell| mean(Clone::clone(&years), cell)).collect();
        assert_close(&server.values(&server.ended(id), "mean.nc", "tasmax"), &wanted, 1e-4);
    };
    average(["past", "celsius"]);
    browser.shows("degC");
    check(4, 2004..=2007, "converted from degC to K");
    browser.inspect("converted");
    average(["low", "overlap"]);
    check(5, 2006..=2008, "each time counts once");
    average(["low", "high"]);
    browser.shows("choose series that follow each other in time");
    browser.lacks("--");
    browser.until("document.querySelector('[type=submit]').disabled");
    browser.inspect("scenarios");
    server.dir.ok(&format!("ncks --years 2006,2008 data/{} data/mixed/longer.nc", SERIES[1]));
    average(["high", "longer"]);
    browser.shows("choose series that follow each other in time, such as");
    browser.lacks("--");
}

fn names_the_errors_of_scripts(browser: &Browser, server: &Server) {
    let run = |text: &str| {
        let job = server.run(&json!({"kind": "script", "script": text}));
        browser.visit(server, &format!("jobs/{}", job["id"]));
        browser.shows("Provenance");
        job
    };
    run("ncra no.nc a.nc || true\nncra absent.nc b.nc\ncd nowhere\nncra small.nc c.nc");
    assert_eq!(browser.texts(".state"), ["done, with errors"]);
    let errors = browser.texts(".error");
    assert!(
        errors.len() == 2 && errors[0].starts_with("line 2: ncra: cannot read absent.nc"),
        "{errors:?}"
    );
    assert!(errors[1].starts_with("line 3: cd: "), "{errors:?}");
    browser.inspect("with-errors");
    browser.click("nav a[href='#/jobs']");
    browser.shows("done, with errors");

    run("set -e\nncra no.nc a.nc || echo handled\nncra absent.nc b.nc\necho never");
    let errors = browser.texts(".error");
    assert!(
        errors.len() == 1 && errors[0].starts_with("line 3: ncra: cannot read absent.nc"),
        "{errors:?}"
    );

    let job = run("ncra small.nc kept.nc\necho File too large, memory allocation of 1 >&2\nexit 3");
    assert_eq!(browser.texts(".error"), ["line 3: the script ends with status 3"]);
    assert_eq!(result_names(&job), ["kept.nc"]);
    browser.lacks("limit");
}

#[test]
fn the_cause_of_a_failure_is_what_ended_the_script() {
    let server = Server::start("");
    for (text, cause, errors) in [
        (
            "if ncra no.nc a.nc; then :; fi\ncp no.nc b.nc\nif [ $? -ne 0 ]; then :; fi",
            None,
            &[][..],
        ),
        ("ncra no.nc a.nc 2> /dev/null\nmkdir d; mkdir d 2> /dev/null\n[ -f x ]\n:", None, &[]),
        ("(set -e; ncra no.nc a.nc)\nncra --nonsense\necho > no/file\n:", None, &[1, 2, 3]),
        ("ncra no.nc a.nc\nncwa a.nc b.nc", Some("line 2: ncwa: not run"), &[1, 2]),
        (":\nncra no.nc a.nc || exit 4\ncd nowhere", Some("line 2: ncra: cannot read"), &[2]),
        (":\ncd nowhere || { echo no; exit 1; }", Some("line 2: cd: "), &[]),
        ("set -e; trap 'rm -f x' EXIT\nmkdir a/b/c", Some("line 2: mkdir: "), &[2]),
        ("cd nowhere\n[[ a == b ]]", Some("line 2: the script ends with status 1"), &[1]),
        (":\necho ${x:?is needed}", Some("line 2: "), &[2]),
        (":\npython x", Some("line 2: --strict allows only"), &[]),
        ("ulimit -f 1\nncks small.nc copy.nc", Some("line 2: ncks: "), &[2]),
    ] {
        let job = server.run(&json!({"kind": "script", "script": text}));
        let lines = job["errors"].as_array().unwrap().iter().map(|it| it["line"].as_u64().unwrap());
        assert_eq!(lines.collect::<Vec<_>>(), errors, "{text}");
        assert_eq!(job["failed_commands"], errors.len(), "{text}");
        let found = job["error"].as_str();
        assert!(
            found.zip(cause).map_or(found == cause, |(it, cause)| it.starts_with(cause)),
            "{text}: {found:?}"
        );
    }
    let forged = server.run(&script(r#"echo '{"limit":"file"}' >> ../record"#));
    assert!(forged["error"].as_str().unwrap().contains("outside"), "{forged}");
}
