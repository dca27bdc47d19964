//! A running console, and ways to talk to it.

pub(crate) mod http;
pub(crate) mod webdriver;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use self::http::Reply;
use crate::shop::Shop;

pub(crate) const MANUAL: &str = include_str!("../../../../docs/console.md");

/// A child process that ends with the test.
pub(crate) struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(crate) struct Console {
    process: Process,
    /// Such as `127.0.0.1:40123`.
    pub address: String,
    /// Sent with every request.
    pub cookie: String,
}

impl Console {
    pub(crate) fn on(shop: &Shop) -> Self {
        Self::start(&mut shop.command("console --port 0"))
    }

    pub(crate) fn start(command: &mut Command) -> Self {
        let mut process = Process(command.spawn().unwrap());
        let mut line = String::new();
        let mut output = BufReader::new(process.0.stdout.as_mut().unwrap());
        output.read_line(&mut line).unwrap();
        let address = line.strip_prefix("The console is at http://");
        let console = Self {
            process,
            address: address
                .unwrap_or_default()
                .trim_end_matches(['/', '\n'])
                .to_owned(),
            cookie: String::new(),
        };
        assert!(address.is_some(), "{line}{}", console.stop());
        console
    }

    /// Gives the rest of what it printed.
    pub(crate) fn stop(mut self) -> String {
        let child = &mut self.process.0;
        child.kill().unwrap();
        let (out, err) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        std::io::read_to_string(out.chain(err)).unwrap()
    }

    pub(crate) fn send(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let headers = [&[("Cookie", &*self.cookie)], headers].concat();
        http::send(&self.address, request, &headers, body)
    }

    pub(crate) fn get(&self, url: &str) -> Reply {
        self.send(&format!("GET {url}"), &[], "")
    }

    pub(crate) fn post(&self, url: &str, form: &str) -> Reply {
        self.send(&format!("POST {url}"), &[], form)
    }

    /// A page that must exist.
    #[track_caller]
    pub(crate) fn page(&self, url: &str) -> Reply {
        self.get(url).is(200)
    }

    /// The page that a redirect leads to.
    #[track_caller]
    pub(crate) fn follow(&self, reply: Reply) -> Reply {
        self.page(reply.is(303).header("location"))
    }

    /// The page of the message with this id.
    #[track_caller]
    pub(crate) fn message(&self, id: &str) -> Reply {
        self.follow(self.get(&format!("/find?q={id}")))
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

#[track_caller]
pub(crate) fn assert_in_manual(text: &str) {
    assert!(MANUAL.contains(text), "docs/console.md lacks:\n{text}");
}
