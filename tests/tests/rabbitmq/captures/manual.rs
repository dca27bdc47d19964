//! The Java example of docs/interop.md, run as it is printed.

use std::process::Command;

use super::Shop;
use crate::support::*;

const CLASS_PATH: &str = "/usr/share/java/amqp-client.jar:/usr/share/java/slf4j-api.jar";

#[tokio::test]
#[ignore = "needs RabbitMQ, Java and its RabbitMQ client"]
async fn the_java_example_sends_a_command_and_gets_the_event() {
    let manual = include_str!("../../../../docs/interop.md");
    let source = manual
        .split_once("```java\n")
        .unwrap()
        .1
        .split_once("```")
        .unwrap()
        .0;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("Storefront.java"), source).unwrap();

    let shop = Shop::open().await;
    let mut java = Command::new("timeout");
    java.args([
        &PATIENCE.as_secs().to_string(),
        "java",
        "-cp",
        CLASS_PATH,
        "Storefront.java",
        &shop.vhost.url(),
    ])
    .current_dir(&folder);
    let output = tokio::task::spawn_blocking(move || java.output().unwrap())
        .await
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let event: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        event["messageType"][0],
        "urn:message:Shop.Contracts:OrderPlaced"
    );
    assert_eq!(event["message"]["orderId"], "A-1");
}
