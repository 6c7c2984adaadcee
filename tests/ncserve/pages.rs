//! The pages, in one browser, since starting it takes longer than all else.

use crate::browser::{Browser, ENTER, LEFT};
use crate::harness::{GATED, Server};

#[test]
fn the_pages_work_in_chromium() {
    let (server, browser) = (Server::with_series(), Browser::start());
    browser.open(&server.url);
    browser.shows("1950–2099");
    assert_eq!(browser.evaluate("location.search"), "");
    browser.inspect("data");
    finds_emergence_by_keyboard(&browser);
    explores_the_map(&browser);
    averages(&browser);
    cancels_and_reruns_a_script(&browser, &server);
    shows_markup_as_text(&browser, &server);
}

fn finds_emergence_by_keyboard(browser: &Browser) {
    browser.tab_to("a[href*='new/toe'][href*=tasmax]");
    browser.press(ENTER);
    browser.shows("Give a threshold.");
    browser.tab_to("[name=threshold]");
    browser.press("25degC");
    browser.shows("Predicted time");
    browser.inspect("form");
    browser.press(ENTER);
    browser.tab_to(".map");
    browser.press(ENTER);
    browser.shows("Near 45.0°N, 20.0°E");
    browser.press(LEFT);
    browser.shows("Near 45.0°N, 10.0°E");
    browser.shows("Emerges upward in 20");
    browser.shows("--threshold 25degC");
    browser.inspect("emergence");
}

fn explores_the_map(browser: &Browser) {
    let drawn =
        |part| browser.evaluate(&format!("document.querySelectorAll('.chart .{part}').length"));
    assert_eq!(["series", "band", "projection"].map(drawn), [1, 1, 3]);
    browser.click(".map");
    browser.until("document.querySelector('.cell').innerText.includes('45.0°N')");
    browser.evaluate("window.before = document.querySelector('.map img').src");
    browser.fill("tolerance", "7");
    browser.shows("expected a number from 0 to 1");
    browser.fill("tolerance", "0.2");
    browser.until(
        "document.querySelector('.map img').src !== before && !document.querySelector('.stale')",
    );
    browser.choose("method", "D");
    browser.until("!document.querySelector('.chart .projection')");
}

fn averages(browser: &Browser) {
    browser.click("nav a[href='#/new']");
    browser.click("a[href^='#/new/average']");
    browser.shows("Difference");
    browser.click("input[value^=tasmax]");
    browser.choose("over", "L");
    browser.choose("minus", "O");
    browser.fill("baseline-first", "1950");
    browser.fill("baseline-last", "1979");
    browser.shows("Predicted time");
    browser.inspect("average-form");
    browser.click("[type=submit]");
    browser.until("document.querySelector('figure img')?.naturalWidth > 0");
    browser.shows("difference.nc");
    browser.inspect("average");
}

fn cancels_and_reruns_a_script(browser: &Browser, server: &Server) {
    server.occupy();
    browser.click("nav a[href='#/new']");
    browser.click("a[href^='#/new/script']");
    browser.fill("script", "ncra smal.nc mean.nc");
    browser.shows("cannot read smal.nc");
    browser.press_button("Run it anyway");
    browser.shows("next in line");
    browser.click("nav a[href='#/jobs']");
    browser.until("document.querySelectorAll('progress:not([hidden])').length === 1");
    browser.inspect("jobs");
    browser.click("[aria-label='Cancel: job 3']");
    browser.shows("cancelled");
    browser.shows("failed");
    browser.click("[aria-label='Run again: job 3']");
    browser.shows(GATED);
    server.begun(5);
    server.open_gate();
    browser.shows("word.txt");
}

fn shows_markup_as_text(browser: &Browser, server: &Server) {
    const MARKUP: &str = "<img src=x id=injected>";
    server.dir.ok(&format!(
        "cd data; mkdir '{MARKUP}'; ncatted -a long_name,tasmax,o,c,'A {MARKUP}' -a title,global,o,c,'B {MARKUP}' small.nc '0{MARKUP}.nc'"
    ));
    browser.click("nav a[href='#/data']");
    browser.shows(&format!("0{MARKUP}.nc"));
    browser.shows(&format!("A {MARKUP}"));
    browser.click("summary");
    browser.shows(&format!("B {MARKUP}"));
    assert!(browser.evaluate("document.getElementById('injected')").is_null());
    browser.inspect("markup");

    let script = format!("echo 'C {MARKUP}'; echo > 'D {MARKUP}'");
    let job =
        server.succeeds(&serde_json::json!({"kind": "script", "title": MARKUP, "script": script}));
    browser.open(&format!("{}/#/jobs/{}", server.address(), job["id"]));
    browser.shows(&format!("D {MARKUP}"));
    assert!(browser.evaluate("document.getElementById('injected')").is_null());
}
