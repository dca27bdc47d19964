//! Whatever a sender or a handler wrote stays text, and a page stays small.

use std::collections::BTreeSet;
use std::time::SystemTime;

use nimbus_core::catalog::{Catalog, ConsumerEntry, Location, MessageEntry, Schema};
use nimbus_core::store::{Arrival, Change};
use serde_json::json;

use crate::catalog::register;
use crate::shop::{Shop, failure};
use crate::support::Console;

const EVIL: &str = "\"'></pre></title><evil on=1>&lt;\u{202E}\u{2066}\u{1b}[2J\0";
const SHOWN: &str = "\"'></pre></title><evil on=1>&lt; \\u{202e}\\u{2066}\\u{1b} [2J \\u{0}";

/// A failure with `text` in every place, and a message behind it.
fn store(shop: &Shop, endpoint: &str, text: &str, bytes: Vec<u8>) {
    let mut first = Arrival::new(text, bytes, SystemTime::now());
    (first.message_type, first.conversation_id) = (text.into(), Some(text.into()));
    (first.session, first.ordered) = (Some(text.into()), true);
    let mut second = first.clone();
    second.message_id = format!("{text}2").into();
    shop.apply(
        endpoint,
        &[
            Change::Admit(first),
            Change::Admit(second),
            failure(text, text),
        ],
    );
}

fn envelope(text: &str) -> Vec<u8> {
    let envelope = json!({
        "messageType": [text, "base"],
        "message": { "note": text },
        "headers": { text.get(..200).unwrap_or(text): text.get(..2000).unwrap_or(text) },
        "sourceAddress": text,
    });
    envelope.to_string().into_bytes()
}

/// Checks one page, and gives its links.
fn links_of_harmless(console: &Console, url: &str) -> Vec<String> {
    let page = console.get(url);
    // A stored type need not be in the catalog.
    assert!(
        page.status == 200 || (page.status == 404 && url.starts_with("/catalog/contract")),
        "{url}"
    );
    let html = page.html();
    assert!(html.len() < 1_000_000, "{url} has {} bytes", html.len());
    assert!(!html.contains("<evil") && !html.contains("\"'>"), "{url}");
    assert!(
        !html.contains(['\u{202E}', '\u{2066}', '\u{1b}', '\0']),
        "{url}"
    );
    let links = page.values("a ", "href");
    assert!(
        links
            .iter()
            .all(|link| link.starts_with('/') && link.len() < 8000),
        "{url}"
    );
    links
}

/// Follows every link, checks every page, and gives their paths.
fn crawl(console: &Console) -> BTreeSet<String> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec!["/".to_owned()]);
    while let Some(url) = pending.pop() {
        let target = url.split("&back=").next().unwrap().to_owned();
        if url.ends_with("/bytes") || !seen.insert(target) {
            continue;
        }
        pending.extend(links_of_harmless(console, &url));
    }
    seen.iter()
        .map(|url| url.split('?').next().unwrap().to_owned())
        .collect()
}

#[test]
fn markup_and_control_characters_are_text_on_every_page() {
    let shop = Shop::empty();
    store(&shop, EVIL, EVIL, envelope(EVIL));
    let schema = json!({ "type": "object", "properties": { EVIL: { "type": "string", "description": EVIL } } });
    let mut command =
        MessageEntry::command(EVIL, EVIL).with_schema(Schema::new(schema.clone(), schema));
    command.description = EVIL.into();
    let handler = |name: &str| {
        let handler = ConsumerEntry::new(name, name).consuming(&command);
        handler.producing(&command).at(Location::new(EVIL, EVIL, 1))
    };
    let catalog = Catalog::new()
        .with_consumer(handler(EVIL))
        .with_consumer(handler("other"));
    register(&shop, EVIL, &catalog.with_message(command));

    let console = Console::on(&shop);
    assert_eq!(
        Vec::from_iter(crawl(&console)).join(" "),
        "/ /ask /catalog /catalog/contract /confirm /failures /messages /messages/1 \
         /messages/1/edit /messages/2 /services /sessions /waiting"
    );
    console
        .page("/messages/1")
        .says(&[SHOWN, "Attempt 1", SHOWN, "Headers", SHOWN]);
}

#[test]
fn megabytes_are_clipped_and_can_still_be_acted_on() {
    let shop = Shop::empty();
    let huge = "<é\u{202E}".repeat(180_000);
    store(&shop, "billing", &huge, envelope(&huge));
    let wide = format!(
        r#"{{"messageType":["a"],"message":[{}0]}}"#,
        "[[1]],".repeat(170_000)
    );
    store(&shop, "billing", "wide", wide.into_bytes());
    let console = Console::on(&shop);
    for url in "/ /failures /sessions /messages /messages/1 /messages/3".split(' ') {
        links_of_harmless(&console, url);
    }
    let page = console.page("/messages/1").says(&["more bytes"]);
    console
        .follow(console.post("/act", &page.form("/act")))
        .says(&["Resubmitted 1 message."]);
}

#[test]
fn bytes_that_are_not_text_are_spelled_out_and_download_whole() {
    let shop = Shop::empty();
    let bytes = b"<html>\xff\xfe\0 caf\xc3";
    store(&shop, "billing", "binary", bytes.to_vec());
    let console = Console::on(&shop);
    let page = console.message("binary");
    let page = page.says(&["not a readable envelope", r"<html> \xff\xfe\u{0} caf \xc3"]);
    let download = console.page(&page.link("Download"));
    assert_eq!(download.bytes, bytes);
    assert_eq!(download.header("content-type"), "application/octet-stream");
    assert!(
        download
            .header("content-disposition")
            .starts_with("attachment")
    );
}
