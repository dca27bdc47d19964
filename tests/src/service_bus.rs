//! The test double of Azure Service Bus in `tests/service-bus`, in a process of its own.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

use serde_json::{Value, json};

/// The key of the policy that has every right.
pub const KEY: &str = "cm9vdCBrZXkgb2YgdGhlIGRvdWJsZQ+/=";

/// The folder of the double and of the programs on Microsoft's SDKs.
pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("service-bus")
}

/// What `.ci/setup/service-bus.sh` installs.
fn tools() -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/service-bus");
    let tools = std::env::var_os("NIMBUS_SERVICE_BUS_TOOLS").map_or_else(default, PathBuf::from);
    assert!(
        tools.exists(),
        "run `source .ci/setup/service-bus.sh` first"
    );
    tools
}

/// Node, with `rhea` and Microsoft's JavaScript SDK.
pub fn node() -> Command {
    let mut node = Command::new("node");
    node.env("NODE_PATH", tools().join("node_modules"))
        .env("NO_PROXY", "localhost");
    node
}

/// Python, with Microsoft's SDK.
pub fn python() -> Command {
    let mut python = Command::new(tools().join("python/bin/python"));
    python.env("no_proxy", "localhost");
    python
}

/// An empty namespace. It ends with its input, so it cannot outlive the test.
#[derive(Debug)]
pub struct Double {
    /// Where it speaks both AMQP and HTTP.
    pub port: u16,
    process: Mutex<(Child, BufReader<ChildStdout>)>,
}

impl Double {
    /// One that now and then throttles, and answers a write with a passing 409.
    pub fn start() -> Self {
        let mut command = node();
        command.arg(folder().join("double/main.js"));
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.expect("Node.js");
        let (mut output, mut port) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut port).unwrap();
        Self {
            port: port.trim().parse().expect("the double did not start"),
            process: Mutex::new((child, output)),
        }
    }

    /// With every right, and without TLS.
    pub fn connection_string(&self) -> String {
        Self::connection_string_at(self.port)
    }

    /// The same, through a proxy on this port.
    pub fn connection_string_at(port: u16) -> String {
        format!(
            "Endpoint=sb://localhost:{port}/;SharedAccessKeyName=RootManageSharedAccessKey;\
             SharedAccessKey={KEY};UseDevelopmentEmulator=true"
        )
    }

    /// With the rights to send and to listen, but not to manage.
    pub fn limited_connection_string(&self) -> String {
        let full = self.connection_string();
        full.replace("RootManageSharedAccessKey", "service")
            .replace(KEY, "c2VuZCBhbmQgbGlzdGVu+/=")
    }

    /// Calls one of the `controls` in `double/main.js`: its name, then its parameters.
    pub fn control(&self, call: Value) -> Value {
        let (child, output) = &mut *self.process.lock().unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "{call}").unwrap();
        let mut answer = String::new();
        output.read_line(&mut answer).unwrap();
        serde_json::from_str(&answer).expect("the double has ended")
    }

    /// Changes some of the `settings` in `double/namespace.js`.
    pub fn set(&self, settings: Value) {
        self.control(json!(["set", settings]));
    }

    /// Every entity by its path, with its fields, its messages' bodies and its dead letters.
    pub fn entities(&self) -> Value {
        self.control(json!(["entities"]))
    }

    /// What it has counted, and every write to its management API.
    pub fn seen(&self) -> Value {
        self.control(json!(["seen"]))
    }
}

impl Drop for Double {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.process.get_mut().map(|(child, _)| child.wait());
    }
}
