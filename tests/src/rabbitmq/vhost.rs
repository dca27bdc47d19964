use std::collections::BTreeSet;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::{Node, PASSWORD, USER};

/// A virtual host of a [`Node`], seen through the management API.
#[derive(Clone, Debug)]
pub struct Vhost {
    /// Its name.
    pub name: String,
    port: u16,
    management_port: u16,
}

impl Vhost {
    pub(super) fn create(port: u16, management_port: u16) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let vhost = Self {
            name: format!("test{}", COUNT.fetch_add(1, Ordering::Relaxed)),
            port,
            management_port,
        };
        vhost.api("PUT", "vhosts/{vhost}", &json!({}));
        vhost.permit(USER, [".*"; 3]);
        vhost
    }

    /// Its AMQP URL.
    pub fn url(&self) -> String {
        self.url_through(self.port)
    }

    /// Its AMQP URL with another port, such as a proxy's.
    pub fn url_through(&self, port: u16) -> String {
        format!("amqp://{USER}:{PASSWORD}@127.0.0.1:{port}/{}", self.name)
    }

    /// Its AMQP URL with the ports of several nodes of its cluster.
    pub fn url_of_all(&self, ports: impl IntoIterator<Item = u16>) -> String {
        let hosts = Vec::from_iter(ports.into_iter().map(|port| format!("127.0.0.1:{port}")));
        format!("amqp://{USER}:{PASSWORD}@{}/{}", hosts.join(","), self.name)
    }

    /// The same virtual host, seen through another node of its cluster.
    pub fn on(&self, node: &Node) -> Self {
        Self {
            name: self.name.clone(),
            port: node.port,
            management_port: node.management_port,
        }
    }

    /// The URL of the management API.
    pub fn management_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.management_port)
    }

    /// Adds a user with these patterns for configure, write and read, and gives the AMQP URL.
    pub fn url_with_permissions(&self, patterns: [&str; 3]) -> String {
        let user = format!("user-of-{}", self.name);
        self.api(
            "PUT",
            &format!("users/{user}"),
            &json!({ "password": PASSWORD, "tags": "" }),
        );
        self.permit(&user, patterns);
        self.url().replacen(USER, &user, 1)
    }

    fn permit(&self, user: &str, [configure, write, read]: [&str; 3]) {
        let permissions = json!({ "configure": configure, "write": write, "read": read });
        self.api(
            "PUT",
            &format!("permissions/{{vhost}}/{user}"),
            &permissions,
        );
    }

    /// Calls the management API, and panics if it fails. `{vhost}` in the path is this one.
    pub fn api(&self, method: &str, path: &str, body: &Value) -> Value {
        let url = format!(
            "{}/api/{}",
            self.management_url(),
            path.replace("{vhost}", &self.name)
        );
        let mut curl = Command::new("curl");
        curl.args([
            "--silent",
            "--show-error",
            "--fail-with-body",
            "--noproxy",
            "*",
            "--max-time",
            "120",
        ]);
        curl.args([
            "--user",
            &format!("{USER}:{PASSWORD}"),
            "--request",
            method,
            &url,
        ]);
        if !body.is_null() {
            curl.args([
                "--header",
                "Content-Type: application/json",
                "--data-raw",
                &body.to_string(),
            ]);
        }
        let output = curl.output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success(),
            "{method} {path}: {text} {}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_str(&text).unwrap_or_default()
    }

    /// Everything that was declared in it, a line each, as [`describe`](Self::describe) writes them.
    pub fn topology(&self) -> BTreeSet<String> {
        let list = |what| {
            self.api(
                "GET",
                &format!("{what}/{{vhost}}?disable_stats=true"),
                &Value::Null,
            )
        };
        Self::describe(
            &json!({ "exchanges": list("exchanges"), "queues": list("queues"), "bindings": list("bindings") }),
        )
    }

    /// The `exchanges`, `queues` and `bindings` of a document, without the broker's own: for
    /// example `exchange a fanout durable`, `queue a durable` and `binding a -> queue a`.
    pub fn describe(document: &Value) -> BTreeSet<String> {
        let all = |what: &str| document[what].as_array().unwrap().iter();
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let settings = |entity: &Value| {
            let flags = ["durable", "auto_delete", "internal", "exclusive"].into_iter();
            let flags = flags
                .filter(|flag| entity[flag] == true)
                .map(|flag| format!(" {flag}"));
            // RabbitMQ 4 adds the default type by itself.
            let arguments = entity["arguments"]
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| *value != "classic");
            let arguments: BTreeSet<_> = arguments
                .map(|(name, value)| format!(" {name}={}", text(value)))
                .collect();
            flags.chain(arguments).collect::<String>()
        };
        let exchanges = all("exchanges")
            .filter(|each| each["name"] != "" && !text(&each["name"]).starts_with("amq."))
            .map(|each| {
                format!(
                    "exchange {} {}{}",
                    text(&each["name"]),
                    text(&each["type"]),
                    settings(each)
                )
            });
        let queues =
            all("queues").map(|each| format!("queue {}{}", text(&each["name"]), settings(each)));
        let bindings = all("bindings")
            .filter(|each| each["source"] != "")
            .map(|each| {
                let [source, kind, destination] =
                    ["source", "destination_type", "destination"].map(|field| text(&each[field]));
                format!("binding {source} -> {kind} {destination}")
            });
        exchanges.chain(queues).chain(bindings).collect()
    }
}
