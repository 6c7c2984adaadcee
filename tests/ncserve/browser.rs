//! Headless Chromium, driven through ChromeDriver's WebDriver protocol.

use std::fs::File;
use std::process::{Child, Command};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::harness::{Server, agent, eventually};
use crate::support::Dir;

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const LEFT: &str = "\u{e012}";

pub struct Browser {
    driver: Child,
    session: String,
    _dir: Dir,
}

impl Browser {
    pub fn start() -> Self {
        let dir = Dir::new();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").stdout(File::create(dir.path("log")).unwrap());
        let driver =
            command.spawn().expect("no chromedriver: install chromium and chromium-driver");
        let port = eventually("chromedriver", || {
            let log = std::fs::read_to_string(dir.path("log")).unwrap();
            Some(log.split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        });
        let profile = format!("--user-data-dir={}", dir.path("profile").display());
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
            --disable-background-networking --disable-component-update --disable-dev-shm-usage";
        let mut flags: Vec<_> = flags.split(' ').chain([profile.as_str()]).collect();
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let mut browser =
            Self { driver, session: format!("http://127.0.0.1:{port}/session"), _dir: dir };
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.resize(1280);
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let mut response =
            agent().post(format!("{}{path}", self.session)).send_json(&body).unwrap();
        let mut answer: Value = response.body_mut().read_json().unwrap();
        assert!(response.status().is_success(), "{path} {body}: {}", answer["value"]["message"]);
        answer["value"].take()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    fn resize(&self, width: u32) {
        let size = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", size);
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    #[track_caller]
    pub fn until(&self, condition: &str) {
        eventually(condition, || (self.evaluate(condition) == true).then_some(()));
    }

    /// Shows the page `route` anew.
    pub fn visit(&self, server: &Server, route: &str) {
        self.open(&format!("{}/#/none", server.address()));
        self.evaluate(&format!("location.replace({})", json!(format!("#/{route}"))));
        self.until("document.title.includes(document.querySelector('h1')?.textContent + ' –') && !/^Data/.test(document.title)");
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) {
        let all = self.evaluate("document.body.innerText");
        assert!(!all.as_str().unwrap().contains(text), "{all} has {text:?}");
    }

    /// Those of the matching elements that have any.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(
            self.evaluate(&format!("{all}.map((it) => it.innerText).filter(Boolean)")),
        )
        .unwrap()
    }

    #[track_caller]
    pub fn holds(&self, name: &str, value: &str) {
        self.until(&format!(
            "document.querySelector(\"[name='{name}']\")?.value === {}",
            json!(value)
        ));
    }

    pub fn cookies(&self) -> Value {
        self.devtools("Storage.getCookies", json!({}))["cookies"].take()
    }

    /// What a link gives, with no more than the browser sends for it.
    #[track_caller]
    pub fn fetch(&self, selector: &str) -> String {
        let link = format!("document.querySelector({}).href", json!(selector));
        self.evaluate(&format!("fetch({link}).then((it) => it.text())"))
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn press_button(&self, text: &str) {
        let find = format!(
            "[...document.querySelectorAll('button')].findLast((it) => it.checkVisibility() && it.innerText === {})",
            json!(text)
        );
        self.post(&format!("{}/click", self.found(&find)), json!({}));
    }

    #[track_caller]
    pub fn submit(&self) {
        self.shows("Predicted time");
        self.click("[type=submit]");
        self.shows("Provenance");
    }

    /// The second click comes when the first has had time to change the page.
    pub fn double_click(&self, selector: &str) {
        self.element(selector);
        let place = self.evaluate(&format!(
            "document.querySelector({}).getBoundingClientRect()",
            json!(selector)
        ));
        let [x, y] = ["x", "y"].map(|axis| place[axis].as_f64().unwrap() + 20.0);
        for count in [1, 2] {
            for kind in ["mousePressed", "mouseReleased"] {
                let event =
                    json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": count});
                self.devtools("Input.dispatchMouseEvent", event);
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    }

    /// Types, chooses or ticks, as the field needs.
    #[track_caller]
    pub fn enter(&self, name: &str, text: &str) {
        let selector = format!("[name='{name}']");
        let field = format!("document.querySelector({})", json!(selector));
        self.until(&format!("{field}?.checkVisibility()"));
        match self.evaluate(&format!("{field}.type")).as_str() {
            Some("checkbox") => self.click(&selector),
            Some("select-one") => self.choose(name, text),
            _ => self.fill(name, text),
        }
    }

    pub fn upload(&self, name: &str, file: &std::path::Path) {
        self.choose(name, file.to_str().unwrap());
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        self.until(&format!("document.body.innerText.includes({})", json!(text)));
    }

    #[track_caller]
    fn element(&self, selector: &str) -> String {
        self.found(&format!("document.querySelector({})", json!(selector)))
    }

    #[track_caller]
    fn found(&self, expression: &str) -> String {
        eventually(expression, || {
            let found = self.evaluate(expression);
            Some(format!("/element/{}", found.as_object()?.values().next()?.as_str()?))
        })
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.element(selector)), json!({}));
    }

    #[track_caller]
    pub fn fill(&self, name: &str, text: &str) {
        let field = self.element(&format!("[name='{name}']"));
        // Control-A, so that the text replaces what is there as it would for a user.
        self.post(&format!("{field}/value"), json!({"text": format!("\u{e009}a\u{e000}{text}")}));
    }

    /// Picks an option by typing how it begins. WebDriver's click on one sends no `input` event.
    #[track_caller]
    pub fn choose(&self, name: &str, text: &str) {
        let field = self.element(&format!("[name='{name}']"));
        self.post(&format!("{field}/value"), json!({"text": text}));
    }

    /// Types wherever the focus is.
    pub fn press(&self, keys: &str) {
        let stroke =
            |key: char| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let actions: Vec<_> = keys.chars().flat_map(stroke).collect();
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": actions}]}),
        );
    }

    #[track_caller]
    pub fn tab_to(&self, selector: &str) {
        self.element(selector);
        let arrived = format!("document.activeElement.matches({})", json!(selector));
        let step = |_| {
            self.press(TAB);
            self.evaluate(&arrived) == true
        };
        assert!((0..60).any(step), "the Tab key never reaches {selector}");
    }

    /// Checks the page at a phone's width and a desktop's, and keeps pictures in `$NCOPS_SCREENSHOTS`.
    #[track_caller]
    pub fn inspect(&self, name: &str) {
        for width in [360, 1280] {
            self.resize(width);
            if let Some(directory) = std::env::var_os("NCOPS_SCREENSHOTS") {
                let height = self.evaluate("document.documentElement.scrollHeight");
                let clip = json!({"x": 0, "y": 0, "width": width, "height": height, "scale": 1});
                let shot = self.devtools(
                    "Page.captureScreenshot",
                    json!({"captureBeyondViewport": true, "clip": clip}),
                );
                let path = std::path::Path::new(&directory).join(format!("{name}-{width}.png"));
                std::fs::write(
                    path,
                    BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap(),
                )
                .unwrap();
            }
            let overflow = self.evaluate("document.documentElement.scrollWidth - innerWidth");
            assert!(overflow.as_i64() <= Some(0), "{name} is {overflow} pixels wider than {width}");
        }
        let unlabelled = "[...document.querySelectorAll('input, select, textarea')].filter((field) => !field.labels.length && !field.ariaLabel).length";
        assert_eq!(self.evaluate(unlabelled), 0);
        // Refusals are logged too, but only script errors and breaches of the policy are faults.
        let log = self.post("/se/log", json!({"type": "browser"}));
        let faults: Vec<_> =
            log.as_array().unwrap().iter().filter(|entry| entry["source"] != "network").collect();
        assert!(faults.is_empty(), "{faults:?}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let page = json!({"script": "return document.body.innerText", "args": []});
            let answer = agent().post(format!("{}/execute/sync", self.session)).send_json(page);
            eprintln!("The page: {:?}", answer.and_then(|it| it.into_body().read_to_string()));
        }
        let _ = agent().delete(&self.session).call();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
