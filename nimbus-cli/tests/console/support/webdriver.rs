//! Headless Chromium, driven through `chromedriver`.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Console, Process, http, wait_until};

/// The one name that the browser can look up. It is loopback.
pub(crate) const LOCAL_NAME: &str = "console.test";

pub(crate) struct Browser {
    address: String,
    session: String,
    _driver: Process,
    _profile: TempDir,
}

impl Browser {
    pub(crate) fn start() -> Self {
        let mut command = Command::new("chromedriver");
        let driver = command.arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = Process(driver.expect("chromedriver must be on the PATH"));
        let lines = BufReader::new(driver.0.stdout.as_mut().unwrap()).lines();
        let port = lines.map(Result::unwrap).find_map(|line| {
            let (_, port) = line.split_once("started successfully on port ")?;
            Some(port.trim_end_matches('.').to_owned())
        });
        let address = format!("127.0.0.1:{}", port.unwrap());

        let profile = TempDir::new().unwrap();
        let folder = format!("--user-data-dir={}", profile.path().display());
        let names = format!(
            "--host-resolver-rules=MAP {LOCAL_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        );
        let mut arguments = vec![
            "--headless",
            "--window-size=1280,900",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--no-proxy-server",
            &names,
            &folder,
        ];
        // As root, Chromium does not start with its sandbox.
        if profile.path().metadata().unwrap().uid() == 0 {
            arguments.push("--no-sandbox");
        }
        let wanted = json!({ "capabilities": { "alwaysMatch": {
            // The proxy's certificate is made by the test.
            "acceptInsecureCerts": true,
            "goog:chromeOptions": { "args": arguments },
            "goog:loggingPrefs": { "browser": "WARNING" },
        } } });
        let session = call(&address, "/session", &wanted).unwrap();
        Self {
            session: format!("/session/{}", session["sessionId"].as_str().unwrap()),
            address,
            _driver: driver,
            _profile: profile,
        }
    }

    pub(crate) fn on(console: &Console, path: &str) -> Self {
        let browser = Self::start();
        browser.open(&format!("http://{}{path}", console.address));
        browser
    }

    fn call(&self, path: &str, body: &Value) -> Result<Value, Value> {
        call(&self.address, &format!("{}{path}", self.session), body)
    }

    pub(crate) fn open(&self, url: &str) {
        self.call("/url", &json!({ "url": url })).unwrap();
    }

    /// Does something to the first element that an XPath finds, as soon as it can.
    #[track_caller]
    fn element(&self, xpath: &str, verb: &str, body: &Value) {
        wait_until(&format!("{xpath} takes a {verb}"), || {
            let found = self.call("/element", &json!({ "using": "xpath", "value": xpath }));
            found.is_ok_and(|found| {
                let id = found.as_object().unwrap().values().next().unwrap();
                self.call(&format!("/element/{}/{verb}", id.as_str().unwrap()), body)
                    .is_ok()
            })
        });
    }

    #[track_caller]
    pub(crate) fn click(&self, xpath: &str) {
        self.element(xpath, "click", &json!({}));
    }

    #[track_caller]
    pub(crate) fn type_in(&self, xpath: &str, text: &str) {
        self.element(xpath, "value", &json!({ "text": text }));
    }

    /// Moves the pointer to the middle of what a CSS selector finds, and gives that place.
    pub(crate) fn point_at(&self, selector: &str) -> (f64, f64) {
        let area = self.eval(&format!(
            "document.querySelector({}).getBoundingClientRect()",
            json!(selector)
        ));
        let middle = |start: &str, size: &str| {
            area[start].as_f64().unwrap() + area[size].as_f64().unwrap() / 2.0
        };
        let (x, y) = (middle("x", "width"), middle("y", "height"));
        self.devtools(
            "Input.dispatchMouseEvent",
            &json!({ "type": "mouseMoved", "x": x, "y": y }),
        );
        (x, y)
    }

    /// With this many milliseconds between the clicks.
    pub(crate) fn double_click(&self, selector: &str, pause: u64) {
        let (x, y) = self.point_at(selector);
        for count in [1, 2] {
            for kind in ["mousePressed", "mouseReleased"] {
                let event =
                    json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": count });
                self.devtools("Input.dispatchMouseEvent", &event);
            }
            std::thread::sleep(std::time::Duration::from_millis(pause));
        }
    }

    pub(crate) fn become_a_phone(&self) {
        let screen = json!({ "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true });
        self.devtools("Emulation.setDeviceMetricsOverride", &screen);
    }

    fn devtools(&self, command: &str, params: &Value) {
        let body = json!({ "cmd": command, "params": params });
        self.call("/goog/cdp/execute", &body).unwrap();
    }

    /// Waits until the page has asked the console something twice more.
    pub(crate) fn wait_for_two_rounds(&self) {
        self.eval("performance.clearResourceTimings()");
        let asked = "performance.getEntriesByType('resource').filter((each) => each.initiatorType === 'fetch').length >= 2";
        wait_until(asked, || self.eval(asked) == true);
    }

    /// The value of a JavaScript expression, or an error's description.
    pub(crate) fn eval(&self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        self.call("/execute/sync", &script)
            .unwrap_or_else(|error| error)
    }

    /// Waits until the element that a CSS selector finds shows this text.
    #[track_caller]
    pub(crate) fn sees(&self, selector: &str, text: &str) {
        let (selector, text) = (json!(selector), json!(text));
        let holds = format!("document.querySelector({selector}).innerText.includes({text})");
        wait_until(&holds, || self.eval(&holds) == true);
    }

    /// Script errors, and whatever the content security policy stopped.
    pub(crate) fn complaints(&self) -> Vec<Value> {
        let log = self.call("/se/log", &json!({ "type": "browser" })).unwrap();
        let entries = log.as_array().unwrap().iter().cloned();
        entries
            .filter(|entry| entry["source"] != "network")
            .collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        http::send(&self.address, &format!("DELETE {}", self.session), &[], "");
    }
}

fn call(address: &str, path: &str, body: &Value) -> Result<Value, Value> {
    let reply = http::send(address, &format!("POST {path}"), &[], &body.to_string());
    let value = serde_json::from_slice::<Value>(&reply.bytes).unwrap()["value"].take();
    if reply.status == 200 {
        Ok(value)
    } else {
        Err(value)
    }
}
