//! What each page shows of a store.

use nimbus_core::store::Change;

use crate::actions::fail;
use crate::postgres::Cluster;
use crate::shop::{DEFERRED, FAILED, Shop, arrival};
use crate::support::{Console, assert_in_manual, wait_until};

/// The session key of each row.
fn sessions(console: &Console, url: &str) -> Vec<String> {
    let links = console.page(url).values("/messages?session=", "href");
    let keys = links
        .iter()
        .filter_map(|url| url.strip_prefix("/messages?session="));
    keys.filter(|key| !key.contains('&'))
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_overview_puts_what_needs_attention_first() {
    let shop = Shop::new();
    fail(&shop, 0..2, "no stock for item");
    Console::on(&shop).page("/").says(&[
        "3 messages need attention.",
        "Failures 3 Blocked sessions 3 Deferred 1 Pending 0 Completed 1",
        "Blocked the longest",
        "A-1 ChargePayment at billing",
        "1 waiting card declined",
        "2 × no stock for item *",
        "1 × card declined",
        "shipping Unknown 2 2 0 0 0 0 0 0 billing Unknown 1 1 0 0 1 0 1 0",
    ]);
}

#[test]
fn each_filter_narrows_the_search() {
    let shop = Shop::new();
    fail(&shop, 0..1, "no stock");
    let console = Console::on(&shop);
    let by_id = format!("id={}", FAILED.to_uppercase());
    for (query, expected) in [
        ("endpoint=&status=", "B-0 A-2 A-1 A-1"),
        ("endpoint=shipping", "B-0"),
        ("type=urn:message:Shop.Billing:ChargePayment", "A-2 A-1"),
        ("status=Failed", "B-0 A-1"),
        ("status=Failed&endpoint=billing", "A-1"),
        ("session=A-2", "A-2"),
        ("session=A-2+&endpoint=+billing&status=completed+", "A-2"),
        ("type=chargepayment+", "A-2 A-1"),
        ("error=CARD+*ined", "A-1"),
        ("error=+", "B-0 A-2 A-1 A-1"),
        ("conversation=checkout-A-1", "A-1 A-1"),
        (&by_id, "A-1"),
        ("since=2026-03-01T08:01Z&until=2026-03-01T08:03Z", "A-2 A-1"),
    ] {
        let found = sessions(&console, &format!("/messages?{query}"));
        assert_eq!(found.join(" "), expected, "{query}");
    }
    console
        .page("/messages?session=none")
        .says(&["No message matches"]);
    console
        .follow(console.get("/find?q=+A-2+"))
        .says(&["Results", "A-2"])
        .lacks("A-1");
    console
        .follow(console.get("/find?q=shiporder"))
        .says(&["B-0"])
        .lacks("A-1");
    (console
        .follow(console.get("/find?q=no+stock"))
        .says(&["B-0"]))
    .lacks("A-1");
    console.get("/find?q=nothing").is(404);
    console.get("/find?q=+").is(404);

    // A key that does end in a space can still be told from one that does not.
    shop.apply(
        "billing",
        &[Change::Admit(arrival("spaced", "Ping", "A-2 ", 400))],
    );
    assert_eq!(sessions(&console, "/messages?session=A-2+"), ["A-2+"]);
}

#[test]
fn long_lists_come_in_pages() {
    let shop = Shop::empty();
    fail(&shop, 0..52, "no stock");
    let console = Console::on(&shop);
    assert_eq!(sessions(&console, "/messages?status=Failed").len(), 50);
    let next = console.page("/messages?status=Failed").link("Next page");
    assert_eq!(sessions(&console, &next), ["B-1", "B-0"]);
    assert_eq!(
        console.page(&next).lacks("Next page").link("First page"),
        "/messages?status=Failed"
    );

    let first = console
        .page("/sessions")
        .says(&["B-0 at", "B-24 at"])
        .lacks("B-25");
    console
        .page(&first.link("Next page"))
        .says(&["B-25 at", "B-49 at"])
        .lacks("B-24");
}

#[test]
fn a_message_shows_its_body_headers_attempts_and_conversation() {
    let shop = Shop::new();
    let mut exact = arrival("exact", "Refund", "A-9", 90);
    exact.conversation_id = Some("checkout-A-1".into());
    exact.bytes =
        r#"{"messageType":["urn:message:Shop.Billing:Refund"],"headers":{"Tenant":"acme"},
        "message":{"z":79228162514264337593543950.335,"a":[],"z":"x\\\",{y"}}"#
            .into();
    shop.apply("ledger", &[Change::Admit(exact)]);
    let console = Console::on(&shop);
    console.message(FAILED).says(&[
        "ChargePayment Failed",
        "It blocks session A-1 Deferred RefundPayment",
        r#"{ "orderId" : "A-1" }"#,
        "Attempt 1 failed after 250 ms card declined",
        "ChargePayment at billing Failed +0 ms",
        "RefundPayment at billing Deferred +1 min",
        "Refund at ledger Pending",
        FAILED,
    ]);
    console
        .message(DEFERRED)
        .says(&["It waits behind Failed ChargePayment card declined"]);
    console.message("exact").says(&[
        r#"{ "z" : 79228162514264337593543950.335 , "a" : [], "z" : "x\\\",{y" }"#,
        "Headers Tenant acme",
    ]);
}

