//! Resubmit and skip, singly and in bulk.

use std::time::SystemTime;

use nimbus_core::store::{Change, Custody, Owner};

use crate::postgres::Cluster;
use crate::shop::{COMPLETED, DEFERRED, FAILED, Shop, arrival, block_on, failure};
use crate::support::{Console, wait_until};

/// One blocked order for each number.
pub(crate) fn fail(shop: &Shop, numbers: std::ops::Range<u32>, error: &str) {
    fail_with(shop, numbers, |number| format!("{error} {number}"));
}

pub(crate) fn fail_with(shop: &Shop, numbers: std::ops::Range<u32>, error: impl Fn(u32) -> String) {
    let changes = numbers.flat_map(|number| {
        let id = format!("m-{number}");
        let arrival = arrival(&id, "ShipOrder", &format!("B-{number}"), 300);
        [Change::Admit(arrival), failure(&id, &error(number))]
    });
    shop.apply("shipping", &Vec::from_iter(changes));
}

#[test]
fn a_resubmit_releases_the_session_and_acts_once() {
    let shop = Shop::new();
    let console = Console::on(&shop);
    let form = console.page("/sessions?endpoint=billing").form("/act");
    let colleagues = console.page("/sessions?endpoint=billing").form("/act");
    let done = console.post("/act", &form);
    assert!(
        done.header("location")
            .starts_with("/sessions?endpoint=billing&")
    );
    console
        .follow(done)
        .says(&["Resubmitted 1 message.", "No blocked sessions"]);
    assert_eq!(shop.statuses(), ["Completed", "Pending", "Pending"]);

    // It fails again, and the same request arrives again.
    shop.apply("billing", &[failure_later()]);
    let repeated = console.follow(console.post("/act", &form));
    let repeated = repeated.says(&["Resubmitted 1 message.", "ChargePayment (A-1)"]);
    assert!(
        repeated
            .html()
            .contains("<a href=\"/messages/1\"><bdi>ChargePayment (A-1)")
    );
    console
        .post("/act", &colleagues)
        .is(409)
        .says(&["Nothing was changed"]);
    assert_eq!(shop.statuses(), ["Completed", "Deferred", "Failed"]);
}

fn failure_later() -> Change {
    let mut again = failure(FAILED, "card declined");
    if let Change::Finish(outcome) = &mut again {
        outcome.at = SystemTime::now();
    }
    again
}

#[test]
fn of_several_operators_at_once_one_acts() {
    let shop = Shop::new();
    let consoles = [Console::on(&shop), Console::on(&shop)];
    let forms = consoles
        .each_ref()
        .map(|each| each.message(FAILED).form("/act"));
    let mut statuses = std::thread::scope(|scope| {
        let (consoles, forms) = (&consoles, &forms);
        let post = |n: usize| scope.spawn(move || consoles[n].post("/act", &forms[n]).status);
        [0, 1, 0, 1].map(post).map(|thread| thread.join().unwrap())
    });
    statuses.sort();
    assert_eq!(statuses, [303, 303, 409, 409]);
    assert_eq!(
        consoles[0]
            .message(FAILED)
            .text()
            .matches("Resubmitted by")
            .count(),
        1
    );
}

#[test]
fn a_skip_asks_first_and_each_status_offers_what_it_allows() {
    let shop = Shop::new();
    let console = Console::on(&shop);
    console.message(COMPLETED).lacks("Skip…").lacks("Resubmit");
    let page = console.message(DEFERRED).lacks("Resubmit");
    let question = console.page(&page.link("Skip…"));
    let question = question.says(&["Skip 1 message?", "stays blocked", "RefundPayment"]);
    assert_eq!(shop.statuses(), ["Completed", "Deferred", "Failed"]);
    console
        .follow(console.post("/act", &question.form("/act")))
        .says(&["Skipped by console"]);
    assert_eq!(shop.statuses(), ["Completed", "Skipped", "Failed"]);
}

#[test]
fn ticked_messages_are_acted_on_together() {
    let shop = Shop::new();
    fail(&shop, 0..2, "no stock");
    let console = Console::on(&shop);
    let picks = console.page("/messages").values("name=\"pick\"", "value");
    let [_, second, deferred, blocker] = &picks[..] else {
        panic!("{picks:?}");
    };
    console
        .page("/confirm?action=skip")
        .says(&["Nothing to skip"]);
    let picks = format!("pick={blocker}&pick={deferred}&pick={second}");
    let question = console.page(&format!("/confirm?action=resubmit&{picks}"));
    question.says(&["Resubmit 2 messages?", "Left out: 1 selected message"]);

    let form = console
        .page(&format!("/confirm?action=skip&{picks}"))
        .form("/act");
    assert_eq!(shop.nb("resubmit m-0").code, 0);
    let done = console.follow(console.post("/act", &form));
    done.says(&["Skipped 2 messages. Left 1 message that had changed"]);
    assert_eq!(
        shop.statuses(),
        ["Failed", "Pending", "Completed", "Skipped", "Skipped"]
    );
}

