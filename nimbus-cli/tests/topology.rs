//! `nb topology`, against a real broker.

use std::process::Command;
use std::time::SystemTime;

use nimbus_core::catalog::{Catalog, ConsumerEntry, EndpointEntry, MessageEntry};
use nimbus_core::store::{Action, ActionKind, Arrival, Change, Outcome, Status, Store};
use nimbus_tests::rabbitmq::{Node, PASSWORD};
use nimbus_tests::service_bus::{Double, KEY};
use serde_json::{Value, json};

/// `Charge`, with a handler in each of these endpoints.
fn charged_by(endpoints: &[&str]) -> Catalog {
    let charge = MessageEntry::command("Shop", "Charge");
    endpoints.iter().fold(
        Catalog::new().with_message(charge.clone()),
        |catalog, &name| {
            let handler = ConsumerEntry::new(format!("{name}::charge"), name).consuming(&charge);
            catalog
                .with_endpoint(EndpointEntry::new(name))
                .with_consumer(handler)
        },
    )
}

/// The exit code, and all that was printed.
fn nb(broker: &str, catalog: &Catalog, arguments: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("catalog.json"), catalog.to_json()).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_nb"))
        .current_dir(&folder)
        .env("NIMBUS_BROKER", broker)
        .env_remove("NIMBUS_MANAGEMENT")
        .env_remove("NIMBUS_ENTRA_TOKEN")
        .env_remove("NIMBUS_STORE")
        .arg("topology")
        .args(arguments)
        .args(["--no-workspace", "--catalog", "catalog.json"])
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(!text.contains(PASSWORD) && !text.contains(KEY), "{text}");
    (output.status.code().unwrap(), text)
}

#[track_caller]
fn assert_ends((code, text): (i32, String), expected: i32, says: &str) {
    assert!(
        code == expected && text.contains(says),
        "exit code {code}:\n{text}"
    );
}

#[test]
fn what_is_wrong_before_the_broker_is_asked_needs_none() {
    let (url, valid) = (
        format!("http://user:{PASSWORD}@host"),
        charged_by(&["billing"]),
    );
    assert_ends(
        nb(&url, &charged_by(&["billing", "risk"]), &["apply"]),
        1,
        "The broker was not touched.",
    );
    assert_ends(
        nb(&url, &valid, &["apply"]),
        2,
        "the RabbitMQ URL is not valid",
    );
    assert_ends(nb(&url, &valid, &["apply", "--prune"]), 2, "--management");
    assert_ends(
        nb(&url, &valid, &["plan", "--ca-certificate", "missing.pem"]),
        2,
        "missing.pem",
    );
    assert_ends(
        nb(&url, &valid, &["move", "Pay", "--from", "a", "--to", "b"]),
        2,
        "no command `Pay`",
    );
    assert_ends(nb(&url, &valid, &["plan", "--help"]), 0, "NIMBUS_BROKER");
}

#[test]
#[ignore = "needs RabbitMQ"]
fn a_command_is_provisioned_moved_and_pruned() {
    let vhost = Node::shared().vhost();
    let (url, api) = (vhost.url(), vhost.management_url());
    let (billing, payments) = (charged_by(&["billing"]), charged_by(&["payments"]));

    assert_ends(nb(&url, &billing, &["plan"]), 0, "13 changes to make.");
    assert_ends(
        nb(&url, &charged_by(&["billing", "risk"]), &["apply"]),
        1,
        "multiple-consumers",
    );
    assert_ends(nb(&url, &charged_by(&[]), &["apply"]), 1, "no-consumer");
    assert_eq!(vhost.topology(), [].into());
    assert_ends(
        nb(&url, &billing, &["apply"]),
        0,
        "unchecked[no-management]",
    );
    assert_ends(
        nb(&url, &billing, &["apply", "--management", &api]),
        0,
        "No changes.",
    );
    assert_ends(
        nb(&url, &billing, &["plan", "--quorum"]),
        1,
        "conflict[different-arguments]",
    );

    assert_ends(
        nb(&url, &payments, &["apply"]),
        1,
        "conflict[claimed-command]",
    );
    let step = ["move", "Charge", "--from", "billing", "--to", "payments"];
    assert_ends(
        nb(&url, &payments, &step),
        0,
        "+ claim    Shop:Charge -> payments",
    );
    assert_ends(nb(&url, &payments, &step), 0, "No changes.");

    let retired = charged_by(&[]).with_endpoint(EndpointEntry::new("payments"));
    let (code, text) = nb(
        &url,
        &retired,
        &[
            "apply",
            "--partial",
            "--prune",
            "--management",
            &api,
            "--format",
            "json",
        ],
    );
    let removed =
        |kind| json!({ "action": "remove", "kind": kind, "name": "Shop:Charge -> payments" });
    let expected = json!({ "changes": [removed("binding"), removed("claim")], "findings": [], "applied": true });
    assert_eq!(
        (code, serde_json::from_str::<Value>(&text).unwrap()),
        (0, expected)
    );
}