#[test]
fn a_long_conversation_still_shows_the_message_itself() {
    let shop = Shop::new();
    let later = (0..120).map(|n| Change::Admit(arrival(&format!("m-{n}"), "Ping", "A-1", 500)));
    shop.apply("billing", &Vec::from_iter(later));
    Console::on(&shop).message(FAILED).says(&[
        "All that wait",
        "It is long",
        "ChargePayment at billing Failed",
        "Ping at billing",
    ]);
}

#[test]
fn an_empty_store_says_so() {
    let shop = Shop::empty();
    shop.apply("billing", &[]);
    let console = Console::on(&shop);
    for (url, text) in [
        ("/", "No service has used this store yet"),
        ("/messages", "No messages yet"),
        ("/failures", "No failures"),
        ("/sessions", "No blocked sessions"),
        ("/catalog", "No catalog yet"),
        ("/services", "No service has used this store yet"),
        ("/waiting", "There are none"),
    ] {
        console.page(url).says(&[text]);
        assert_in_manual(&format!("| `{url}` |"));
    }
}

#[test]
fn a_bad_request_names_its_fault() {
    let shop = Shop::new();
    let console = Console::on(&shop);
    for (url, status, text) in [
        ("/messages?status=done", 400, "\"done\" is not a status"),
        ("/messages?since=soon", 400, "since: write an age"),
        ("/messages?before=-1", 400, "before: invalid digit"),
        ("/sessions?after=x", 400, "after: invalid digit"),
        ("/confirm?all=yes&action=drop", 400, "use resubmit or skip"),
        ("/messages/99", 404, "no such message"),
        ("/messages/18446744073709551615", 404, "no such message"),
        ("/messages/x/bytes", 404, "no such message"),
        (
            "/messages?session=%00%FF'%20OR%201=1--&endpoint=%00&group=%00",
            200,
            "No message matches",
        ),
        (
            "/messages?since=999999999d&until=0001-01-01",
            200,
            "No message matches",
        ),
    ] {
        console.get(url).is(status).says(&[text]);
    }
}

#[test]
fn it_says_why_it_cannot_start() {
    let shop = Shop::new();
    let first = Console::on(&shop);
    let (_, port) = first.address.split_once(':').unwrap();
    for (options, cause) in [
        (&*format!("--port {port}"), "cannot listen on 127.0.0.1:"),
        ("--store sqlite://other.db", "there is no store at"),
        ("--store=", "there is nothing to show"),
        ("--catalog missing.json", "cannot read missing.json"),
    ] {
        let ran = shop.nb(&format!("console {options}"));
        assert!(ran.code == 2 && ran.err.contains(cause), "{}", ran.err);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn it_outlives_a_store_that_goes_down_and_never_shows_the_password() {
    let cluster = Cluster::new("");
    let mut shop = Shop::empty();
    shop.url = cluster.create_database();
    fail(&shop, 0..2, "no stock");
    let console = Console::on(&shop);
    let overview = console
        .page("/")
        .says(&["postgres://", "2 messages need attention"]);
    let form = console.page(&overview.link("Resubmit all…")).form("/act");

    cluster.crash();
    let down = std::thread::scope(|scope| {
        scope.spawn(|| console.get("/health").is(503));
        scope.spawn(|| {
            console
                .page("/metrics")
                .says(&["nimbus_store_up 0"])
                .lacks("shipping")
        });
        scope.spawn(|| console.get("/catalog").says(&["The store does not answer"]));
        console
            .get("/")
            .is(503)
            .says(&["The store does not answer"])
    });
    assert!(
        !down.html().contains(cluster.password()) && !overview.html().contains(cluster.password())
    );

    cluster.restart();
    wait_until("the store is back", || console.get("/").status == 200);
    console
        .follow(console.post("/act", &form))
        .says(&["Resubmitted 2 messages."]);
    assert!(!console.stop().contains(cluster.password()));
}