#[test]
fn a_bulk_action_takes_what_was_counted_and_no_more() {
    let shop = Shop::new();
    fail(&shop, 0..60, "no stock for item");
    let console = Console::on(&shop);
    let question = console.page("/failures").link("Resubmit all…");
    let stale = console
        .page(&question)
        .says(&["Resubmit 60 messages?", "60 at shipping"]);
    assert_eq!(shop.nb("skip m-7").code, 0);
    console.post("/act", &stale.form("/act")).is(409);

    let form = console.page(&question).form("/act");
    fail(&shop, 60..61, "no stock for item");
    console
        .follow(console.post("/act", &form))
        .says(&["Resubmitted 59 messages."]);
    console.post("/act", &form).is(303);
    assert_eq!(
        shop.column("messages --status failed", "messageId"),
        ["m-60", FAILED]
    );

    let question = console
        .page("/messages?session=A-1&since=36500d")
        .link("Skip all…");
    let form = console
        .page(&question)
        .says(&["Skip 2 messages?", "also gives up 1 deferred message"])
        .lacks("What waits behind it runs")
        .form("/act");
    console.post("/act", &form).is(303);
    assert_eq!(
        shop.column("messages --status skipped", "messageId"),
        ["m-7", DEFERRED, FAILED]
    );
}

#[test]
fn a_request_whose_caller_was_answered_is_resubmitted_only_on_its_own() {
    let shop = Shop::new();
    let requests = ["r-1", "r-2"].map(|id| {
        let mut request = arrival(id, "ChargePayment", id, 200);
        request.is_request = true;
        [Change::Admit(request), failure(id, "timeout")]
    });
    block_on(async {
        let store = nimbus_resolver::connect(&shop.url).await.unwrap();
        let owner = Owner::new("replica", SystemTime::now());
        let changes = requests.concat();
        store.apply_as("billing", &owner, &changes).await.unwrap();
        store.close().await;
    });
    let console = Console::on(&shop);
    console
        .page("/confirm?action=resubmit&all=yes")
        .says(&["Resubmit 1 message?", "Left out: 2 requests"]);
    for acted in ["Resubmitted 1 message.\n", "Nothing was changed.\n"] {
        let ran = shop.nb("resubmit --all --yes");
        assert_eq!(ran.out, acted);
        assert!(ran.err.starts_with("Left out: 2 requests"), "{}", ran.err);
    }

    let ran = shop.nb("resubmit r-1");
    assert!(ran.err.contains("may have asked again"), "{}", ran.err);
    let question = console.page(&console.message("r-2").link("Resubmit…"));
    let form = question.says(&["may have asked again"]).form("/act");
    (console.follow(console.post("/act", &form))).says(&["Resubmitted 1 message."]);
    assert_eq!(shop.statuses()[..2], ["Pending"; 2]);
}

#[test]
fn a_link_cannot_make_up_a_report() {
    let shop = Shop::new();
    let console = Console::on(&shop);
    console.page("/?done=resubmit.500.0").lacks("Resubmitted");
}

#[test]
fn a_chosen_error_is_still_refused_if_its_messages_have_changed() {
    let shop = Shop::empty();
    fail_with(&shop, 0..5, |n| {
        format!("HTTP {}", [402, 503][n as usize % 2])
    });
    let console = Console::on(&shop);
    let both = console.page(&console.page("/failures").link("Skip all…"));
    let both = both.says(&[
        "2 different errors",
        "3 × Failed HTTP 402",
        "2 × Failed HTTP 503",
    ]);
    let only = both.link("Skip only these…");
    let form = console.page(&only).lacks("503").form("/act");
    assert_eq!(shop.nb("resubmit m-2").code, 0);
    console.post("/act", &form).is(409);

    // What happens to the others is no reason to refuse.
    let form = console.page(&only).form("/act");
    assert_eq!(shop.nb("resubmit m-1").code, 0);
    console.post("/act", &form).is(303);
    assert_eq!(
        shop.statuses(),
        ["Skipped", "Failed", "Pending", "Pending", "Skipped"]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_action_that_the_store_interrupts_says_how_far_it_got() {
    let (cluster, mut shop) = (Cluster::shared(), Shop::empty());
    shop.url = cluster.create_database();
    fail(&shop, 0..2, "no stock");
    let first = Change::Admit(arrival(FAILED, "ChargePayment", "A-1", 0));
    shop.apply("billing", &[first, failure(FAILED, "card declined")]);
    let refuse = "ALTER TABLE nimbus.messages ADD CHECK (endpoint <> 'shipping') NOT VALID";
    cluster.sql(&shop.url, refuse);
    let console = Console::on(&shop);
    for report in [
        "Resubmitted 1 message. Left 2 messages because the store failed.",
        "Nothing was changed, because the store failed.",
    ] {
        let form = console
            .page("/confirm?all=yes&action=resubmit")
            .form("/act");
        let done = console.post("/act", &form).is(303);
        wait_until(report, || {
            console
                .page(done.header("location"))
                .text()
                .contains(report)
        });
    }
    assert_eq!(shop.statuses(), ["Pending", "Failed", "Failed"]);
}