#[test]
#[ignore = "needs RabbitMQ"]
fn the_broker_is_reached_over_tls() {
    let node = Node::shared();
    let url = node
        .vhost()
        .url_through(node.tls_port)
        .replace("amqp:", "amqps:")
        .replace("127.0.0.1", "localhost");
    let files = [
        ("ca-certificate", "authority.pem"),
        ("client-certificate", "client.pem"),
        ("client-key", "client.key"),
    ];
    let [authority, chain, key] =
        files.map(|(option, file)| format!("--{option}={}", node.certificate(file).display()));
    let billing = charged_by(&["billing"]);
    assert_ends(nb(&url, &billing, &["apply"]), 2, "not trusted");
    assert_ends(
        nb(&url, &billing, &["apply", &authority, &chain, &key]),
        0,
        "13 changes made.",
    );
}

#[test]
#[ignore = "needs Node.js"]
fn a_connection_string_chooses_service_bus() {
    let (double, emulator) = (Double::start(), Double::start());
    let (address, billing, payments) = (
        double.connection_string(),
        charged_by(&["billing"]),
        charged_by(&["payments"]),
    );
    let broken = charged_by(&["billing", "risk"]);
    assert_ends(
        nb(&address, &broken, &["apply"]),
        1,
        "The broker was not touched.",
    );
    assert_ends(
        nb(&address, &billing, &["apply", "--quorum"]),
        2,
        "for RabbitMQ",
    );
    let no_endpoint = format!("SharedAccessKey={KEY}");
    assert_ends(nb(&no_endpoint, &billing, &["apply"]), 2, "no `Endpoint`");
    assert_ends(nb(&address, &billing, &["plan"]), 0, "8 changes to make.");
    assert_eq!(double.entities(), json!({}));

    assert_ends(nb(&address, &billing, &["apply"]), 0, "8 changes made.");
    assert_ends(
        nb(&address, &billing, &["apply", "--prune"]),
        0,
        "No changes.",
    );
    let elsewhere = format!("http://localhost:{}", emulator.port);
    assert_ends(
        nb(&address, &billing, &["plan", "--management", &elsewhere]),
        0,
        "8 changes to make.",
    );
    assert_ends(
        nb(&address, &payments, &["apply", "--prune"]),
        1,
        "conflict[claimed-command]",
    );

    let keyless = format!("sb://localhost:{};UseDevelopmentEmulator=true", double.port);
    let step = "move Charge --from billing --to payments --entra-token entra.99999999999999";
    assert_ends(
        nb(&keyless, &payments, &Vec::from_iter(step.split(' '))),
        0,
        "+ claim    Shop:Charge -> payments",
    );
    assert_ends(nb(&address, &payments, &["plan"]), 0, "No changes.");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn on_service_bus_a_keyed_command_stays_while_the_old_store_has_work_for_it() {
    let (double, folder) = (Double::start(), tempfile::tempdir().unwrap());
    let [billing, payments] = ["billing", "payments"].map(|endpoint| {
        let mut catalog = charged_by(&[endpoint]);
        catalog.messages[0].session_key = Some("orderId".to_owned());
        catalog
    });
    let address = double.connection_string();
    assert_ends(nb(&address, &billing, &["apply"]), 0, "changes made.");
    let moving = |options: &[&str]| {
        let step = ["move", "Charge", "--from", "billing", "--to", "payments"];
        nb(&address, &payments, &[&step, options].concat())
    };
    assert_ends(moving(&["--prepare"]), 0, "give the move `--store`");
    let url = format!("sqlite://{}/billing.db", folder.path().display());
    assert_ends(moving(&["--store", &url]), 2, "billing.db");

    let (store, now) = (nimbus_resolver::connect(&url).await, SystemTime::now());
    let admit = |id: &str, urn: &str| {
        let mut arrival = Arrival::new(id, "{}", now);
        (arrival.message_type, arrival.session) = (urn.into(), Some(id.into()));
        arrival.ordered = true;
        Change::Admit(arrival)
    };
    let mut failure = Outcome::new("blocker", Status::Failed, now);
    failure.blocks = true;
    let changes = [
        admit("unrelated", "urn:message:Shop:Refund"),
        admit("blocker", &billing.messages[0].urn),
        Change::Finish(failure),
    ];
    let store = store.unwrap();
    store.apply("billing", &changes).await.unwrap();
    let refusal = "conflict[not-ready]: the store of `billing` has unfinished messages";
    assert_ends(moving(&["--store", &url]), 1, refusal);
    assert_ends(nb(&address, &billing, &["plan"]), 0, "No changes.");

    let skip = Action::new(ActionKind::Skip, "an operator", now);
    assert!(store.act("billing", "blocker", &skip).await.unwrap());
    let (code, text) = moving(&["--store", &url]);
    assert!(!text.contains("warning"), "{text}");
    assert_ends((code, text), 0, "+ claim    Shop:Charge -> payments");
}
