//! Pausing, forgetting, editing, cancelling and ending handoffs, beside a running service.

use std::time::Duration;

use nimbus_core::catalog::{Catalog, ConsumerEntry, EndpointEntry, MessageEntry};
use nimbus_core::store::{Arrival, Change};
use serde_json::json;

use crate::catalog::register;
use crate::postgres::Cluster;
use crate::service::{Service, charged};
use crate::shop::{FAILED, Shop, arrival, failure};
use crate::support::{Console, wait_until, webdriver::Browser};

const DAY: Duration = Duration::from_hours(24);

/// A payment that lacks its instalment, and blocks its order.
fn unreadable(shop: &Shop, id: &str, order: &str) {
    let arrival = Change::Admit(arrival(id, "ChargePayment", order, 0));
    shop.apply(
        "billing",
        &[arrival, failure(id, "missing field `instalment`")],
    );
}

#[track_caller]
pub(crate) fn refuses(shop: &Shop, words: &str, why: &str) {
    let ran = shop.nb(words);
    assert_eq!(
        (ran.code, &*ran.out),
        (1, "Nothing was changed.\n"),
        "{}",
        ran.err
    );
    assert!(ran.err.contains(why), "{words}: {}", ran.err);
}

pub(crate) fn write(shop: &Shop, name: &str, text: impl AsRef<[u8]>) {
    std::fs::write(shop.folder.path().join(name), text).unwrap();
}

#[test]
fn a_pause_outlives_a_restart_and_shows_everywhere() {
    let shop = Shop::empty();
    let service = Service::start(&shop);
    unreadable(&shop, FAILED, "P-1");
    service.charge("P-1", 2, None);
    wait_until("it is deferred", || {
        shop.statuses() == ["Deferred", "Failed"]
    });
    refuses(&shop, "pause biling", "only: billing");
    refuses(&shop, "resume billing", "is not paused");
    assert_eq!(shop.nb("pause billing --by ada").code, 0);
    refuses(&shop, "pause billing", "paused already");
    drop(service);
    assert!(
        shop.nb(&format!("skip {FAILED}"))
            .err
            .contains("billing is paused: by ada")
    );

    let console = Console::on(&shop);
    console.page("/").says(&[
        "1 endpoint needs attention",
        "billing has 1 pending message and no live replica",
    ]);
    let stopped = shop.nb("services");
    assert!(
        stopped.code == 1 && stopped.out.contains("Stopped, paused"),
        "{}",
        stopped.out
    );
    console.page("/metrics").says(&[
        r#"live_replicas{endpoint="billing"} 0"#,
        r#"paused{endpoint="billing"} 1"#,
    ]);

    let _service = Service::start(&shop);
    for url in ["/", "/failures", "/messages/1", "/catalog", "/waiting"] {
        console
            .page(url)
            .says(&["billing is paused", "ada"])
            .lacks("no live replica");
    }
    assert!(shop.nb("messages").err.contains("billing is paused"));
    let billing = &shop.json("services")["endpoints"][0];
    assert_eq!(
        [&billing["state"], &billing["replicas"][0]["version"]],
        ["Running", "1.4.2"]
    );
    let page = console
        .page("/services")
        .says(&["billing Paused 1 live", "1.4.2", "last seen"]);
    assert_eq!(charged("P-1"), [0; 0]);
    console
        .follow(console.post("/act", &page.form("/act")))
        .says(&["Resumed billing."])
        .lacks("is paused");
    wait_until("it runs", || charged("P-1") == [2]);
    wait_until("the chart shows it", || {
        console
            .page("/")
            .text()
            .contains("1 completed 1 skipped 0 failed")
    });
}

#[test]
fn a_stopped_endpoint_shows_though_its_messages_wait_in_the_broker() {
    let shop = Shop::empty();
    let service = Service::start(&shop);
    let console = Console::on(&shop);
    console.page("/").says(&["Nothing needs attention"]);
    drop(service);
    console
        .page("/")
        .says(&["an endpoint has stopped", "No live replica", "billing"]);
    assert_eq!(shop.nb("forget billing").code, 0);
    console.page("/").says(&["Nothing needs attention"]);
}

#[test]
fn an_edit_is_refused_before_it_is_typed_where_the_broker_keeps_the_message() {
    let shop = Shop::empty();
    let mut kept = failure(FAILED, "no");
    if let Change::Finish(outcome) = &mut kept {
        (outcome.kept_by_broker, outcome.blocks) = (true, false);
    }
    let arrival = Change::Admit(arrival(FAILED, "ChargePayment", "K-1", 0));
    shop.apply("billing", &[arrival, kept]);
    write(&shop, "body.json", "{}");
    let why = "queue keeps this message";
    refuses(&shop, &format!("edit {FAILED} body.json"), why);
    let console = Console::on(&shop);
    console.get("/messages/1/edit").is(409).says(&[why]);
}

/// The catalog that `billing` left under an earlier name.
fn register_old_name(shop: &Shop) {
    let charge = MessageEntry::command("Shop.Billing", "ChargePayment");
    let handler = ConsumerEntry::new("payments::charge", "payments").consuming(&charge);
    let catalog = Catalog::new().with_endpoint(EndpointEntry::new("payments"));
    register(
        shop,
        "payments",
        &catalog.with_consumer(handler).with_message(charge),
    );
}

fn a_retired_endpoint_can_be_forgotten(shop: &Shop) {
    register_old_name(shop);
    let _service = Service::start(shop);
    refuses(shop, "forget billing", "has a live replica");
    refuses(shop, "pause payments", "no replica that could pause");
    let console = Console::on(shop);
    let page = console
        .page("/catalog")
        .says(&["multiple-consumers", "payments shares a command"]);
    let question = console.page(&page.lacks("billing shares").link("Forget…"));
    let done = console.follow(console.post("/act", &question.form("/act")));
    done.says(&["Forgot payments."]).lacks("multiple-consumers");
    console
        .page("/")
        .says(&["Nothing needs attention"])
        .lacks("payments");
    refuses(shop, "forget payments", "There is no endpoint");
}

fn an_edit_is_checked_and_keeps_the_original(shop: &Shop, order: &str) {
    let service = Service::start(shop);
    unreadable(shop, FAILED, order);
    service.charge(order, 2, None);
    let (words, original) = (
        format!("edit {FAILED} body.json"),
        shop.nb(&format!("show {FAILED} --raw")).out,
    );
    for (body, why) in [
        (
            r#"{"orderId":"KEY","instalment":"one"}"#,
            "error: $.message.instalment",
        ),
        (r#"{"orderId":"KEY"}"#, "instalment"),
        (
            r#"{"orderId":"KEY","instalment":1},"messageId":"x""#,
            "is not JSON",
        ),
        (
            r#"{"orderId":"other","instalment":1}"#,
            "the session key must stay",
        ),
        (
            r#"{"orderId":"KEY","instalment":1,"nope":""}"#,
            "--allow-warnings",
        ),
        ("", "is not JSON"),
    ] {
        write(shop, "body.json", body.replace("KEY", order));
        refuses(shop, &words, why);
    }
    write(
        shop,
        "body.json",
        format!("\u{FEFF}{{\"orderId\":\"{order}\",\r\n\"instalment\":1}}\r\n"),
    );
    assert_eq!(shop.nb(&words).out, "Edited and resubmitted 1 message.\n");
    wait_until("both run, in order", || charged(order) == [1, 2]);
    refuses(shop, &words, "not a failure");

    let action = &shop.json(&format!("show {FAILED}"))["records"][0]["actions"][0];
    assert_eq!([&action["by"], &action["replaced"]], ["ops", &original]);
    let console = Console::on(shop);
    let page = console.message(FAILED).says(&[
        "edited",
        "instalment",
        "Edited and resubmitted by ops",
        &original,
    ]);
    assert_eq!(
        console.page(&page.values("?replaced=", "href")[0]).html(),
        original
    );
}

#[test]
fn forgetting_and_editing_on_sqlite() {
    a_retired_endpoint_can_be_forgotten(&Shop::empty());
    an_edit_is_checked_and_keeps_the_original(&Shop::empty(), "E-1");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn forgetting_and_editing_on_postgres() {
    let mut shop = Shop::empty();
    shop.url = Cluster::shared().create_database();
    a_retired_endpoint_can_be_forgotten(&shop);
    an_edit_is_checked_and_keeps_the_original(&shop, "E-2");
}

#[test]
fn an_envelope_that_cannot_be_read_is_replaced_whole() {
    let shop = Shop::empty();
    let _service = Service::start(&shop);
    let mut cut = Arrival::new(
        FAILED,
        &b"{\"messageType\":[\xff"[..],
        std::time::SystemTime::now(),
    );
    (cut.session, cut.ordered) = (Some("E-3".into()), true);
    shop.apply(
        "billing",
        &[
            Change::Admit(cut),
            failure(FAILED, "the envelope is unreadable"),
        ],
    );
    let mut envelope = json!({
        "messageId": "0198c5de-0000-7000-8000-00000000000f",
        "messageType": ["urn:message:Shop.Billing:ChargePayment"],
        "message": { "orderId": "E-3", "instalment": 1 },
    });
    write(&shop, "new.json", envelope.to_string());
    refuses(
        &shop,
        &format!("edit {FAILED} new.json"),
        "replace the whole envelope",
    );
    refuses(
        &shop,
        &format!("edit {FAILED} new.json --envelope"),
        "the message id must stay",
    );

    envelope.as_object_mut().unwrap().remove("messageId");
    let console = Console::on(&shop);
    let form = console
        .page("/messages/1/edit")
        .says(&["Envelope"])
        .form("/act");
    let text = String::from_iter(form_urlencoded::byte_serialize(
        envelope.to_string().as_bytes(),
    ));
    for _double_click in 0..2 {
        let done = console.post("/act", &format!("{form}&text={text}"));
        console
            .follow(done)
            .says(&["Edited and resubmitted 1 message."]);
    }
    wait_until("it completes", || shop.statuses() == ["Completed"]);
    assert_eq!(charged("E-3"), [1]);
}

#[test]
fn nb_lists_and_ends_what_waits() {
    let shop = Shop::empty();
    let service = Service::start(&shop);
    assert_eq!(
        shop.nb("scheduled").out,
        "There are no scheduled messages.\n"
    );
    service.charge_after("W-1", 2 * DAY);
    service.charge_after("W-2", DAY);
    let listed = shop.json("scheduled --limit 1");
    assert_eq!(
        [&listed["scheduled"][0]["session"], &listed["more"]],
        [&json!("W-2"), &json!(true)]
    );
    let id = listed["scheduled"][0]["messageId"].as_str().unwrap();
    let console = Console::on(&shop);
    console
        .message(id)
        .says(&["W-2", "due in 23 h"])
        .lacks("W-1");
    assert_eq!(
        shop.nb(&format!("scheduled --cancel {}", id.to_uppercase()))
            .code,
        0
    );
    refuses(
        &shop,
        &format!("scheduled --cancel {id}"),
        "No message with that id is scheduled",
    );
    let left = shop.nb("scheduled").out;
    assert!(left.contains("W-1") && !left.contains("W-2"), "{left}");

    for order in ["W-3", "W-4"] {
        service.import(order);
        service.charge(order, 1, None);
    }
    wait_until("both are handed off", || {
        shop.nb("handoffs").out.matches("ledger import").count() == 2
    });
    let id = |order| {
        shop.column(
            &format!("messages --type ImportLedger --session {order}"),
            "messageId",
        )
        .remove(0)
    };
    assert_eq!(
        shop.nb(&format!("handoffs --complete {}", id("W-3"))).code,
        0
    );
    refuses(
        &shop,
        &format!("handoffs --fail {} --reason late", id("W-3")),
        "not handed off",
    );
    assert_eq!(
        shop.nb(&format!("handoffs --fail {} --reason lost", id("W-4")))
            .code,
        0
    );
    wait_until("one goes on, and one is blocked", || {
        charged("W-3") == [1]
            && shop.column("messages --session W-4", "status") == ["Deferred", "Failed"]
    });
    assert!(
        shop.nb(&format!("show {}", id("W-4")))
            .out
            .contains("handoff ledger import failed by ops: lost")
    );
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn an_operator_does_each_of_them_in_a_browser() {
    let shop = Shop::empty();
    register_old_name(&shop);
    let service = Service::start(&shop);
    unreadable(&shop, FAILED, "B-1");
    service.charge_after("B-2", DAY);
    service.import("B-3");
    service.import("B-4");
    let console = Console::on(&shop);
    let browser = Browser::on(&console, "/services");
    for (button, report) in [
        ("Pause", "Paused billing"),
        ("Resume", "Resumed billing"),
        ("Pause", "Paused billing"),
        ("Resume", "Resumed billing"),
    ] {
        browser.click(&format!("//button[.='{button}']"));
        browser.sees("#report", report);
    }
    assert_eq!(shop.json("services")["endpoints"][0]["paused"], json!(null));
    browser.click("//a[.='Forget…']");
    browser.click("//button[.='Forget the endpoint']");
    browser.sees("#report", "Forgot payments");

    wait_until("both are handed off", || {
        shop.nb("handoffs").out.matches("ledger import").count() == 2
    });
    browser.click("//nav/a[.='Waiting']");
    browser.click("//a[.='Cancel…']");
    browser.sees("#question", "ChargePayment (B-2)");
    browser.click("//button[.='Cancel the message']");
    browser.sees("#scheduled", "There are none");
    browser.click("//div[span='B-3']//a[.='Complete…']");
    browser.click("//button[.='Complete the handoff']");
    browser.click("//div[@id='report']//a");
    browser.sees("#status", "Completed");
    browser.click("//nav/a[.='Waiting']");
    browser.click("//div[span='B-4']//a[.='Fail…']");
    browser.type_in("//input[@name='reason']", "the file was lost\n");
    browser.click("//div[@id='report']//a");
    browser.sees("#status", "Failed");
    browser.sees("#history", "Handoff ledger import failed by console");

    browser.open(&format!("http://{}/find?q={FAILED}", console.address));
    browser.click("//a[.='Edit…']");
    browser.click("//button[.='Check and resubmit']");
    browser.sees("#objections", "instalment");
    // Control and End, then Backspace over the closing brace.
    browser.type_in(
        "//textarea",
        "\u{E009}\u{E010}\u{E000}\u{E003}, \"instalment\": 1, \"nope\": 0 }",
    );
    browser.click("//button[.='Check and resubmit']");
    browser.sees("#objections", "nope");
    browser.click("//input[@name='anyway']");
    browser.click("//button[.='Check and resubmit']");
    browser.sees("#status", "Completed");
    browser.sees("#history", "Edited and resubmitted by console");
    assert_eq!(charged("B-1"), [1]);
    assert_eq!(browser.complaints(), [""; 0]);
}
